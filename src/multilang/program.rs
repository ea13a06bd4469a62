use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

/// What a [`ShellSpout`](super::ShellSpout) or a [`ShellBolt`](super::ShellBolt) runs, once for
/// each task.
///
/// ```
/// use eyewall::multilang::Program;
///
/// let split = Program::new(["python3", "split.py"]).dir("resources").env("LANG", "C.UTF-8");
/// assert_eq!(split.to_string(), "`python3 split.py`");
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Program {
    pub(super) argv: Vec<OsString>,
    pub(super) dir: Option<PathBuf>,
    pub(super) env: Vec<(OsString, OsString)>,
    pub(super) timeout: Duration,
    pub(super) max_message_bytes: usize,
}

impl Program {
    /// A program and its arguments. No shell reads them.
    pub fn new(argv: impl IntoIterator<Item: Into<OsString>>) -> Self {
        Self {
            argv: argv.into_iter().map(Into::into).collect(),
            dir: None,
            env: Vec::new(),
            timeout: Duration::from_secs(30),
            max_message_bytes: 16 << 20,
        }
    }

    /// The working directory. By default it is the engine's.
    pub fn dir(mut self, dir: impl Into<PathBuf>) -> Self {
        self.dir = Some(dir.into());
        self
    }

    /// Adds a variable to the environment, which is otherwise the engine's.
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    /// How long the child may owe an answer and send no message, before it counts as hung. The
    /// default is 30 s.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// The size of the largest message, either way. The default is 16 MiB.
    pub fn max_message_bytes(mut self, bytes: usize) -> Self {
        self.max_message_bytes = bytes;
        self
    }
}

/// Prints the program and its script in backticks. Other arguments may be secret.
impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let script = self.argv.get(1).filter(|word| !word.as_encoded_bytes().contains(&b'='));
        let shown = self.argv.len().min(1 + usize::from(script.is_some()));
        let more = if shown < self.argv.len() { " …" } else { "" };
        write!(f, "`{}{more}`", self.argv[..shown].join(" ".as_ref()).display())
    }
}
