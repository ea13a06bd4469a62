use anyhow::Result;

use super::inputs::{PREPARED, shared_fields};
use crate::expr::Expr;
use crate::{Bolt, Context, Declaration, Emitter, Schema, Tuple};

/// Sends on the tuples for which a condition is true, as SQL's `WHERE` does.
#[derive(Clone, Debug)]
pub struct Filter {
    condition: String,
    compiled: Option<Expr>,
}

impl Filter {
    /// Keeps the tuples that meet `condition`, such as `status >= 500`.
    pub fn new(condition: impl Into<String>) -> Self {
        Self { condition: condition.into(), compiled: None }
    }
}

impl Bolt for Filter {
    fn declare(&self, bolt: &mut Declaration) {
        bolt.stateless();
    }

    fn fit(&self, inputs: &[&Schema], bolt: &mut Declaration) -> Result<()> {
        let fields = shared_fields(inputs.iter().copied())?;
        Expr::condition(&self.condition, &fields)?;
        bolt.outputs(fields);
        Ok(())
    }

    fn prepare(&mut self, context: &Context) -> Result<()> {
        self.compiled = Some(Expr::condition(&self.condition, &shared_fields(context.inputs())?)?);
        Ok(())
    }

    #[inline]
    fn execute(&mut self, tuple: Tuple<'_>, out: &mut Emitter) -> Result<()> {
        if self.compiled.as_mut().expect(PREPARED).test(tuple)? {
            out.emit(tuple);
        }
        Ok(())
    }
}
