use anyhow::Result;

use super::{Context, Declaration, Emitter};
use crate::clock::Tick;
use crate::link::Pulse;
use crate::state::{Saved, States};
use crate::tuple::{Carried, Heap, Layout, Schema, Timestamp, Tuple};

/// A step of a topology: it takes tuples in, and may emit more.
///
/// Each task has its own instance, and its methods are never called at the same time. They run in
/// this order: `prepare`; then `execute`, `tick`, `watermark` and `wake` in any order; `wind_down`;
/// `tick` and `wake` while it is busy; `finish`; `cleanup`.
///
/// ```
/// use eyewall::prelude::*;
///
/// #[derive(Default)]
/// struct Count(KeyMap<u64>);
///
/// impl Bolt for Count {
///     fn execute(&mut self, tuple: Tuple<'_>, _: &mut Emitter) -> Result<()> {
///         *self.0.entry(tuple.get("word")?) += 1;
///         Ok(())
///     }
///
///     fn finish(&mut self, _: Ending, out: &mut Emitter) -> Result<()> {
///         self.0.iter().for_each(|(word, &count)| out.emit((word, count)));
///         Ok(())
///     }
/// }
/// ```
#[allow(unused_variables)]
pub trait Bolt: Send + 'static {
    /// States the bolt's streams and needs. The topology's builder can add to them.
    fn declare(&self, bolt: &mut Declaration) {}

    /// Called when the topology is built, with the streams that the bolt reads, feedback aside. It
    /// can check them, and declare what depends on them. Only one instance is asked, so look
    /// fields up again in `prepare`, where [`Context::inputs`] has the same streams.
    ///
    /// # Errors
    /// An error is a fault of the topology.
    fn fit(&self, inputs: &[&Schema], bolt: &mut Declaration) -> Result<()> {
        Ok(())
    }

    /// Called before the first tuple, by the thread that starts the topology or restarts the task.
    ///
    /// # Errors
    /// An error stops the topology from starting, or after a restart fails the run.
    fn prepare(&mut self, context: &Context) -> Result<()> {
        Ok(())
    }

    /// Handles one tuple. What it emits is anchored to that tuple, and returning acks it.
    ///
    /// # Errors
    /// An error sets the tuple aside on [`DEAD_LETTERS`](crate::DEAD_LETTERS), and the run goes on.
    /// To have the tuple replayed instead, call [`Emitter::fail`].
    fn execute(&mut self, tuple: Tuple<'_>, out: &mut Emitter) -> Result<()>
    where
        Self: Sized;

    /// Called at each tick, if the bolt or its topology has [`tick_every`](crate::Configure::tick_every).
    ///
    /// # Errors
    /// An error fails the run.
    fn tick(&mut self, tick: Tick, out: &mut Emitter) -> Result<()> {
        Ok(())
    }

    /// Called when event time has moved on, if the bolt [follows
    /// watermarks](Declaration::follows_watermarks): any tuple older than `time` that still comes
    /// is late. The end of input is [`Timestamp::MAX`], and a drain moves time no further.
    ///
    /// # Errors
    /// An error fails the run.
    fn watermark(&mut self, time: Timestamp, out: &mut Emitter) -> Result<()> {
        Ok(())
    }

    /// Called after [`Context::waker`] was woken, or at the time given to [`Emitter::wake_at`].
    ///
    /// # Errors
    /// An error fails the run.
    fn wake(&mut self, out: &mut Emitter) -> Result<()> {
        Ok(())
    }

    /// Called once when every input has ended, to hurry the work that [`is_busy`](Self::is_busy)
    /// waits for.
    ///
    /// # Errors
    /// An error fails the run.
    fn wind_down(&mut self, out: &mut Emitter) -> Result<()> {
        Ok(())
    }

    /// Lists the handles that hold the bolt's state. It is also called before `prepare`, to learn
    /// whether there are any.
    fn state<'a>(&'a mut self, states: &mut States<'a>) {}

    /// Called after `prepare` for each task of the checkpoint, if those were not the same as the
    /// present ones. Take this task's part of each [`State`](crate::State); keyed state moves by
    /// itself.
    ///
    /// # Errors
    /// An error stops the topology from starting, as does a state that is not taken.
    fn adopt(&mut self, saved: &mut Saved<'_>) -> Result<()> {
        Ok(())
    }

    /// Called before the first tuple, once the handles hold the state of `epoch`, which is zero at
    /// a fresh start.
    ///
    /// # Errors
    /// As for `prepare`.
    fn init_state(&mut self, epoch: u64) -> Result<()> {
        Ok(())
    }

    /// Called when every tuple of `epoch` has been executed, and after `finish`. What it emits is
    /// part of the epoch. The state is saved next, once the bolt holds no anchor and is not busy.
    ///
    /// # Errors
    /// An error fails the run. To roll back instead, call [`Emitter::fail`].
    fn barrier(&mut self, epoch: u64, out: &mut Emitter) -> Result<()> {
        Ok(())
    }

    /// Every epoch up to `epoch` is saved, so its effects can be made visible. After a rollback or
    /// a crash it is called again for the epoch that was restored, and must not repeat an effect.
    ///
    /// # Errors
    /// An error rolls the topology back, which tries the commit again.
    fn commit(&mut self, epoch: u64) -> Result<()> {
        Ok(())
    }

    /// The topology is going back to its last committed epoch. `cleanup` follows, and a new instance.
    fn rollback(&mut self) {}

    /// Whether work is under way elsewhere that will end in a wake. `finish` and the end of an epoch
    /// wait until it is not.
    fn is_busy(&self) -> bool {
        false
    }

    /// Called once when every input has ended, to emit results. A killed topology skips it, and so
    /// does one that is drained with a state folder, since its next run goes on.
    ///
    /// # Errors
    /// An error fails the run.
    fn finish(&mut self, ending: Ending, out: &mut Emitter) -> Result<()> {
        Ok(())
    }

    /// Called last, however the run ends, unless this instance panicked.
    fn cleanup(&mut self) {}
}

/// A bolt as its task holds it. Dispatch is dynamic once a run of rows, and static inside it.
///
/// `execute` is kept out of the vtable, so that this loop is its only caller and inlines it.
pub(crate) trait AnyBolt: Bolt {
    /// Returns whether it was interrupted. In that case, and after an error or a panic, the row
    /// after those counted in the pulse is still to be settled.
    ///
    /// The layout is an argument of its own, which tells the compiler that it cannot change.
    fn execute_rows(&mut self, rows: Rows<'_>, layout: &Layout, out: &mut Emitter) -> Result<bool>;
}

impl<B: Bolt> AnyBolt for B {
    fn execute_rows(&mut self, rows: Rows<'_>, layout: &Layout, out: &mut Emitter) -> Result<bool> {
        let Rows { words, heap, weight, pulse } = rows;
        for (done, tuple) in (1..).zip(Tuple::each(words, layout, heap)) {
            if layout.carried != Carried::NOTHING {
                out.inherit(tuple);
            }
            self.execute(tuple, out)?;
            if pulse.is_interrupted() {
                return Ok(true);
            }
            if layout.carried.has(Carried::ROOTS) {
                out.settle(weight);
            }
            pulse.calls.set(done);
        }
        Ok(false)
    }
}

/// Why a bolt's input has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// Every spout upstream reached its end, so results are complete.
    EndOfInput,
    /// The topology was drained before that, so results are partial.
    Stopped,
}

/// A run of tuples from one segment of a batch.
pub(crate) struct Rows<'a> {
    pub(crate) words: &'a [u64],
    pub(crate) heap: &'a Heap,
    pub(crate) weight: u64,
    pub(crate) pulse: &'a Pulse,
}

pub(crate) struct BoltFn<F>(pub(crate) F);

impl<F: FnMut(Tuple<'_>, &mut Emitter) -> Result<()> + Send + 'static> Bolt for BoltFn<F> {
    #[inline(always)]
    fn execute(&mut self, tuple: Tuple<'_>, out: &mut Emitter) -> Result<()> {
        self.0(tuple, out)
    }
}
