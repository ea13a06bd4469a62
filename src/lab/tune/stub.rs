//! The stand-in for a sink that sends its tuples away. It also tells what it was given.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;
use xxhash_rust::xxh3::xxh3_64;

use crate::format::{Encoder, Output};
use crate::{Bolt, Context, Declaration, Emitter, Ending, Tuple};

/// Two hashes of the tuples of one sink.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Digest {
    pub(super) in_any_order: u64,
    pub(super) in_order: u64,
}

/// Encodes each tuple on a thread of its own, as the connectors do, and keeps only its hash.
#[derive(Clone)]
pub(super) struct Stub {
    encoder: Encoder,
    line: Vec<u8>,
    id: String,
    digest: Digest,
    /// By the id of the sink. Clones share it.
    all: Arc<Mutex<BTreeMap<String, Digest>>>,
}

impl Stub {
    pub(super) fn new() -> Self {
        let (line, id, digest, all) = Default::default();
        Self { encoder: Encoder::new(Output::Jsonl), line, id, digest, all }
    }

    pub(super) fn digests(&self) -> BTreeMap<String, Digest> {
        self.all.lock().clone()
    }
}

impl Bolt for Stub {
    fn declare(&self, bolt: &mut Declaration) {
        bolt.seldom_blocking().stateless();
    }

    fn prepare(&mut self, context: &Context) -> Result<()> {
        context.component().clone_into(&mut self.id);
        Ok(())
    }

    fn execute(&mut self, tuple: Tuple<'_>, _: &mut Emitter) -> Result<()> {
        self.line.clear();
        self.encoder.encode(tuple, &mut self.line);
        let (hash, Digest { in_any_order, in_order }) = (xxh3_64(&self.line), &mut self.digest);
        *in_any_order = in_any_order.wrapping_add(hash);
        *in_order = in_order.wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(hash);
        Ok(())
    }

    fn finish(&mut self, _: Ending, _: &mut Emitter) -> Result<()> {
        let mut all = self.all.lock();
        let sum = all.entry(self.id.clone()).or_default();
        sum.in_any_order = sum.in_any_order.wrapping_add(self.digest.in_any_order);
        sum.in_order = sum.in_order.wrapping_add(self.digest.in_order);
        Ok(())
    }
}
