//! A connection to Redis, and what its errors mean.

use std::time::Duration;

use anyhow::{Error, Result};
use redis::{Client, Connection, RedisError, ServerError};

use crate::Emitter;
use crate::net::courier::Own;
use crate::net::outage::{Fatal, TIME_TO_CONNECT, naming};

/// Less than the default message timeout, so that a server that hangs causes no replays.
const TIME_TO_ANSWER: Duration = Duration::from_secs(20);
const REPLIES_TO_A_RESET: usize = 64;

#[derive(Clone)]
pub(super) struct Link {
    url: String,
    connection: Own<Connection>,
}

/// What an error in place of a reply says of its command.
pub(super) enum Objection {
    /// It can never succeed, as on a key of another type.
    Refused(String),
    /// It may later, as when the server is loading or full.
    Deferred(String),
}

impl Link {
    pub(super) fn new(url: impl Into<String>) -> Self {
        Self { url: url.into(), connection: Own(None) }
    }

    pub(super) fn named(&self, cause: impl std::fmt::Display) -> Error {
        naming(&self.url, cause)
    }

    /// Its own text for a code such as `NOAUTH` would be masked as a setting.
    fn failed(&self, error: &RedisError) -> Error {
        match error.code().zip(error.detail()) {
            Some((code, detail)) => self.named(format_args!("{code} {detail}")),
            None => self.named(error),
        }
    }

    pub(super) fn is_connected(&self) -> bool {
        self.connection.0.is_some()
    }

    pub(super) fn connect(&mut self) -> Result<()> {
        // The text of a URL that is wrong may hold a password anywhere.
        let client = Client::open(self.url.as_str()).ok();
        let client = client.ok_or_else(|| {
            Error::msg(
                "its URL is not like redis://HOST:PORT/DB, or its password is not percent-encoded",
            )
        })?;
        let open = || {
            let connection = client.get_connection_with_timeout(TIME_TO_CONNECT)?;
            connection.set_read_timeout(Some(TIME_TO_ANSWER))?;
            connection.set_write_timeout(Some(TIME_TO_ANSWER))?;
            Ok(connection)
        };
        self.connection = Own(Some(open().map_err(|error| self.failed(&error))?));
        // A server that wants a password says so only when it is asked something.
        match self.with(|redis| redis::cmd("PING").exec(redis)) {
            Err(error) if error.to_string().contains("NOPERM") => {
                self.connection = Own(Some(open().map_err(|error| self.failed(&error))?));
                Ok(())
            }
            pinged => pinged,
        }
    }

    /// After an error there is no connection, since its replies may be out of step.
    pub(super) fn with<T>(
        &mut self,
        ask: impl FnOnce(&mut Connection) -> Result<T, RedisError>,
    ) -> Result<T> {
        let answer = self.connection.0.as_mut().map(ask);
        let answer = answer.ok_or_else(|| self.named("it is not connected"))?;
        answer.map_err(|error| {
            self.connection = Own(None);
            self.failed(&error)
        })
    }

    /// The reply to the command at place `at` of a pipeline, whose tuples must not time out meanwhile.
    #[inline]
    pub(super) fn reply(&mut self, at: usize, out: &mut Emitter) -> Result<redis::Value> {
        if at.is_multiple_of(REPLIES_TO_A_RESET) {
            out.reset_timeout();
        }
        self.with(Connection::recv_response)
    }

    /// Why a command can never succeed. Any other objection is an error, and ends the connection
    /// with the replies that are still to come.
    pub(super) fn refusal(&mut self, error: &ServerError) -> Result<String> {
        let trouble = match self.judge(error) {
            Ok(Objection::Refused(cause)) => return Ok(cause),
            Ok(Objection::Deferred(reason)) => Error::msg(reason),
            Err(error) => error,
        };
        self.connection = Own(None);
        Err(trouble)
    }

    /// # Errors
    /// If no command can succeed, or none on this connection.
    pub(super) fn judge(&mut self, error: &ServerError) -> Result<Objection> {
        let text = format!("{} {}", error.code(), error.details().unwrap_or_default());
        match error.code() {
            "LOADING" | "BUSY" | "OOM" | "MISCONF" | "NOREPLICAS" | "MASTERDOWN" | "TRYAGAIN" => {
                Ok(Objection::Deferred(self.named(text).to_string()))
            }
            // The name may lead to the new primary now.
            "READONLY" => Err(self.named(text)),
            "NOAUTH" | "NOPERM" | "MOVED" | "ASK" | "CLUSTERDOWN" => {
                Err(Fatal(self.named(text).to_string()).into())
            }
            _ => Ok(Objection::Refused(format!("Redis refused it: {text}"))),
        }
    }
}
