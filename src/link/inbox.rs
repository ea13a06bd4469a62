//! The reading ends of one task's rings, taken in turn, a batch at a time.

use std::sync::Arc;
use std::sync::atomic::{Ordering, fence};

use super::lanes::next_weight;
use super::{Circuit, Receiver};
use crate::tuple::{Batch, Heap, Layout, LayoutBook, Schema, SegmentId, Timestamp, Tuple};

/// The way into a task from one other.
pub(crate) struct Inlink {
    receiver: Receiver,
    batch: Batch,
    /// The weight of the batch in hand, or else of the next.
    weight: u64,
    book: Arc<LayoutBook>,
    /// The book's layouts so far, each with the number of its stream among the task's inputs.
    layouts: Vec<Option<(Arc<Layout>, usize)>>,
    /// Whether the ring lies inside the task's loop, as opposed to leading into it.
    inside_circuit: bool,
    feedback: bool,
    owes_room: bool,
    /// Whether it has brought a barrier that the task has yet to pass. It is not read meanwhile.
    is_barred: bool,
    /// The greatest time if the link carries no watermarks.
    watermark: Timestamp,
}

impl Inlink {
    pub(crate) fn new(receiver: Receiver, weight: u64, book: Arc<LayoutBook>) -> Self {
        let (batch, layouts) = Default::default();
        Self {
            receiver,
            batch,
            weight,
            book,
            layouts,
            inside_circuit: false,
            feedback: false,
            owes_room: false,
            is_barred: false,
            watermark: Timestamp::MAX,
        }
    }

    #[inline(always)]
    fn is_ready(&self) -> bool {
        self.receiver.has_batch() && !self.is_barred
    }

    pub(crate) fn timed(self, timed: bool) -> Self {
        Self { watermark: if timed { Timestamp::MIN } else { Timestamp::MAX }, ..self }
    }

    pub(crate) fn inside_circuit(self, feedback: bool) -> Self {
        Self { inside_circuit: true, feedback, ..self }
    }
}

/// What is left of one segment.
pub(crate) struct Segment<'a> {
    pub(crate) words: &'a [u64],
    pub(crate) heap: &'a Heap,
    /// What each row stands for in its tuple tree. No two batches share it, unless it is zero.
    pub(crate) weight: u64,
    /// The layout and the input's number, if the words are tuples.
    pub(crate) rows: Option<(&'a Layout, usize)>,
}

impl<'a> Segment<'a> {
    /// The first tuple, and the number of words that it takes.
    #[inline]
    pub(crate) fn first_tuple(&self) -> (Tuple<'a>, usize) {
        let (layout, _) = self.rows.expect("the segment holds tuples");
        (Tuple::new(&self.words[..layout.stride], layout, self.heap), layout.stride)
    }
}

pub(crate) struct Inbox {
    /// The feedback links come first.
    links: Vec<Inlink>,
    feedback_links: usize,
    /// Links, feedback aside, that have not ended.
    open_links: usize,
    /// Those of them that barriers come by, and how many have brought one.
    open_entries: usize,
    barred_links: usize,
    inputs: Vec<Arc<Schema>>,
    circuit: Option<Arc<Circuit>>,
    /// The link whose batch is in hand, and the one to try first for the next.
    current: usize,
    next: usize,
    segment: SegmentId,
    /// The unread words of the segment in hand. Empty when there is none.
    unread: std::ops::Range<usize>,
    owe_room: Vec<usize>,
    stopped: bool,
    /// Whether a watermark or an end has come since this was taken.
    signalled: bool,
    /// The newest event time that the spouts behind the ended links have emitted.
    pub(crate) newest: Timestamp,
}

impl Inbox {
    pub(crate) fn new(
        mut links: Vec<Inlink>,
        inputs: Vec<Arc<Schema>>,
        circuit: Option<Arc<Circuit>>,
    ) -> Self {
        links.sort_by_key(|link| !link.feedback);
        let feedback_links = links.iter().filter(|link| link.feedback).count();
        Self {
            open_links: links.len() - feedback_links,
            open_entries: links.iter().filter(|link| !link.inside_circuit).count(),
            barred_links: 0,
            owe_room: Vec::with_capacity(links.len()),
            links,
            feedback_links,
            inputs,
            circuit,
            current: 0,
            next: feedback_links,
            segment: SegmentId::NONE,
            unread: 0..0,
            stopped: false,
            signalled: false,
            newest: Timestamp::MIN,
        }
    }

    /// Whether nothing more can come.
    #[inline]
    pub(crate) fn has_ended(&self) -> bool {
        self.open_links == 0
            && self.unread.is_empty()
            && self.circuit.as_ref().is_none_or(|circuit| circuit.is_drained())
    }

    /// The inputs, feedback aside, that have not ended.
    #[inline]
    pub(crate) fn open_inputs(&self) -> usize {
        self.open_links
    }

    /// If a signal has come since the last call, the time that every link has reached.
    #[inline]
    pub(crate) fn take_watermark(&mut self) -> Option<Timestamp> {
        std::mem::take(&mut self.signalled).then(|| self.watermark())
    }

    pub(crate) fn watermark(&self) -> Timestamp {
        self.links.iter().map(|link| link.watermark).min().unwrap_or(Timestamp::MAX)
    }

    /// Whether [`poll`](Self::poll) would find a tuple or a signal.
    #[inline(always)]
    pub(crate) fn has_news(&self) -> bool {
        !self.unread.is_empty() || self.links.iter().any(Inlink::is_ready)
    }

    /// Whether every input has brought the barrier of `epoch`, or has ended.
    pub(crate) fn is_at_barrier(&self, epoch: u64) -> bool {
        let is_called = |circuit: &Arc<Circuit>| circuit.is_called(epoch);
        self.barred_links == self.open_entries
            && self.circuit.as_ref().map_or(self.barred_links > 0, is_called)
            && !self.has_news()
    }

    /// As [`Circuit::meet`]. Outside a loop there is nobody to wait for.
    pub(crate) fn meet(&self, epoch: u64) -> bool {
        self.circuit.as_ref().is_none_or(|circuit| circuit.meet(epoch))
    }

    pub(crate) fn leave_meeting(&self, epoch: u64) -> bool {
        self.circuit.as_ref().is_none_or(|circuit| circuit.leave_meeting(epoch))
    }

    pub(crate) fn pass_barrier(&mut self) {
        self.barred_links = 0;
        self.links.iter_mut().for_each(|link| link.is_barred = false);
    }

    /// Whether an input ended because the topology was stopped, and not at its own end.
    pub(crate) fn was_stopped(&self) -> bool {
        self.stopped
    }

    /// Whether there is something to read. It takes the next batch in hand if need be.
    #[inline(always)]
    pub(crate) fn poll(&mut self) -> bool {
        !self.unread.is_empty() || self.has_news() && self.take_next()
    }

    fn take_next(&mut self) -> bool {
        while self.unread.is_empty() {
            let ready = |index: &usize| self.links[*index].is_ready();
            let found = (0..self.feedback_links).find(ready);
            let found = found.or_else(|| (self.next..self.links.len()).find(ready));
            match found.or_else(|| (self.feedback_links..self.next).find(ready)) {
                Some(index) => self.take(index),
                None => return false,
            }
        }
        true
    }

    /// What [`poll`](Self::poll) found.
    #[inline]
    pub(crate) fn segment(&self) -> Segment<'_> {
        let link = &self.links[self.current];
        let known = link.layouts.get(self.segment.0 as usize).and_then(Option::as_ref);
        Segment {
            words: &link.batch.words()[self.unread.clone()],
            heap: &link.batch.heap,
            weight: link.weight,
            rows: known.map(|(layout, input)| (&**layout, *input)),
        }
    }

    /// Marks the first `words` of the segment, which are `rows` tuples, as done.
    #[inline]
    pub(crate) fn consume(&mut self, words: usize, rows: usize) {
        self.links[self.current].receiver.add_rows_done(rows as u64);
        self.unread.start += words;
        if self.unread.is_empty() {
            self.enter_segment(self.unread.end);
        }
    }

    /// Wakes the writers that wait for the slots freed since the last call. It is apart from
    /// taking, so that its fence does not delay a tuple.
    #[inline(always)]
    pub(crate) fn offer_room(&mut self) {
        if !self.owe_room.is_empty() {
            fence(Ordering::SeqCst);
            for index in self.owe_room.drain(..) {
                self.links[index].owes_room = false;
                self.links[index].receiver.offer_room();
            }
        }
    }

    /// As [`offer_room`](Self::offer_room), if the writer is already known to wait. A reader that
    /// goes a tuple at a time calls this after each, and the other when it finds nothing.
    #[inline]
    pub(crate) fn offer_wanted_room(&mut self) {
        if self.links[self.current].receiver.is_room_wanted() {
            self.offer_room();
        }
    }

    #[inline]
    fn take(&mut self, index: usize) {
        let link = &mut self.links[index];
        link.receiver.take(&mut link.batch);
        if link.receiver.crosses_threads() && !std::mem::replace(&mut link.owes_room, true) {
            self.owe_room.push(index);
        }
        self.current = index;
        if !link.feedback {
            self.next = index + 1;
        }
        self.enter_segment(0);
    }

    /// Moves to the segment whose header is word `at`, or lets go of the batch at its end.
    #[inline]
    fn enter_segment(&mut self, mut at: usize) {
        let link = &mut self.links[self.current];
        while at < link.batch.words().len() {
            let (id, end) = link.batch.segment(at);
            if id == SegmentId::WATERMARK {
                link.watermark = Timestamp::from_nanos(link.batch.words()[end - 1] as i64);
                self.signalled = true;
            } else if id == SegmentId::END {
                match link.batch.words()[at + 1] {
                    0 => link.watermark = Timestamp::MAX,
                    _ => self.stopped = true,
                }
                self.newest =
                    self.newest.max(Timestamp::from_nanos(link.batch.words()[at + 2] as i64));
                self.signalled = true;
                self.open_links -= 1;
                if !link.inside_circuit {
                    self.open_entries -= 1;
                    self.circuit.iter().for_each(|circuit| circuit.end_entry());
                }
            } else if id == SegmentId::BARRIER {
                (link.is_barred, self.barred_links) = (true, self.barred_links + 1);
                self.circuit.iter().for_each(|circuit| circuit.call(link.batch.words()[at + 1]));
            } else if at + 1 < end {
                if id.is_rows() && !matches!(link.layouts.get(id.0 as usize), Some(Some(_))) {
                    learn_layout(link, id, &self.inputs);
                }
                (self.segment, self.unread) = (id, at + 1..end);
                return;
            }
            at = end;
        }
        link.batch.clear();
        link.weight = next_weight(link.weight);
        self.unread = 0..0;
        if let Some(circuit) = self.circuit.as_ref().filter(|_| link.inside_circuit) {
            circuit.leave();
        }
    }
}

#[cold]
fn learn_layout(link: &mut Inlink, id: SegmentId, inputs: &[Arc<Schema>]) {
    let layout = link.book.get(id);
    let input = inputs.iter().position(|schema| Arc::ptr_eq(schema, &layout.schema));
    let index = id.0 as usize;
    link.layouts.resize(link.layouts.len().max(index + 1), None);
    link.layouts[index] = Some((layout, input.expect("only subscribed streams arrive")));
}
