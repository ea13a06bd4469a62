//! The key of each tuple, whichever input it comes from.

use anyhow::{Result, ensure};

use crate::tuple::{FieldPath, Key, Kind, Schema, Tuple, Value, ValueRef};

#[derive(Clone)]
enum Reader {
    Nothing,
    Field(usize),
    Fields(Box<[usize]>),
    Nested(Box<[FieldPath]>),
}

/// By input.
#[derive(Clone, Default)]
pub(crate) struct Keys {
    readers: Vec<Reader>,
    /// The position of a key that is one whole field, and else past any row.
    only_fields: Vec<usize>,
    /// The type of each part, where an input declares it.
    pub(crate) kinds: Vec<Option<Kind>>,
    /// Parts that are declared as text in another input: this input, the part, and both names.
    meet_text: Vec<(usize, FieldPath, [String; 2])>,
}

impl Keys {
    /// Each input comes with the names of its key's parts, of which all have the same number.
    pub(crate) fn new<'a>(
        inputs: impl IntoIterator<Item = (&'a Schema, &'a [String])>,
    ) -> Result<Self> {
        let (mut readers, mut declared) = (Vec::new(), Vec::new());
        for (schema, names) in inputs {
            let paths = names
                .iter()
                .map(|name| FieldPath::new(schema, name))
                .collect::<Result<Box<_>>>()?;
            declared.resize(paths.len(), Vec::new());
            for ((path, name), others) in paths.iter().zip(names).zip(&mut declared) {
                let name = format!("`{name}` of `{}`", schema.component());
                others.push((path.kind(schema), name, path.clone()));
            }
            readers.push(
                match paths.iter().map(FieldPath::whole_field).collect::<Option<Box<_>>>() {
                    None => Reader::Nested(paths),
                    Some(positions) => match *positions {
                        [] => Reader::Nothing,
                        [position] => Reader::Field(position),
                        _ => Reader::Fields(positions),
                    },
                },
            );
        }
        let meet_text = declared.iter().flat_map(|part| {
            let text = part.iter().find(|other| other.0 == Some(Kind::Text));
            let open = part.iter().enumerate().filter(|(_, own)| own.0.is_none());
            open.filter_map(move |(input, (_, name, path))| {
                Some((input, path.clone(), [name.clone(), text?.1.clone()]))
            })
        });
        Ok(Self {
            meet_text: meet_text.collect(),
            only_fields: readers
                .iter()
                .map(
                    |reader| {
                        if let Reader::Field(position) = reader { *position } else { usize::MAX }
                    },
                )
                .collect(),
            readers,
            kinds: declared.iter().map(|part| common_kind(part)).collect::<Result<_>>()?,
        })
    }

    /// Fails for a number that is to be joined with text, as when the types of two files were
    /// inferred. It would match nothing, and nobody would know.
    #[inline(always)]
    pub(crate) fn check_can_match(&self, tuple: Tuple<'_>, input: usize) -> Result<()> {
        if self.meet_text.is_empty() {
            Ok(())
        } else {
            self.check_is_no_number(tuple.spill(), input)
        }
    }

    #[inline(never)]
    fn check_is_no_number(&self, tuple: Tuple<'_>, input: usize) -> Result<()> {
        for (_, path, [own, other]) in self.meet_text.iter().filter(|part| part.0 == input) {
            ensure!(
                !matches!(path.value(tuple).kind(), Kind::Int | Kind::Float | Kind::Decimal),
                "the key {own} is a number and {other} is text; give both the same type"
            );
        }
        Ok(())
    }

    /// Whether the key has no fields.
    #[inline(always)]
    pub(crate) fn is_empty(&self) -> bool {
        self.kinds.is_empty()
    }

    /// The key of a tuple from `input`, in the commonest case.
    #[inline(always)]
    pub(crate) fn short<'a>(&self, tuple: Tuple<'a>, input: usize) -> Option<Key<'a>> {
        Key::short_at(tuple, *self.only_fields.get(input)?)
    }

    /// See [`Key::bits`].
    #[inline(never)]
    pub(crate) fn bits(&self, tuple: Tuple<'_>, input: usize) -> Option<[u64; 2]> {
        self.with(tuple, input, |key| key.bits())
    }

    /// Calls `with` on the key of a tuple from `input`.
    #[inline(always)]
    pub(crate) fn with<T>(
        &self,
        tuple: Tuple<'_>,
        input: usize,
        with: impl FnOnce(Key<'_>) -> T,
    ) -> T {
        let (spilled, nested);
        with(match &self.readers[input] {
            Reader::Field(position) => Key::at(tuple, *position),
            // Not null, which would match nothing in a join.
            Reader::Nothing => 0.into(),
            Reader::Fields(positions) => {
                spilled = tuple;
                Key::of(&spilled, positions)
            }
            Reader::Nested(paths) => match &**paths {
                [path] => path.value(tuple).into(),
                _ => {
                    nested = Value::List(paths.iter().map(|path| path.value(tuple)).collect());
                    (&nested).into()
                }
            },
        })
    }
}

/// The parts of a stored key that has `count` of them.
#[inline]
pub(crate) fn parts(key: ValueRef<'_>, count: usize) -> impl Iterator<Item = ValueRef<'_>> {
    (0..count).map(move |index| match key {
        ValueRef::List(parts) if count > 1 => parts[index].as_ref(),
        _ => key,
    })
}

fn common_kind(part: &[(Option<Kind>, String, FieldPath)]) -> Result<Option<Kind>> {
    let mut declared = part.iter().filter_map(|(kind, name, _)| Some(((*kind)?, name)));
    let Some((kind, name)) = declared.next() else { return Ok(None) };
    for (other_kind, other) in declared {
        ensure!(
            other_kind == kind,
            "the key {name} is {kind} and {other} is {other_kind}, so they would never be equal"
        );
    }
    Ok(part.iter().all(|(kind, ..)| kind.is_some()).then_some(kind))
}
