//! What a run writes to standard error while it goes on: its log, and on a terminal its progress.

use std::fmt::{self, Write};
use std::io::IsTerminal;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use parking_lot::Mutex;
use tracing::field::Field;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::util::SubscriberInitExt;

use super::say;

/// Where the engine logs the records that were set aside unread.
const SET_ASIDE: &str = "eyewall::component::outbox";
/// Where it logs the failure of a run, which the command reports itself.
const FAILURE: &str = "eyewall::runtime::run";
const RECORDS_AT_ONCE: u32 = 10;
const THEN_ONE_EVERY: Duration = Duration::from_secs(10);

struct Log {
    progress: ProgressBar,
    has_times: bool,
    /// How many records have been shown, and when the last was.
    shown: Mutex<(u32, Instant)>,
}

/// Starts the log, unless the program has a subscriber of its own. Returns the line of progress.
pub(super) fn start(is_quiet: bool, has_times: bool) -> ProgressBar {
    let progress = if is_quiet || !std::io::stderr().is_terminal() {
        ProgressBar::hidden()
    } else {
        let style = ProgressStyle::with_template("{spinner} {wide_msg}");
        ProgressBar::new_spinner().with_style(style.expect("the template is fixed"))
    };
    let log = Log { progress: progress.clone(), has_times, shown: Mutex::new((0, Instant::now())) };
    let level = if is_quiet { LevelFilter::WARN } else { LevelFilter::INFO };
    let _ = tracing_subscriber::registry().with(level).with(log).try_init();
    progress
}

impl Log {
    fn may_show_record(&self) -> bool {
        let (count, last) = &mut *self.shown.lock();
        let may = *count < RECORDS_AT_ONCE || last.elapsed() >= THEN_ONE_EVERY;
        if may {
            (*count, *last) = (count.saturating_add(1), Instant::now());
        }
        may
    }
}

impl<S: Subscriber> Layer<S> for Log {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut line = String::from(match *event.metadata().level() {
            _ if event.metadata().target() == SET_ASIDE && !self.may_show_record() => return,
            // The connector says what matters of these, and many are no faults.
            _ if event.metadata().target().starts_with("lapin") => return,
            Level::ERROR if event.metadata().target() == FAILURE => return,
            Level::ERROR => "error: ",
            Level::WARN => "warning: ",
            _ => "",
        });
        let mut details = String::new();
        event.record(&mut |field: &Field, value: &dyn fmt::Debug| {
            let _ = match field.name() {
                "message" => write!(line, "{value:?}"),
                "topology" => Ok(()),
                name => write!(details, " {name}={value:?}"),
            };
        });
        if self.has_times {
            line.insert_str(0, &format!("{:.3} ", jiff::Timestamp::now()));
        }
        self.progress.suspend(|| say(&(line + &details)));
    }
}
