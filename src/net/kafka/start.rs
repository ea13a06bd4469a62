//! Where to begin in a partition.

use std::time::Duration;

use anyhow::{Context as _, Result};
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext};
use rdkafka::{Offset, TopicPartitionList};

use crate::Timestamp;

pub(super) const TIME_TO_ANSWER: Duration = Duration::from_secs(5);

/// A topic, and the number of a partition of it.
pub(super) type Place = (String, i32);

/// Where a spout begins in each partition, as in Storm.
///
/// A checkpoint always comes first. So does a commit, if it is from the same
/// [deployment](crate::Context::deployment) or the group has other members.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum FirstPoll {
    /// At the group's commit, or else at the start.
    #[default]
    UncommittedEarliest,
    /// At the group's commit, or else at the end.
    UncommittedLatest,
    /// At the group's commit, or else at this time.
    UncommittedTimestamp(Timestamp),
    /// At the start, whatever was committed before.
    Earliest,
    /// At the end, whatever was committed before.
    Latest,
    /// At the first record of this time or later, whatever was committed before.
    Timestamp(Timestamp),
}

impl FirstPoll {
    pub(super) fn heeding_commits(self) -> Self {
        match self {
            Self::Earliest => Self::UncommittedEarliest,
            Self::Latest => Self::UncommittedLatest,
            Self::Timestamp(time) => Self::UncommittedTimestamp(time),
            heeds => heeds,
        }
    }

    /// The offset for each of `places`.
    pub(super) fn offsets<C: ConsumerContext>(
        self,
        consumer: &BaseConsumer<C>,
        places: &[Place],
        deployment: &str,
    ) -> Result<Vec<i64>> {
        let time = match self.heeding_commits() {
            Self::UncommittedLatest => Offset::End,
            Self::UncommittedTimestamp(time) => Offset::Offset(time.as_millis().max(0)),
            _ => Offset::Beginning,
        };
        let commits = consumer.committed_offsets(list(places, Offset::Invalid)?, TIME_TO_ANSWER)?;
        let (chosen, ends) =
            (offsets_at(consumer, places, time)?, offsets_at(consumer, places, Offset::End)?);
        let offset = |(((topic, partition), chosen), end): ((&Place, Option<i64>), Option<i64>)| {
            let commit =
                commits.find_partition(topic, *partition).context("a partition has no answer")?;
            commit.error()?;
            let counts = self == self.heeding_commits() || commit.metadata() == deployment;
            number(commit.offset())
                .filter(|_| counts)
                .or(chosen)
                .or(end)
                .context("a partition has no end")
        };
        places.iter().zip(chosen).zip(ends).map(offset).collect()
    }
}

pub(super) fn number(offset: Offset) -> Option<i64> {
    offset.to_raw().filter(|&raw| raw >= 0)
}

fn list(places: &[Place], offset: Offset) -> Result<TopicPartitionList> {
    let mut list = TopicPartitionList::with_capacity(places.len());
    for (topic, partition) in places {
        list.add_partition(topic, *partition).set_offset(offset)?;
    }
    Ok(list)
}

/// The first offset of each at `time`, unless it has no record that late.
pub(super) fn offsets_at<C: ConsumerContext>(
    consumer: &BaseConsumer<C>,
    places: &[Place],
    time: Offset,
) -> Result<Vec<Option<i64>>> {
    let found = consumer.offsets_for_times(list(places, time)?, TIME_TO_ANSWER)?;
    let offset = |(topic, partition): &Place| {
        let found = found.find_partition(topic, *partition).context("a partition has no answer")?;
        Ok(found.error().map(|()| number(found.offset()))?)
    };
    places.iter().map(offset).collect()
}
