use std::sync::Arc;

use anyhow::{Result, ensure};

use super::Switchboard;
use crate::{Bolt, Context, Declaration, Emitter, Schema, Tuple};

/// Answers calls. Its input has two fields, of any names: the result, and the `return-info` that
/// the [`DrpcSpout`](super::DrpcSpout) emitted.
#[derive(Clone, Default)]
pub struct ReturnResults(Arc<Switchboard>);

impl Bolt for ReturnResults {
    fn declare(&self, bolt: &mut Declaration) {
        bolt.stateless();
    }

    fn fit(&self, inputs: &[&Schema], _: &mut Declaration) -> Result<()> {
        for input in inputs {
            ensure!(
                input.fields().len() == 2,
                "{input} must have a result and `return-info`, and no more"
            );
        }
        Ok(())
    }

    fn prepare(&mut self, context: &Context) -> Result<()> {
        self.0 = Switchboard::of(context);
        Ok(())
    }

    fn execute(&mut self, tuple: Tuple<'_>, _: &mut Emitter) -> Result<()> {
        self.0.answer(tuple.get(1)?, Ok(tuple.get(0)?));
        Ok(())
    }
}
