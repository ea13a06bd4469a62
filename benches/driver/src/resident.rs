//! A side whose process stays for many runs, so that its JVM stays warm.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, bail};

use crate::process::Finished;

/// A process that answers each line of its input with a result line, and ends with its input.
pub struct Resident {
    child: Child,
    results: BufReader<ChildStdout>,
}

impl Resident {
    pub fn start(command: &mut Command) -> Result<Self> {
        let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut child = child.with_context(|| format!("cannot run {:?}", command.get_program()))?;
        let results = BufReader::new(child.stdout.take().expect("it is piped"));
        Ok(Self { child, results })
    }

    pub fn run(&mut self) -> Result<Finished> {
        let start = Instant::now();
        let asked = self.child.stdin.as_mut().is_some_and(|input| writeln!(input).is_ok());
        let mut stdout = String::new();
        if !asked || self.results.read_line(&mut stdout)? == 0 {
            bail!("it ended with {} and no result", self.child.wait()?);
        }
        Ok(Finished { stdout, wall_time: start.elapsed(), cpu_time: None })
    }
}

impl Drop for Resident {
    /// Closes its input and waits, so that its shutdown does not disturb the next comparison.
    fn drop(&mut self) {
        let _ = self.child.wait();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(script: &str) -> Resident {
        Resident::start(Command::new("sh").args(["-c", script])).unwrap()
    }

    #[test]
    fn one_process_makes_every_run() {
        let mut resident = shell("while read -r _; do echo $((runs += 1)); done");
        assert_eq!(resident.run().unwrap().stdout, "1\n");
        assert_eq!(resident.run().unwrap().stdout, "2\n");
    }

    #[test]
    fn an_early_end_is_an_error_with_its_status() {
        let error = shell("exit 3").run().err().unwrap();
        assert_eq!(error.to_string(), "it ended with exit status: 3 and no result");
    }
}
