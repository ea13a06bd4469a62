//! The command line that every side's binary takes.

use std::fmt;
use std::path::PathBuf;

use clap::{Parser, ValueEnum};

use crate::word_count::DEFAULT_TEXT;

/// Runs one workload once and prints its result as a line of JSON.
#[derive(Debug, Parser)]
pub struct Args {
    /// The workload to run.
    pub workload: Workload,

    /// The text whose words are counted.
    #[arg(long, value_name = "FILE", default_value = DEFAULT_TEXT)]
    pub text: PathBuf,

    /// Multiplies the length of the input.
    #[arg(long, default_value_t = 1.0)]
    pub scale: f64,

    /// The address of the server that a connector's workload needs.
    #[arg(long, default_value = "")]
    pub server: String,

    /// Run a connector's workload on its client library alone.
    #[arg(long)]
    pub bare: bool,
}

impl Args {
    /// Parses the process's arguments, or exits with a usage message.
    pub fn from_command_line() -> Self {
        Self::parse()
    }
}

/// A job that a side can be asked to run. No side implements all of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum Workload {
    /// Lines, split, keyed exchange, count.
    WordCount,
    /// The word count over the file `--text`, read once; prints the counts instead of JSON.
    WordCountFile,
    /// The word count with 5 sources, 8 splitters and 12 counters.
    WordCountWide,
    /// The word count with every line tracked.
    WordCountAcked,
    /// The word count with metrics switched off.
    WordCountUnmetered,
    /// The word count with its UI served, and asked what an open page asks.
    WordCountWatched,
    /// Three integers, keyed exchange, sum.
    KeyedSum,
    /// The Yahoo streaming benchmark: filter, look up, keyed count in tumbling windows.
    AdWindows,
    /// The same with a durable checkpoint every second.
    Checkpointed,
    /// An equi-join of two streams in tumbling windows.
    WindowJoin,
    /// Totals of a web log in windows, from a topology file.
    Manifest,
    /// That job written in Rust.
    ManifestInRust,
    /// Lines, split by a Python child, count.
    Multilang,
    /// That child with no engine, reading its messages from a file.
    MultilangAlone,
    /// Latency of one paced record between two cores.
    Hop,
    /// Latency of push, three stages and poll at a million records a second.
    LoadedPath,
    /// How late the ticks of a 100 µs timer come.
    TickJitter,
    /// Percent of a core that an idle topology uses.
    Idle,
    /// Peak resident MiB of the wide word count.
    Memory,
    /// Milliseconds that a topology takes to start.
    StartUp,
    /// Read a topic in a group, and commit.
    KafkaIn,
    /// Write a topic, idempotently.
    KafkaOut,
    /// Copy a topic to another, exactly once.
    KafkaCopy,
    /// Read a stream in a group, and ack.
    RedisIn,
    /// Push to a list.
    RedisOut,
    /// Get a string.
    RedisLookup,
    /// Read a queue, and ack.
    RabbitmqIn,
    /// Publish persistent messages, with confirms.
    RabbitmqOut,
    /// Read lines from a connection.
    TcpIn,
    /// Write lines to a connection.
    TcpOut,
    /// Receive datagrams.
    UdpIn,
    /// Send datagrams.
    UdpOut,
}

impl Workload {
    /// The server that must be running.
    pub fn server(self) -> Option<&'static str> {
        let name = self.to_string();
        ["kafka", "rabbitmq", "redis"].into_iter().find(|kind| name.starts_with(kind))
    }
}

impl fmt::Display for Workload {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let value = self.to_possible_value().expect("no variant is skipped");
        formatter.write_str(value.get_name())
    }
}
