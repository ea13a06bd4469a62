//! The tuples that a bolt's child has yet to settle.
//!
//! A child reads in order. So when it names a tuple, or answers the heartbeat that followed one, it
//! has read all before. Those that it has not read are few, and are kept whole for the next child.

use std::collections::VecDeque;
use std::fmt::Display;

use ahash::AHashMap;

use super::input::{HEARTBEAT, Pending};
use crate::{Anchor, Emitter};

/// The bounds on the tuples that may be unread. Between them it is what the child reads in a beat.
const WINDOW: (usize, usize) = (16, 4_096);
const MOST_UNREAD_BYTES: usize = 4 << 20;
const MOST_HELD: usize = 500_000;
const MOST_HELD_BYTES: usize = 256 << 20;

/// So many that a slow child, even one that acks nothing, is heard from after each tuple.
const HEARTBEATS_IN_A_WINDOW: usize = 16;

/// A buffer that has grown past this is not kept for another message.
const LARGEST_SPARE: usize = 4 << 10;

struct Unread {
    id: u64,
    text: Vec<u8>,
    /// `None` for a tick.
    tuple: Option<Pending>,
}

struct Held {
    tuple: Pending,
    /// The beats for which the child has settled neither it nor any before it.
    idle_beats: u32,
}

#[derive(Default)]
pub(super) struct Backlog {
    unread: VecDeque<Unread>,
    unread_bytes: usize,
    /// How many of the unread the present child has been sent.
    sent: usize,
    held: AHashMap<u64, Held>,
    held_bytes: usize,
    spare: Vec<Vec<u8>>,
    last_id: u64,
    last_sent: u64,
    last_read: u64,
    last_answered: u64,
    /// For each heartbeat that is unanswered, the tuple before it.
    heartbeats: VecDeque<u64>,
    since_heartbeat: usize,
    /// How many were read in the last beat, and in this one.
    pace: [usize; 2],
    /// The oldest that was settled in this beat.
    oldest_settled: Option<u64>,
    /// Whether the last thing that the child did with a tuple was to fail it.
    has_just_failed: bool,
}

impl Backlog {
    /// The id of the next input, and an empty buffer for its message.
    pub(super) fn begin(&mut self) -> (u64, Vec<u8>) {
        (self.last_id + 1, self.spare.pop().unwrap_or_default())
    }

    pub(super) fn push(&mut self, text: Vec<u8>, tuple: Option<Pending>) {
        self.last_id += 1;
        self.unread_bytes += text.len();
        self.unread.push_back(Unread { id: self.last_id, text, tuple });
    }

    pub(super) fn window(&self) -> usize {
        self.pace[0].max(self.pace[1]).clamp(WINDOW.0, WINDOW.1)
    }

    pub(super) fn is_full(&self) -> bool {
        self.unread.len() >= self.window()
            || self.unread_bytes >= MOST_UNREAD_BYTES
            || self.held.len() >= MOST_HELD
            || self.held_bytes >= MOST_HELD_BYTES
    }

    pub(super) fn unread(&self) -> usize {
        self.unread.len()
    }

    pub(super) fn held(&self) -> usize {
        self.held.len()
    }

    /// Whether the child is known to have tuples to get through. One that keeps tuples for later
    /// does not say what it has read, so then only an unanswered heartbeat counts.
    pub(super) fn is_child_at_work(&self) -> bool {
        self.sent > 0 && (self.held.len() <= 1 || !self.heartbeats.is_empty())
    }

    pub(super) fn has_unsent(&self) -> bool {
        self.sent < self.unread.len()
    }

    pub(super) fn has_read(&self, id: u64) -> bool {
        id <= self.last_read
    }

    /// Whether the child has answered a heartbeat that followed the last tuple.
    pub(super) fn is_answered(&self) -> bool {
        self.last_answered == self.last_id
    }

    /// Moves what has not been sent to `outgoing`, with heartbeats in between.
    pub(super) fn send(&mut self, outgoing: &mut Vec<u8>) {
        let stride = self.window() / HEARTBEATS_IN_A_WINDOW;
        while let Some(input) = self.unread.get(self.sent) {
            outgoing.extend_from_slice(&input.text);
            self.last_sent = input.id;
            self.sent += 1;
            self.since_heartbeat += 1;
            if self.since_heartbeat >= stride || input.tuple.is_none() {
                self.send_heartbeat(outgoing);
            }
        }
        if self.unread_bytes >= MOST_UNREAD_BYTES {
            self.ask_what_is_read(outgoing);
        }
    }

    /// Sends a heartbeat, unless one follows the last tuple.
    pub(super) fn ask_what_is_read(&mut self, outgoing: &mut Vec<u8>) {
        if self.since_heartbeat > 0 {
            self.send_heartbeat(outgoing);
        }
    }

    pub(super) fn send_heartbeat(&mut self, outgoing: &mut Vec<u8>) {
        if self.heartbeats.len() < WINDOW.1 {
            outgoing.extend_from_slice(HEARTBEAT);
            self.heartbeats.push_back(self.last_sent);
            self.since_heartbeat = 0;
        }
    }

    pub(super) fn note_sync(&mut self) {
        if let Some(id) = self.heartbeats.pop_front() {
            self.last_answered = id;
            self.note_read(id);
        }
    }

    /// The child has read up to `id`.
    pub(super) fn note_read(&mut self, id: u64) {
        while id <= self.last_sent
            && let Some(mut input) = self.unread.pop_front_if(|input| input.id <= id)
        {
            self.has_just_failed = false;
            self.last_read = input.id;
            self.sent -= 1;
            self.pace[1] += 1;
            self.unread_bytes -= input.text.len();
            if let Some(tuple) = input.tuple {
                self.held_bytes += tuple.bytes;
                self.held.insert(input.id, Held { tuple, idle_beats: 0 });
            }
            if input.text.capacity() <= LARGEST_SPARE {
                input.text.clear();
                self.spare.push(input.text);
            }
        }
    }

    /// `None` for a tick, and for a tuple that is settled already.
    pub(super) fn anchor(&self, id: u64) -> Option<&Anchor> {
        self.held.get(&id).map(|held| &held.tuple.anchor)
    }

    /// Takes a tuple that the child has acked or failed.
    pub(super) fn settle(&mut self, id: u64, has_failed: bool) -> Option<Pending> {
        self.note_read(id);
        self.has_just_failed = has_failed;
        let held = self.held.remove(&id)?;
        self.oldest_settled = Some(self.oldest_settled.map_or(id, |oldest| oldest.min(id)));
        self.held_bytes -= held.tuple.bytes;
        Some(held.tuple)
    }

    /// Ends a beat, and returns the tuples that have been idle for more than `most_beats`.
    pub(super) fn beat(&mut self, most_beats: u32) -> impl Iterator<Item = Pending> {
        self.pace = [self.pace[1], 0];
        let oldest_settled = self.oldest_settled.take().unwrap_or(u64::MAX);
        let overdue = self.held.extract_if(move |&id, held| {
            held.idle_beats =
                if id > oldest_settled { 0 } else { held.idle_beats.saturating_add(1) };
            held.idle_beats > most_beats
        });
        overdue.map(|(_, held)| held.tuple).inspect(|tuple| self.held_bytes -= tuple.bytes)
    }

    /// Keeps the spouts of the unread tuples, and maybe of the held ones, able to replay them.
    pub(super) fn renew(&self, held_too: bool, out: &mut Emitter) {
        let unread = self.unread.iter().filter_map(|input| Some(&input.tuple.as_ref()?.anchor));
        let held = self.held.values().map(|held| &held.tuple.anchor).filter(|_| held_too);
        unread.chain(held).for_each(|anchor| out.renew(anchor));
    }

    /// Fails what a dead child had read. The rest is for the next one.
    pub(super) fn fail_read(&mut self, cause: &impl Display, out: &mut Emitter) {
        // Unless a tuple is known to be at fault, the next one may be what kills each child.
        let is_mid_tuple = self.held.contains_key(&self.last_read) && self.held.len() == 1;
        if !(self.has_just_failed || is_mid_tuple) {
            self.note_read(self.last_read + 1);
        }
        let mut held = Vec::from_iter(self.held.drain());
        held.sort_unstable_by_key(|(id, _)| *id);
        held.into_iter().for_each(|(_, held)| held.tuple.fail(cause, out));
        self.held_bytes = 0;
        self.heartbeats.clear();
        self.last_answered = self.last_read;
        (self.sent, self.last_sent, self.since_heartbeat) = (0, self.last_read, 0);
        (self.pace, self.has_just_failed) = ([0, 0], false);
    }
}
