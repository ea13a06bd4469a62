//! What every request's handler shares.

use std::net::SocketAddr;
use std::sync::Arc;

use serde::de::DeserializeOwned;

use super::failure::Failure;
use crate::control::{Listing, Order, Reason, Request, Service};
use crate::monitor::Picture;

pub(super) type Shared = axum::extract::State<Arc<Site>>;

pub(super) struct Site {
    service: Arc<dyn Service>,
    pub(super) address: SocketAddr,
    pub(super) token: String,
    /// The names that it answers to, besides its addresses.
    pub(super) hosts: Vec<String>,
    pub(super) machine: String,
}

impl Site {
    pub(super) fn new(
        service: Arc<dyn Service>,
        address: SocketAddr,
        token: String,
        hosts: Vec<String>,
    ) -> Self {
        let machine = rustix::system::uname().nodename().to_string_lossy().into_owned();
        Self { service, address, token, hosts, machine }
    }

    pub(super) fn is_local(&self) -> bool {
        self.address.ip().to_canonical().is_loopback()
    }

    /// The service is asked at once, and goes on if the future is dropped.
    pub(super) fn ask<T: DeserializeOwned + Send + 'static>(
        &self,
        request: Request,
    ) -> impl Future<Output = Result<T, Failure>> + use<T> {
        let service = Arc::clone(&self.service);
        let answer = tokio::task::spawn_blocking(move || service.ask(request));
        async { Ok(answer.await.map_err(|panic| Reason::Broken.because(panic))??) }
    }

    pub(super) fn order<T: DeserializeOwned + Send + 'static>(
        &self,
        topology: &str,
        order: Order,
    ) -> impl Future<Output = Result<T, Failure>> + use<T> {
        self.ask(Request::To(topology.to_owned(), order))
    }

    pub(super) async fn list(&self) -> Result<Listing, Failure> {
        self.ask(Request::List).await
    }

    pub(super) async fn look(
        &self,
        topology: &str,
        window: Option<u64>,
    ) -> Result<Picture, Failure> {
        self.order(topology, Order::Look { window }).await
    }
}
