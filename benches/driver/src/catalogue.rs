//! Every comparison and its target, in the order they run.

use workloads::Workload::{self, *};

use crate::comparison::Baseline::{Limit, Peer};
use crate::comparison::Measure::{self, Cost, CpuTime, Latency90, Rate};
use crate::comparison::{Comparison, Side};
use crate::program::{
    BARE, EXAMPLE_TRACKED, EXAMPLE_UNTRACKED, FLINK, JET, Program, RENOIR, RING, STORM, SUBJECT,
    TIMELY,
};

const WORDS: Measure = Rate("M words/s");
const RECORDS: Measure = Rate("M records/s");
const EVENTS: Measure = Rate("M events/s");
const MESSAGES: Measure = Rate("M messages/s");
const MEDIAN: Measure = Cost("ns, median");
const CORE_SHARE: Measure = Cost("% of a core");
const RESIDENT: Measure = Cost("MiB");
const GROWN: Measure = Cost("MiB at 10x input");

/// Short runs put the two halves of a pair close together in time.
const SHORT: f64 = 0.25;

#[rustfmt::skip] // A table reads best at one row a line.
pub fn comparisons() -> Vec<Comparison> {
    let untracked = Side::new(EXAMPLE_UNTRACKED, WordCountFile);
    let tracked = Side::new(EXAMPLE_TRACKED, WordCountFile);
    let python = |workload| ours(workload).scaled(0.01);
    let peer = |program: Program, workload| Peer(Side::new(program, workload));
    // A JVM's input is cut to what it gets through in about three seconds.
    let jvm = |program: Program, workload, scale| Peer(Side::new(program, workload).scaled(scale));
    let short = |workload| ours(workload).scaled(SHORT);

    let rows = [
        // workload                 measure     subject                    baseline                     target
        ("word_count",              WORDS,      ours(WordCount),           peer(TIMELY, WordCount),     Some(2.0)),
        ("word_count",              WORDS,      ours(WordCount),           peer(RENOIR, WordCount),     Some(2.0)),
        ("word_count",              WORDS,      ours(WordCount),           jvm(STORM, WordCount, 0.3),  Some(10.0)),
        ("word_count",              WORDS,      ours(WordCount),           jvm(FLINK, WordCount, 0.5),  Some(5.0)),
        ("word_count",              WORDS,      ours(WordCount),           jvm(JET, WordCount, 1.0),    Some(5.0)),
        ("word_count_file",         WORDS,      untracked,                 peer(TIMELY, WordCountFile), Some(2.0)),
        ("word_count_file",         WORDS,      untracked,                 peer(RENOIR, WordCountFile), Some(2.0)),
        ("word_count_file_tracked", WORDS,      tracked,                   peer(TIMELY, WordCountFile), None),
        ("word_count_file_tracked", WORDS,      tracked,                   peer(RENOIR, WordCountFile), None),
        ("word_count_wide",         WORDS,      ours(WordCountWide),       Peer(ours(WordCount)),       Some(0.9)),
        ("word_count_acked",        WORDS,      ours(WordCountAcked),      Peer(ours(WordCount)),       Some(0.7)),
        ("word_count_acked",        WORDS,      ours(WordCountAcked),      jvm(STORM, WordCountAcked, 0.1), Some(20.0)),
        ("keyed_sum",               RECORDS,    ours(KeyedSum),            peer(TIMELY, KeyedSum),      Some(2.0)),
        ("keyed_sum",               RECORDS,    ours(KeyedSum),            peer(RENOIR, KeyedSum),      Some(2.0)),
        ("ad_windows",              EVENTS,     ours(AdWindows),           peer(TIMELY, AdWindows),     Some(2.0)),
        ("ad_windows",              EVENTS,     ours(AdWindows),           peer(RENOIR, AdWindows),     Some(2.0)),
        ("ad_windows",              EVENTS,     short(AdWindows),          jvm(STORM, AdWindows, 0.1),  Some(10.0)),
        ("ad_windows",              EVENTS,     short(AdWindows),          jvm(FLINK, AdWindows, SHORT),Some(5.0)),
        ("ad_windows",              EVENTS,     short(AdWindows),          jvm(JET, AdWindows, SHORT),  Some(5.0)),
        ("window_join",             RECORDS,    ours(WindowJoin),          peer(TIMELY, WindowJoin),    Some(2.0)),
        ("window_join",             RECORDS,    ours(WindowJoin),          peer(RENOIR, WindowJoin),    Some(2.0)),
        ("window_join",             RECORDS,    short(WindowJoin),         jvm(STORM, WindowJoin, 0.015), Some(10.0)),
        ("checkpointed",            EVENTS,     ours(Checkpointed),        Peer(ours(AdWindows)),       Some(0.85)),
        ("manifest",                RECORDS,    ours(Manifest),            Peer(ours(ManifestInRust)),  Some(0.7)),
        ("multilang",               WORDS,      python(Multilang),         Peer(python(MultilangAlone)), Some(0.9)),
        ("hop",                     MEDIAN,     ours(Hop),                 peer(TIMELY, Hop),           Some(0.5)),
        ("hop",                     MEDIAN,     ours(Hop),                 peer(RING, Hop),             Some(1.5)),
        ("loaded_path",             MEDIAN,     ours(LoadedPath),          peer(RING, LoadedPath),      Some(2.0)),
        ("loaded_path",             Latency90,  ours(LoadedPath),          peer(RING, LoadedPath),      Some(2.0)),
        ("tick_jitter",             MEDIAN,     ours(TickJitter),          Limit(100_000.0),            None),
        ("idle",                    CORE_SHARE, ours(Idle),                Limit(1.0),                  Some(1.0)),
        ("memory",                  RESIDENT,   ours(Memory),              Limit(64.0),                 Some(1.0)),
        ("memory",                  GROWN,      ours(Memory).scaled(10.0), Peer(ours(Memory)),          Some(1.25)),
        ("start_up",                Cost("ms"), ours(StartUp),             Limit(10.0),                 Some(1.0)),
        ("metrics_cost",            CpuTime,    short(WordCount),          Peer(short(WordCountUnmetered)), Some(1.03)),
        ("ui_cost",                 CpuTime,    ours(WordCountWatched),    Peer(ours(WordCount)),       Some(1.03)),
        ("kafka_in",                MESSAGES,   ours(KafkaIn),             peer(BARE, KafkaIn),         Some(0.8)),
        ("kafka_out",               MESSAGES,   ours(KafkaOut),            peer(BARE, KafkaOut),        Some(0.8)),
        ("kafka_copy",              MESSAGES,   ours(KafkaCopy),           peer(BARE, KafkaCopy),       Some(0.8)),
        ("redis_in",                MESSAGES,   ours(RedisIn),             peer(BARE, RedisIn),         Some(0.8)),
        ("redis_out",               MESSAGES,   ours(RedisOut),            peer(BARE, RedisOut),        Some(0.8)),
        ("redis_lookup",            MESSAGES,   ours(RedisLookup),         peer(BARE, RedisLookup),     Some(0.8)),
        ("rabbitmq_in",             MESSAGES,   ours(RabbitmqIn),          peer(BARE, RabbitmqIn),      Some(0.8)),
        ("rabbitmq_out",            MESSAGES,   ours(RabbitmqOut),         peer(BARE, RabbitmqOut),     Some(0.8)),
        ("tcp_in",                  MESSAGES,   ours(TcpIn),               peer(BARE, TcpIn),           Some(0.8)),
        ("tcp_out",                 MESSAGES,   ours(TcpOut),              peer(BARE, TcpOut),          Some(0.8)),
        ("udp_in",                  MESSAGES,   ours(UdpIn),               peer(BARE, UdpIn),           Some(0.8)),
        ("udp_out",                 MESSAGES,   ours(UdpOut),              peer(BARE, UdpOut),          Some(0.8)),
    ];
    rows.map(|(workload, measure, subject, baseline, target)| {
        Comparison { workload, measure, subject, baseline, target }
    })
    .into()
}

/// The names that select comparisons on the command line.
pub fn workloads() -> Vec<&'static str> {
    let mut names: Vec<_> = comparisons().iter().map(|row| row.workload).collect();
    names.dedup();
    names
}

fn ours(workload: Workload) -> Side {
    Side::new(SUBJECT, workload)
}
