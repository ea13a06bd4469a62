use std::time::Duration;

use super::Keyed;
use crate::tuple::{Key, Timestamp, ValueRef};

/// [`Keyed`] state that forgets a key which has not been written for a while.
///
/// Each call takes the time: the tuple's event time, or else [`Emitter::arrival`](crate::Emitter::arrival).
/// Expired keys give their memory back as others are written, or at [`sweep`](Self::sweep).
pub struct Expiring<V> {
    /// Each value with the time at which it expires.
    pub(super) entries: Keyed<(Timestamp, V)>,
    lifetime: Duration,
    next_sweep: Timestamp,
}

impl<V> Expiring<V> {
    /// Keys last for `lifetime` after they were last written.
    pub fn after(lifetime: Duration) -> Self {
        Self { entries: Keyed::default(), lifetime, next_sweep: Timestamp::MIN }
    }

    /// The value for `key`, which starts as the default, and does so again once it has expired.
    #[inline]
    pub fn entry(&mut self, key: Key<'_>, now: Timestamp) -> &mut V
    where
        V: Default,
    {
        // Once in a lifetime, so that a key is visited only twice after its last write.
        if now >= self.next_sweep {
            self.sweep(now);
        }
        let (expiry, value) = self.entries.entry_with(key, || (Timestamp::MIN, V::default()));
        if *expiry <= now {
            *value = V::default();
        }
        *expiry = (*expiry).max(now + self.lifetime);
        value
    }

    /// The value for `key`, unless it has expired. Reading does not keep it alive.
    #[inline]
    pub fn get(&self, key: Key<'_>, now: Timestamp) -> Option<&V> {
        self.entries.get(key).filter(|entry| now < entry.0).map(|entry| &entry.1)
    }

    /// Takes the value for `key` out, unless it has expired.
    pub fn remove(&mut self, key: Key<'_>, now: Timestamp) -> Option<V> {
        self.entries.remove(key).filter(|entry| now < entry.0).map(|entry| entry.1)
    }

    /// Every key and value that has not expired, in no set order.
    pub fn iter(&self, now: Timestamp) -> impl Iterator<Item = (ValueRef<'_>, &V)> {
        self.entries
            .iter()
            .filter(move |(_, entry)| now < entry.0)
            .map(|(key, entry)| (key, &entry.1))
    }

    /// Forgets what has expired.
    pub fn sweep(&mut self, now: Timestamp) {
        self.entries.retain(|_, entry| now < entry.0);
        self.next_sweep = now + self.lifetime;
    }
}

/// A new handle that starts empty.
impl<V> Clone for Expiring<V> {
    fn clone(&self) -> Self {
        Self::after(self.lifetime)
    }
}
