//! A live page, Storm's REST API, DRPC over HTTP and Prometheus metrics, for a running topology.
//!
//! ```
//! # use eyewall::prelude::*;
//! # let mut topology = Topology::new("numbers");
//! # topology.spout("numbers", || IterSpout::new((0..10).map(|n| (n,)))).outputs(["n"]);
//! # let address = eyewall::web::Options::new("127.0.0.1:0").token("sixteen-or-more-letters");
//! let running = topology.start()?;
//! let ui = running.ui(address)?; // such as "127.0.0.1:8080"
//! println!("{}", ui.url());
//! running.wait()?;
//! # Ok::<(), eyewall::Error>(())
//! ```
//!
//! `docs/ui.md` describes what is served, and to whom.

mod actions;
mod failure;
mod guard;
mod page;
mod prometheus;
mod routes;
mod server;
mod site;
mod storm;

use std::net::{SocketAddr, TcpListener};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context as _, Result, ensure};

use crate::Handle;
use crate::connectors::address::resolve;
use crate::control::{Agent, Home, Listener, Service};
use server::Server;
use site::Site;

const LEAST_TOKEN_BYTES: usize = 16;

/// Where to listen, and whom to let in. An address as text converts into it.
#[derive(Clone)]
pub struct Options {
    address: String,
    token: Option<String>,
    hosts: Vec<String>,
    home: Option<PathBuf>,
}

impl Options {
    /// Listens at `HOST:PORT`, or on loopback at `PORT`. Port 0 is any that is free.
    pub fn new(address: impl Into<String>) -> Self {
        Self { address: address.into(), token: None, hosts: Vec::new(), home: None }
    }

    /// A token of your own, of 16 or more visible ASCII characters. No file is then read or
    /// written, so the `eyewall` commands do not see this run.
    pub fn token(self, token: impl Into<String>) -> Self {
        Self { token: Some(token.into()), ..self }
    }

    /// Also answers to this host name, such as that of a proxy.
    pub fn allow_host(mut self, name: impl Into<String>) -> Self {
        self.hosts.push(name.into());
        self
    }

    /// The folder of the token and the commands' sockets, in place of `$EYEWALL_HOME`.
    pub fn home(self, folder: impl Into<PathBuf>) -> Self {
        Self { home: Some(folder.into()), ..self }
    }

    /// Takes the port, so that a command fails before it has started anything else.
    pub(crate) fn bind(self) -> Result<Bound> {
        let (token, home) = match self.token {
            Some(token) => (token, None),
            None => {
                Home::open(self.home.as_deref()).and_then(|home| Ok((home.token()?, Some(home))))?
            }
        };
        let place = home.as_ref().map(|home| format!(" in {}/token", home.path().display()));
        ensure!(
            token.len() >= LEAST_TOKEN_BYTES && token.bytes().all(|byte| byte.is_ascii_graphic()),
            "the token{} must be {LEAST_TOKEN_BYTES} or more visible ASCII characters",
            place.unwrap_or_default()
        );
        let address = resolve(&self.address)?[0];
        let socket =
            TcpListener::bind(address).with_context(|| format!("cannot listen at {address}"))?;
        // The name that it was told to listen at is one that it answers to.
        let own_name = self.address.rsplit_once(':').map(|(host, _)| host.to_owned());
        let own_name = own_name.filter(|host| !host.is_empty());
        Ok(Bound { socket, token, hosts: self.hosts.into_iter().chain(own_name).collect(), home })
    }
}

impl<T: Into<String>> From<T> for Options {
    fn from(address: T) -> Self {
        Self::new(address)
    }
}

pub(crate) struct Bound {
    socket: TcpListener,
    token: String,
    hosts: Vec<String>,
    home: Option<Home>,
}

impl Bound {
    pub(crate) fn serve(self, service: Arc<dyn Service>) -> Result<Ui> {
        let address = self.socket.local_addr()?;
        let site = Site::new(service, address, self.token.clone(), self.hosts);
        let server = Server::start(self.socket, routes::router(Arc::new(site)))?;
        Ok(Ui { address, token: self.token, _server: server, _commands: None })
    }

    pub(crate) fn serve_run(self, run: &Handle) -> Result<Ui> {
        let agent: Arc<dyn Service> = Arc::new(Agent::start(run.clone())?);
        let listen = |home: &Home| Listener::beside_run(home.new_run_socket()?, Arc::clone(&agent));
        let commands = self.home.as_ref().map(listen).transpose()?;
        Ok(Ui { _commands: commands, ..self.serve(agent)? })
    }
}

/// Serves until it is dropped. [`Handle::ui`] starts one.
#[must_use = "dropping it stops the server"]
pub struct Ui {
    address: SocketAddr,
    token: String,
    _server: Server,
    _commands: Option<Listener>,
}

impl Ui {
    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The page's URL.
    pub fn url(&self) -> String {
        format!("http://{}/", self.address)
    }

    /// What actions need, as `Authorization: Bearer TOKEN`.
    pub fn token(&self) -> &str {
        &self.token
    }
}

impl Handle {
    /// Serves the [UI](crate::web) for this run, on threads of its own.
    ///
    /// # Errors
    /// If it cannot listen there, or has no fit token.
    pub fn ui(&self, options: impl Into<Options>) -> Result<Ui> {
        options.into().bind()?.serve_run(self)
    }
}
