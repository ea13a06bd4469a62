//! The one list of fields that a bolt's expressions are compiled against.

use anyhow::{Context as _, Result, bail, ensure};

use crate::Schema;
use crate::tuple::FieldSpec;

/// Why a bolt finds its compiled form in `execute`.
pub(super) const PREPARED: &str = "`prepare` comes before `execute`";

/// The fields that every input has. A kind that one input leaves open is open.
pub(super) fn shared_fields<'s>(
    inputs: impl IntoIterator<Item = &'s Schema>,
) -> Result<Vec<FieldSpec>> {
    let inputs: Vec<_> = inputs.into_iter().collect();
    let first = inputs.first().context("it reads no stream")?;
    let list = |schema: &Schema| schema.names().collect::<Vec<_>>().join(", ");
    for other in &inputs {
        ensure!(
            first.names().eq(other.names()),
            "its inputs must have the same fields in the same order, but {first} has [{}] and \
             {other} has [{}]",
            list(first),
            list(other)
        );
    }
    let mut fields = first.fields().to_vec();
    for (position, field) in fields.iter_mut().enumerate() {
        let kind_in = |input: &Schema| input.fields()[position].kind;
        let mut declared = inputs.iter().filter_map(|input| Some((input, kind_in(input)?)));
        if let Some((one, kind)) = declared.next()
            && let Some((other, unlike)) = declared.find(|(_, other)| *other != kind)
        {
            bail!("field `{}` is {kind} in {one}, but {unlike} in {other}", field.name);
        }
        field.kind = field.kind.filter(|_| inputs.iter().all(|input| kind_in(input).is_some()));
    }
    Ok(fields)
}
