use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output as Outcome};
use std::sync::Arc;

use eyewall::prelude::*;
use eyewall::testing::Simulation;
use parking_lot::Mutex;
use tempfile::TempDir;

pub fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// A working directory, with the state folder `state`.
pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    pub fn append(&self, name: &str, more: &str) {
        let mut file = fs::File::options().append(true).open(self.path(name)).unwrap();
        std::io::Write::write_all(&mut file, more.as_bytes()).unwrap();
    }

    pub fn lines(&self, name: &str) -> Vec<String> {
        fs::read_to_string(self.path(name)).unwrap().lines().map(Into::into).collect()
    }

    pub fn sorted(&self, name: &str) -> Vec<String> {
        let mut lines = self.lines(name);
        lines.sort_unstable();
        lines
    }

    pub fn store(&self) -> Vec<u8> {
        fs::read(self.path("state/checkpoint.redb")).unwrap()
    }

    pub fn topology(&self) -> Topology {
        let mut topology = Topology::new("job");
        topology.state(self.path("state")).epoch_every(ms(10)).pinning(false);
        topology.restarts(Backoff { limit: 50, first: ms(1), longest: ms(1) });
        topology
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_eyewall"));
        command.args(arguments.split(' ')).current_dir(&self.0);
        command
    }

    #[track_caller]
    pub fn exits(&self, code: i32, arguments: &str) -> String {
        let Outcome { status, stderr, .. } = self.command(arguments).output().unwrap();
        let said = String::from_utf8(stderr).unwrap();
        assert_eq!(status.code(), Some(code), "{said}");
        said
    }
}

/// Why the topology does not start.
#[track_caller]
pub fn refusal(topology: Topology) -> String {
    Simulation::new(topology, 0).err().expect("it started").to_string()
}

#[track_caller]
pub fn assert_says(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in: {text}");
}

/// Runs for `time` and drains.
pub fn run_for(topology: Topology, time: Duration) {
    let mut test = Simulation::new(topology, 0).unwrap();
    test.advance(time);
    test.drain();
    test.finish().unwrap();
}

pub fn run_out(topology: Topology) -> eyewall::Report {
    Simulation::new(topology, 0).unwrap().finish().unwrap()
}

/// Starts `make(tasks)` over and over, and drains or kills it at any step, until it has ended.
pub fn run_disturbed(seed: u64, make: impl Fn(usize) -> Topology) {
    let mut random = fastrand::Rng::with_seed(seed);
    for _ in 0..500 {
        let mut test = Simulation::new(make(random.usize(1..5)), random.u64(..)).unwrap();
        test.advance(ms(random.u64(..60)));
        (0..random.u8(..40)).for_each(|_| _ = test.step());
        if test.is_finished() {
            test.finish().unwrap();
            return;
        }
        if random.bool() {
            test.drain();
            if random.bool() {
                test.finish().unwrap();
            } else {
                (0..random.u8(..60)).for_each(|_| _ = test.step());
            }
        }
    }
    panic!("it never ends");
}

/// Sends its tuples on, and fails or panics at about one in `odds`.
pub fn unlucky(
    seed: u64,
    odds: u32,
) -> impl FnMut(Tuple<'_>, &mut Emitter) -> Result<()> + Clone + use<> {
    let random = Arc::new(Mutex::new(fastrand::Rng::with_seed(seed)));
    move |tuple, out| {
        let draw = random.lock().u32(..odds.saturating_mul(3));
        match draw {
            0 => out.fail("bad luck"),
            1 => drop(out.hold()),
            2 => std::panic::resume_unwind(Box::new("bad luck")),
            _ => out.emit(tuple),
        }
        Ok(())
    }
}

/// Counts each `key`, and emits the counts at the end.
#[derive(Default)]
pub struct Count(Keyed<u64>);

impl Bolt for Count {
    fn declare(&self, bolt: &mut Declaration) {
        bolt.outputs(["key", "count"]);
    }

    fn state<'a>(&'a mut self, states: &mut States<'a>) {
        states.keyed("counts", ["key"], &mut self.0);
    }

    fn execute(&mut self, tuple: Tuple<'_>, _: &mut Emitter) -> Result<()> {
        *self.0.entry(tuple.get("key")?) += 1;
        Ok(())
    }

    fn finish(&mut self, _: Ending, out: &mut Emitter) -> Result<()> {
        self.0.iter().for_each(|(key, &count)| out.emit((key, count)));
        Ok(())
    }
}

/// The spout `keys`: a thousand a second, of which each of `0..keys` comes `times` times.
pub fn add_keys(topology: &mut Topology, keys: i64, times: i64) {
    let rows = move || IterSpout::new((0..keys * times).map(move |n| (n % keys,)));
    topology.spout("keys", move || RateLimit::new(rows(), 1_000.0)).outputs(["key"]);
}

pub fn add_sink(topology: &mut Topology, folder: &Folder, from: &str) {
    topology.operator("sink", Sink::file(folder.path("out")).format(Output::Lines)).from(from);
}

/// The sorted lines of [`Count`].
pub fn counted(keys: i64, times: i64) -> Vec<String> {
    let mut lines = Vec::from_iter((0..keys).map(|key| format!("{key}\t{times}")));
    lines.sort_unstable();
    lines
}
