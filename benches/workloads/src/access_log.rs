//! A web server's log, from a file to a file: leave out the health checks, put each status in its
//! class, and total the hits and bytes of each class and path in windows of event time.

use std::collections::HashMap;
use std::io::{self, Write};

use crate::Digest;

/// The length of a window.
pub const WINDOW_SECONDS: u64 = 600;
/// How far out of order a line may be.
pub const LAG_SECONDS: u64 = 60;
/// The path whose lines are left out.
pub const HEALTH_CHECK: &str = "/health";

/// The input's length at scale 1.
const LINES: f64 = 3e6;
/// The log covers 1 January 1970, whatever its length.
const DAY: u64 = 86_400;

/// One row of the result: the window's start in seconds, the class, the path, hits and bytes.
pub type Total = (u64, u64, String, u64, u64);

/// A log, which depends only on its length.
#[derive(Clone, Copy, Debug)]
pub struct Input {
    /// Its length.
    pub lines: u64,
}

struct Hit {
    second: u64,
    path: String,
    status: u64,
    bytes: u64,
}

impl Input {
    /// The input at `scale` times the usual length.
    pub fn new(scale: f64) -> Self {
        Self { lines: (LINES * scale).ceil() as u64 }
    }

    fn hits(self) -> impl Iterator<Item = Hit> {
        (0..self.lines).map(move |line| {
            let random = crate::scramble::scramble(line);
            let [delay, page, status, ..] = random.to_le_bytes().map(u64::from);
            Hit {
                second: (line * DAY / self.lines).saturating_sub(delay % LAG_SECONDS),
                path: if page < 32 { HEALTH_CHECK.into() } else { format!("/pages/{}", page % 50) },
                status: [200, 200, 200, 200, 206, 304, 404, 500][status as usize % 8],
                bytes: random >> 48,
            }
        })
    }

    /// Writes it in the combined log format.
    pub fn write(self, to: impl Write) -> io::Result<()> {
        let mut to = io::BufWriter::new(to);
        for Hit { second, path, status, bytes } in self.hits() {
            let time = format!("{:02}:{:02}:{:02}", second / 3600, second / 60 % 60, second % 60);
            writeln!(
                to,
                "192.0.2.7 - - [01/Jan/1970:{time} +0000] \"GET {path} HTTP/1.1\" {status} {bytes} \
                 \"https://example.com/\" \"Mozilla/5.0 (X11; Linux x86_64) Firefox/128.0\""
            )?;
        }
        to.flush()
    }

    /// The right answer, from one thread and no engine.
    pub fn reference(self) -> Digest {
        let mut totals = HashMap::<_, (u64, u64)>::new();
        for hit in self.hits().filter(|hit| hit.path != HEALTH_CHECK) {
            let start = hit.second - hit.second % WINDOW_SECONDS;
            let total = totals.entry((start, hit.status / 100, hit.path)).or_default();
            *total = (total.0 + 1, total.1 + hit.bytes);
        }
        let rows = totals.into_iter().map(|(key, sums)| (key.0, key.1, key.2, sums.0, sums.1));
        digest(rows)
    }
}

/// The fingerprint of the result's rows, in any order.
pub fn digest(rows: impl IntoIterator<Item = Total>) -> Digest {
    Digest::of(rows)
}
