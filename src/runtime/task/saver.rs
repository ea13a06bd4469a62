//! One task's place in the epochs: what it restores, saves, and has been told is committed.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use anyhow::{Result, bail, ensure};

use crate::component::{Board, Context, Cut};
use crate::metrics::{Count, Meters};
use crate::state::{About, Saved, Share, Snapshot, States, Stored};
use crate::tuple::{Schema, Timestamp};

pub(in crate::runtime) struct Saver {
    pub(super) board: Arc<Board>,
    /// The one that is open.
    pub(super) epoch: u64,
    /// The last that the component has been told is committed.
    pub(super) told: u64,
    /// When its `barrier` was called for the open epoch.
    pub(super) cut_at: Option<Timestamp>,
    /// Whether it had reached the end of its input in an earlier run.
    pub(super) had_ended: bool,
    share: Share,
    shape: String,
    /// That of each task of its component, until it has been restored.
    stored: Arc<[Stored]>,
    context: Context,
}

fn counts(meters: &Meters) -> [&Count; 3] {
    [&meters.set_aside, &meters.unread, &meters.late]
}

impl Saver {
    pub(in crate::runtime) fn new(
        board: Arc<Board>,
        share: Share,
        stored: Arc<[Stored]>,
        context: Context,
    ) -> Box<Self> {
        let epoch = board.committed.load(Ordering::Acquire) + 1;
        let (told, cut_at, had_ended, shape) = Default::default();
        Box::new(Self { board, epoch, told, cut_at, had_ended, share, shape, stored, context })
    }

    /// Fills the handles that `list` gives, and returns what else was kept of the task. `adopt` is
    /// shown each old task, if they were not the same as the present ones.
    pub(super) fn restore<C: ?Sized>(
        &mut self,
        component: &mut C,
        list: for<'a> fn(&'a mut C, &mut States<'a>),
        adopt: fn(&mut C, &mut Saved<'_>) -> Result<()>,
    ) -> Result<About> {
        let (stored, mut states) = (std::mem::take(&mut self.stored), States::default());
        list(component, &mut states);
        self.shape = self.shape_of(&states);
        states.check_names(stored.first().map(|first| &first.handles))?;
        let mut about = About::default();
        if let Some(first) = stored.first() {
            let (was, is) = (&first.about.shape, &self.shape);
            ensure!(was == is, "its checkpoint was made for {was}; now it is for {is}");
            if stored.len() == self.share.tasks && first.about.places == self.share.grouping() {
                states.load(&stored[self.share.task].handles, self.epoch - 1)?;
                about = stored[self.share.task].about.clone();
            } else {
                about = self.rescale(&stored, component, list, adopt)?;
            }
        }
        self.had_ended = about.has_ended;
        counts(&self.context.meters).iter().zip(about.counts).for_each(|(to, count)| to.set(count));
        Ok(about)
    }

    fn rescale<C: ?Sized>(
        &self,
        stored: &[Stored],
        component: &mut C,
        list: for<'a> fn(&'a mut C, &mut States<'a>),
        adopt: fn(&mut C, &mut Saved<'_>) -> Result<()>,
    ) -> Result<About> {
        let mut about = About { has_ended: true, ..About::default() };
        for (task, old) in stored.iter().enumerate() {
            let (mut saved, mut states) = (Saved::new(old, task, &self.share), States::default());
            list(component, &mut states);
            states.adopt_keyed(&mut saved)?;
            adopt(component, &mut saved)?;
            if let Some(name) = saved.first_untaken() {
                let tasks = stored.len();
                bail!(
                    "its state `{name}` belongs to its tasks, so it must keep the {tasks} task(s) \
                     and the grouping that its checkpoint was made with"
                );
            }
            about.has_ended &= old.about.has_ended;
            if self.share.task == 0 {
                about.counts = std::array::from_fn(|at| about.counts[at] + old.about.counts[at]);
            }
        }
        Ok(about)
    }

    fn shape_of(&self, states: &States<'_>) -> String {
        let mut terms = states.terms.clone();
        if !states.is_empty() {
            terms.push(
                self.share
                    .key
                    .as_ref()
                    .filter(|key| !key.is_empty())
                    .map_or("no key".to_owned(), |key| format!("the key ({})", key.join(", "))),
            );
        }
        let input = |input: &Schema| {
            let fields = Vec::from_iter(input.names()).join(", ");
            format!("the input {}/{} ({fields})", input.component(), input.stream())
        };
        terms.extend(self.context.inputs().filter(|_| states.holds_tuples).map(input));
        terms.join(", ")
    }

    /// Whether the keeper has asked the spouts to end the open epoch.
    #[inline]
    pub(super) fn is_due(&self) -> bool {
        self.board.requested.load(Ordering::Acquire) >= self.epoch
    }

    /// The last epoch of this task that is committed, if the component has yet to be told.
    #[inline]
    pub(super) fn take_commit(&mut self) -> Option<u64> {
        let committed = self.board.committed.load(Ordering::Acquire).min(self.epoch - 1);
        (std::mem::replace(&mut self.told, committed) < committed).then_some(committed)
    }

    /// Whether every epoch before the open one is committed, and the component knows.
    pub(super) fn is_level(&self) -> bool {
        self.told + 1 == self.epoch
    }

    /// Ends the open epoch, and returns it. An `end` says that it is the last, and whether that is
    /// because the input has ended.
    pub(super) fn save(
        &mut self,
        mut states: States<'_>,
        timeline: Vec<u8>,
        end: Option<bool>,
    ) -> Result<u64> {
        let began = self.context.now();
        let about = About {
            shape: self.shape.clone(),
            places: self.share.grouping(),
            has_ended: self.had_ended || end == Some(true),
            counts: counts(&self.context.meters).map(Count::get),
            timeline,
        };
        let snapshot = Snapshot { about, handles: states.save(&self.share, self.epoch)? };
        let pause = self.context.now().since(began).as_nanos() as u64;
        self.board.longest_pause_ns.fetch_max(pause, Ordering::Relaxed);
        let cut =
            Cut { task: self.context.task(), epoch: self.epoch, is_last: end.is_some(), snapshot };
        self.board.tell_keeper(|post| post.cuts.push(cut));
        (self.epoch, self.cut_at) = (self.epoch + 1, None);
        Ok(self.epoch - 1)
    }
}
