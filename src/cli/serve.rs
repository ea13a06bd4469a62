//! `eyewall serve`.

use std::io::IsTerminal;
use std::sync::Arc;

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::{Exit, Stop, log};
use crate::control::{Home, Listener};
use crate::supervisor::Supervisor;
use crate::web::{self, Bound, Ui};

#[derive(clap::Args)]
#[command(after_help = "It keeps its files in $EYEWALL_HOME, or else in ~/.local/state/eyewall.")]
pub(super) struct Options {
    /// Serve the UI, the REST API and Prometheus metrics at this PORT on loopback, or HOST:PORT
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8080")]
    ui: String,
    /// Let the UI answer to this host name too, such as a proxy's
    #[arg(long, value_name = "NAME")]
    allow_host: Vec<String>,
}

pub(super) fn bind(address: &str, hosts: &[String]) -> Result<Bound, Stop> {
    Ok(hosts.iter().fold(web::Options::new(address), web::Options::allow_host).bind()?)
}

/// A log may be read by others, so only a terminal gets the link that holds the token.
pub(super) fn announce(ui: &Ui) {
    match std::io::stderr().is_terminal() {
        true => tracing::info!("the UI is at {}#token={}", ui.url(), ui.token()),
        false => tracing::info!("the UI is at {}", ui.url()),
    }
    if !ui.address().ip().is_loopback() {
        tracing::warn!("the UI speaks plain HTTP, so its token crosses the network unencrypted");
    }
}

pub(super) fn serve(options: &Options) -> Result<Exit, Stop> {
    log::start(false, true).finish_and_clear();
    let home = Home::open(None)?;
    let supervisor = Arc::new(Supervisor::open(&home)?);
    let port = bind(&options.ui, &options.allow_host)?;
    let mut signals = Signals::new([SIGINT, SIGTERM]).map_err(anyhow::Error::from)?;
    supervisor.resume()?;
    let _commands = Listener::start(home.supervisor_socket(), Arc::clone(&supervisor) as _)?;
    let ui = port.serve(Arc::clone(&supervisor) as _)?;
    announce(&ui);

    signals.forever().next();
    tracing::info!("draining every topology; a second signal stops them at once");
    supervisor.shut_down(|| signals.pending().next().is_some());
    Ok(Exit::Handled)
}
