use anyhow::Result;

use super::inputs::{PREPARED, shared_fields};
use crate::expr::SelectList;
use crate::{Bolt, Context, Declaration, Emitter, Schema, Tuple};

/// Makes one tuple from each, as SQL's `SELECT` does.
#[derive(Clone, Debug)]
pub struct Select {
    list: String,
    compiled: Option<SelectList>,
}

impl Select {
    /// Emits the fields of `list`, such as `*, price * size AS notional`.
    pub fn new(list: impl Into<String>) -> Self {
        Self { list: list.into(), compiled: None }
    }
}

impl Bolt for Select {
    fn declare(&self, bolt: &mut Declaration) {
        bolt.stateless();
    }

    fn fit(&self, inputs: &[&Schema], bolt: &mut Declaration) -> Result<()> {
        let list = SelectList::compile(&self.list, &shared_fields(inputs.iter().copied())?)?;
        bolt.outputs(list.fields().to_vec());
        Ok(())
    }

    fn prepare(&mut self, context: &Context) -> Result<()> {
        self.compiled = Some(SelectList::compile(&self.list, &shared_fields(context.inputs())?)?);
        Ok(())
    }

    #[inline]
    fn execute(&mut self, tuple: Tuple<'_>, out: &mut Emitter) -> Result<()> {
        self.compiled.as_mut().expect(PREPARED).emit(tuple, out)
    }
}
