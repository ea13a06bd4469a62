//! Accepts connections, within limits, on one thread that gives way to the topology's.

use std::net::{IpAddr, TcpListener};
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::{Context as _, Result};
use axum::Router;
use hyper::Request;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpStream;
use tokio::sync::{Semaphore, watch};
use tokio::time::{sleep, timeout};

const MOST_CONNECTIONS: u32 = 256;
const MOST_HEAD_BYTES: usize = 32 << 10;
/// For a request's head, and again for its body.
pub(super) const TIME_TO_ASK: Duration = Duration::from_secs(10);
/// A connection takes no new request after the first, and is cut at the sum of the two.
const LIFETIME: Duration = Duration::from_secs(60);
const LAST_ANSWER: Duration = Duration::from_secs(90);
const TIME_TO_STOP: Duration = Duration::from_secs(1);

/// The address that a connection came to.
#[derive(Clone, Copy)]
pub(super) struct Reached(pub(super) IpAddr);

pub(super) struct Server {
    stop: watch::Sender<bool>,
    thread: Option<JoinHandle<()>>,
}

impl Server {
    pub(super) fn start(socket: TcpListener, router: Router) -> Result<Self> {
        socket.set_nonblocking(true)?;
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .thread_name("eyewall-web")
            .build()?;
        let socket = {
            let _inside = runtime.enter();
            tokio::net::TcpListener::from_std(socket)?
        };
        let (stop, stopped) = watch::channel(false);
        let serve = move || {
            crate::control::give_way();
            runtime.block_on(accept(socket, router, stopped));
            runtime.shutdown_background();
        };
        let thread = std::thread::Builder::new().name("eyewall-web".to_owned());
        Ok(Self { stop, thread: Some(thread.spawn(serve).context("cannot start a thread")?) })
    }
}

async fn accept(socket: tokio::net::TcpListener, router: Router, stopped: watch::Receiver<bool>) {
    let places = Arc::new(Semaphore::new(MOST_CONNECTIONS as usize));
    let admit = async {
        while let Ok(place) = Arc::clone(&places).acquire_owned().await {
            let Ok((stream, _)) = socket.accept().await else {
                // Out of descriptors, most likely, which passes.
                sleep(Duration::from_millis(100)).await;
                continue;
            };
            let conversation = converse(stream, router.clone(), stopped.clone());
            tokio::spawn(async move {
                conversation.await;
                drop(place);
            });
        }
    };
    let mut told = stopped.clone();
    tokio::select! {
        () = admit => {}
        _ = told.wait_for(|&is_stopped| is_stopped) => {}
    }
    drop(timeout(TIME_TO_STOP, places.acquire_many(MOST_CONNECTIONS)).await);
}

async fn converse(stream: TcpStream, router: Router, mut stopped: watch::Receiver<bool>) {
    let Ok(reached) = stream.local_addr() else { return };
    let _ = stream.set_nodelay(true);
    let routes = TowerToHyperService::new(router);
    let service = service_fn(move |mut request: Request<Incoming>| {
        request.extensions_mut().insert(Reached(reached.ip()));
        routes.call(request)
    });
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(TIME_TO_ASK)
        .max_header_size(MOST_HEAD_BYTES)
        .serve_connection(TokioIo::new(stream), service);
    let mut connection = std::pin::pin!(connection);
    tokio::select! {
        _ = connection.as_mut() => return,
        _ = timeout(LIFETIME, stopped.wait_for(|&is_stopped| is_stopped)) => {}
    }
    connection.as_mut().graceful_shutdown();
    drop(timeout(LAST_ANSWER, connection).await);
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stop.send_replace(true);
        drop(self.thread.take().map(JoinHandle::join));
    }
}
