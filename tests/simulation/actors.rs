//! Components that act at random, and write down what they do.

use std::sync::Arc;

use eyewall::DEFAULT_STREAM;
use eyewall::prelude::*;
use fastrand::Rng;
use parking_lot::Mutex;

use crate::journal::{Journal, Role};

pub const FIELDS: [&str; 2] = ["id", "key"];
/// The stream that closes a loop.
pub const AGAIN: &str = "again";
pub const KEYS: u64 = 4;
/// Bolts stop emitting at this many tuples, which bounds fan-out and loops.
const MOST_TUPLES: usize = 400;

/// What every component of one run shares. It outlives their restarts.
pub struct World {
    pub journal: Journal,
    pub random: Rng,
    /// By node: how many tuples a source has yet to emit.
    pub left: Vec<u32>,
}

pub type Shared = Arc<Mutex<World>>;

impl World {
    fn chance(&mut self, percent: u8) -> bool {
        self.random.u8(..100) < percent
    }

    /// Panics now and then, without the message that `panic!` prints.
    fn may_panic(&mut self, percent: u8, task: TaskId) {
        if self.chance(percent) {
            self.journal.panics.push(task);
            std::panic::resume_unwind(Box::new("on purpose"));
        }
    }
}

/// How often a component does each thing, in percent.
#[derive(Clone, Copy, Debug, Default)]
pub struct Habits {
    pub panics: u8,
    pub errs: u8,
    pub fails: u8,
    pub holds: u8,
    pub loops: u8,
    /// Whether it emits when it settles what it holds.
    pub joins: bool,
}

pub struct Source {
    pub node: usize,
    pub habits: Habits,
    pub world: Shared,
    pub task: TaskId,
}

impl Source {
    fn outcome(&mut self, id: u64, acked: bool) {
        let mut world = self.world.lock();
        world.journal.outcome(id, acked, Some(self.task));
        world.may_panic(self.habits.panics, self.task);
    }
}

impl Spout for Source {
    fn open(&mut self, context: &Context) -> Result<()> {
        self.task = context.task();
        Ok(())
    }

    fn next_tuple(&mut self, out: &mut SpoutEmitter) -> Result<Next> {
        let world = &mut *self.world.lock();
        if world.left[self.node] == 0 {
            return Ok(Next::Done);
        }
        for _ in 0..world.random.u32(..4).min(world.left[self.node]) {
            world.left[self.node] -= 1;
            let role = [Role::Plain, Role::Root, Role::ReliableRoot][world.random.usize(..3)];
            let key = world.random.u64(..KEYS);
            let id = world.journal.send((self.node, Some(self.task)), DEFAULT_STREAM, key, role);
            match role {
                Role::Root => out.id(id).emit((id, key)),
                Role::ReliableRoot => out.id(id).reliable().origin(0, id).emit((id, key)),
                _ => out.emit((id, key)),
            }
        }
        world.may_panic(self.habits.panics, self.task);
        Ok(match world.random.u8(..8) {
            0 => Next::Idle,
            1 => Next::Sleep(Duration::from_millis(world.random.u64(..30))),
            _ => Next::Ready,
        })
    }

    fn ack(&mut self, id: u64) {
        self.outcome(id, true);
    }

    fn fail(&mut self, id: u64) {
        self.outcome(id, false);
    }
}

pub struct Worker {
    pub node: usize,
    pub habits: Habits,
    pub world: Shared,
    /// Each with the index of its execution.
    pub held: Vec<(usize, Anchor)>,
}

impl Worker {
    /// Notes an emit that is anchored to `parents`, and returns its row, unless there are enough.
    fn child(
        &self,
        world: &mut World,
        stream: &'static str,
        parents: impl IntoIterator<Item = usize>,
        out: &Emitter,
    ) -> Option<(u64, u64)> {
        if world.journal.sent.len() >= MOST_TUPLES {
            return None;
        }
        let key = world.random.u64(..KEYS);
        let from = (self.node, Some(out.context().task()));
        let id = world.journal.send(from, stream, key, Role::Plain);
        for parent in parents {
            world.journal.executions[parent].children.push(id as usize);
        }
        Some((id, key))
    }

    fn settle_held(&mut self, world: &mut World, out: &mut Emitter) {
        let mut held = std::mem::take(&mut self.held);
        world.random.shuffle(&mut held);
        for group in held.chunks(world.random.usize(1..5)).filter(|_| self.habits.joins) {
            let parents = group.iter().map(|(execution, _)| *execution);
            if let Some(row) = self.child(world, DEFAULT_STREAM, parents, out) {
                out.anchored(group.iter().map(|(_, anchor)| anchor)).emit(row);
            }
        }
        for (execution, anchor) in held {
            if world.chance(self.habits.fails) {
                anchor.fail("on purpose", out);
            } else if world.chance(self.habits.fails) {
                drop(anchor);
            } else {
                world.journal.handled(execution);
                anchor.ack(out);
            }
        }
    }
}

impl Bolt for Worker {
    fn execute(&mut self, tuple: Tuple<'_>, out: &mut Emitter) -> Result<()> {
        let shared = Arc::clone(&self.world);
        let (world, task) = (&mut *shared.lock(), out.context().task());
        let id = tuple.get::<u64>("id")? as usize;
        let execution = world.journal.execute(id, self.node, task, tuple.source_task());

        for _ in 0..[0, 1, 1, 1, 2, 4][world.random.usize(..6)] {
            let stream = if world.chance(self.habits.loops) { AGAIN } else { DEFAULT_STREAM };
            let parent = world.chance(90).then_some(execution);
            match self.child(world, stream, parent, out) {
                Some(row) if parent.is_none() => out.stream(stream).unanchored().emit(row),
                Some(row) if stream == AGAIN => out.stream(stream).emit(row),
                Some(row) => out.emit(row),
                None => {}
            }
        }
        if world.chance(self.habits.holds / 8) {
            self.settle_held(world, out);
        }
        world.may_panic(self.habits.panics, task);
        if world.chance(self.habits.fails) {
            out.fail("on purpose");
        } else if world.chance(self.habits.holds) {
            self.held.push((execution, out.hold()));
        } else {
            world.journal.handled(execution);
            if world.chance(self.habits.errs) {
                world.journal.errors += 1;
                bail!("on purpose");
            }
        }
        Ok(())
    }

    fn tick(&mut self, _: Tick, out: &mut Emitter) -> Result<()> {
        let shared = Arc::clone(&self.world);
        let world = &mut *shared.lock();
        if !self.held.is_empty() {
            world.may_panic(self.habits.panics, out.context().task());
            self.settle_held(world, out);
        }
        Ok(())
    }

    fn finish(&mut self, _: Ending, out: &mut Emitter) -> Result<()> {
        let shared = Arc::clone(&self.world);
        let world = &mut *shared.lock();
        world.journal.finished.push(out.context().task());
        self.settle_held(world, out);
        Ok(())
    }
}
