//! A Redis command whose arguments are made from a tuple.

use anyhow::{Context as _, Result, ensure};
use redis::{Cmd, Value};

use super::link::Link;
use crate::net::courier::Own;
use crate::net::template::Template;
use crate::{Schema, Tuple};

/// They change the connection, or do not give exactly one reply at once.
const UNFIT: [&str; 24] = [
    "AUTH",
    "BLMOVE",
    "BLMPOP",
    "BLPOP",
    "BRPOP",
    "BRPOPLPUSH",
    "BZMPOP",
    "BZPOPMAX",
    "BZPOPMIN",
    "CLIENT",
    "DISCARD",
    "EXEC",
    "HELLO",
    "MONITOR",
    "MULTI",
    "PSUBSCRIBE",
    "PSYNC",
    "QUIT",
    "RESET",
    "SELECT",
    "SSUBSCRIBE",
    "SUBSCRIBE",
    "SYNC",
    "WATCH",
];

#[derive(Clone)]
pub(super) struct Command {
    words: Vec<String>,
    /// By input, and then by word.
    templates: Own<Vec<Vec<Template>>>,
    command: Cmd,
    word: Vec<u8>,
}

impl Command {
    pub(super) fn new(words: impl IntoIterator<Item: Into<String>>) -> Self {
        let words = words.into_iter().map(Into::into).collect();
        Self { words, templates: Own(None), command: Cmd::new(), word: Vec::new() }
    }

    pub(super) fn fit(&mut self, inputs: &[&Schema]) -> Result<()> {
        let name = self.words.first().context("its `command` is empty")?.to_uppercase();
        ensure!(
            !name.contains(['{', ' ']),
            "its `command` must be a list that begins with a name, as in [SET, \"user:{{id}}\", \"{{*}}\"]"
        );
        ensure!(!UNFIT.contains(&name.as_str()), "`{name}` cannot be sent in a pipeline");
        let of_input =
            |input: &&Schema| self.words.iter().map(|word| Template::new(word, input)).collect();
        self.templates = Own(Some(inputs.iter().map(of_input).collect::<Result<_>>()?));
        Ok(())
    }

    /// Asks the server whether it has the command, with so many arguments. It may decline to say.
    pub(super) fn check(&self, link: &mut Link) -> Result<()> {
        let (name, given) = (&self.words[0], self.words.len() as i64);
        let reply = link.with(|redis| {
            redis.send_packed_command(
                &redis::cmd("COMMAND").arg("INFO").arg(name).get_packed_command(),
            )?;
            redis.recv_response()
        })?;
        let Some([about]) = reply.as_sequence() else { return Ok(()) };
        ensure!(*about != Value::Nil, "Redis has no command `{name}`");
        if let Some([_, Value::Int(arity), ..]) = about.as_sequence() {
            let (least, is_exact) = (arity.abs(), *arity > 0);
            ensure!(
                given == least || given > least && !is_exact,
                "`{name}` takes {}{} argument(s), not {}",
                if is_exact { "" } else { "at least " },
                least - 1,
                given - 1
            );
        }
        Ok(())
    }

    /// Each word is an argument of its own, whatever the tuple holds.
    #[inline]
    pub(super) fn pack(
        &mut self,
        tuple: Tuple<'_>,
        input: usize,
        bytes: &mut Vec<u8>,
    ) -> Result<()> {
        self.command.clear();
        for template in &mut self.templates.get()[input] {
            self.word.clear();
            template.write(tuple, &mut self.word)?;
            self.command.arg(&self.word[..]);
        }
        self.command.write_packed_command(bytes);
        Ok(())
    }
}
