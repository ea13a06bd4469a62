//! Joins a consumer group, if the brokers, the topics and the group's other members allow it.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Result, ensure};
use parking_lot::Mutex;
use rdkafka::consumer::{BaseConsumer, Consumer};

use super::client::{Settings, Troubles};
use super::group::Group;
use super::member::{Member, WHY_SOLE};
use super::start::{FirstPoll, TIME_TO_ANSWER};
use crate::Context;

/// How the id begins of a client that must have its group to itself.
const SOLE: &str = "eyewall-sole-";

/// What the user has asked for.
#[derive(Clone)]
pub(super) struct Subscription {
    pub(super) settings: Settings,
    pub(super) topics: Vec<String>,
    pub(super) group: Option<String>,
    pub(super) first_poll: FirstPoll,
    pub(super) ends: bool,
}

impl Subscription {
    /// Checks the broker, the topics and the group, and starts the member's thread.
    pub(super) fn join(&self, context: &Context) -> Result<Arc<Group>> {
        ensure!(!self.topics.is_empty(), "it needs a topic");
        let is_sole = context.has_epochs() || context.feeds_state() || self.ends;
        let (group, name) = (Arc::new(Group::new(context.task_count())), self.group_name(context));
        let member = Member {
            troubles: Troubles::default(),
            context: context.clone(),
            group: Arc::clone(&group),
            is_sole,
            consumer: OnceLock::new(),
            first_poll: Mutex::new(self.first_poll),
            claims: Mutex::default(),
        };
        let client = if is_sole { sole_id(context) } else { "eyewall".to_owned() };
        let consumer = Arc::new(self.consumer(&name, &client, member)?);
        let member = Arc::clone(consumer.context());
        member.consumer.get_or_init(|| Arc::downgrade(&consumer));

        for topic in &self.topics {
            let poll = || drop(consumer.poll(Duration::ZERO));
            let count =
                self.settings.partitions(consumer.client(), &member.troubles, topic, poll)?;
            (0..count as i32)
                .try_for_each(|partition| member.number(&(topic.clone(), partition)).map(drop))?;
        }
        let partitions = group.places.lock().len();
        ensure!(
            !context.has_event_time() || context.task_count() <= partitions,
            "it has more tasks than its {partitions} partition(s), and one with none would hold event time back"
        );
        // Listing groups may not be allowed. A sole member then finds out when it is given its share.
        let groups = consumer.fetch_group_list(Some(&name), TIME_TO_ANSWER).ok();
        for other in groups.iter().flat_map(|list| list.groups()).flat_map(|group| group.members())
        {
            let (id, host) = (other.client_id(), other.client_host());
            let may_share = if is_sole { id == client } else { !id.starts_with(SOLE) };
            ensure!(
                may_share,
                "the group `{name}` has or just had the member `{id}` at {host}, and {WHY_SOLE}"
            );
            if !is_sole {
                *member.first_poll.lock() = self.first_poll.heeding_commits();
            }
        }

        member.troubles.reporter.get_or_init(|| context.clone());
        let (topics, settings) = (self.topics.clone(), self.settings.clone());
        context.spawn_helper("eyewall-kafka", move || {
            if let Err(error) = crate::runtime::guard(|| member.serve(&consumer, &topics)).flatten()
            {
                member.group.fail(settings.named(error));
            }
            // A queue keeps its consumer open.
            member.group.seats.iter().for_each(|seat| drop(seat.grants.lock().take()));
        })?;
        Ok(group)
    }

    fn group_name(&self, context: &Context) -> String {
        let given = self.group.clone().or(self.settings.given.get("group.id").cloned());
        given.unwrap_or_else(|| format!("{}.{}", context.topology(), context.component()))
    }

    fn consumer(&self, group: &str, client: &str, member: Member) -> Result<BaseConsumer<Member>> {
        let mut defaults = vec![
            ("auto.offset.reset", "error"),
            ("session.timeout.ms", "10000"),
            ("heartbeat.interval.ms", "1000"),
            // These hold for each partition.
            ("queued.max.messages.kbytes", "4096"),
            ("fetch.queue.backoff.ms", "5"),
            // A fetch that has only idle partitions holds up the next, and so the busy ones.
            ("fetch.wait.max.ms", "10"),
        ];
        let mut fixed = vec![
            ("group.id", group),
            ("enable.auto.commit", "false"),
            ("enable.partition.eof", "true"),
        ];
        if member.is_sole {
            // The broker keeps out members with another strategy. It is no static member, since one of
            // those is fenced for good if it commits after its session has lapsed.
            fixed.extend([("client.id", client), ("partition.assignment.strategy", "range")]);
        } else {
            defaults.extend([
                ("client.id", client),
                ("partition.assignment.strategy", "cooperative-sticky"),
            ]);
        }
        let mut settings = self.settings.clone();
        settings.given.remove("group.id");
        settings.create(&defaults, &fixed, member)
    }
}

/// The same for each run of one job, and for no other job.
fn sole_id(context: &Context) -> String {
    let machine = rustix::system::uname().nodename().to_string_lossy().into_owned();
    let job = format!(
        "{machine} {} {} {:?}",
        context.topology(),
        context.component(),
        context.state_folder()
    );
    format!("{SOLE}{:016x}", xxhash_rust::xxh3::xxh3_64(job.as_bytes()))
}
