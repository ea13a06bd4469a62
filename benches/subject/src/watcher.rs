//! Serves a run's UI, and asks it what an open page asks: its state, now and once a second.

use std::io::Write;
use std::net::{SocketAddr, TcpStream};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::JoinHandle;

use eyewall::Handle;
use eyewall::prelude::*;
use eyewall::web::{Options, Ui};

const TOKEN: &str = "a-token-for-the-benchmark";

pub struct Watcher {
    stop: Sender<()>,
    thread: Option<JoinHandle<Result<()>>>,
    _ui: Ui,
}

fn look(address: SocketAddr) -> Result<()> {
    let mut stream = TcpStream::connect(address)?;
    let head = format!("Host: localhost\r\nAuthorization: Bearer {TOKEN}\r\nConnection: close");
    stream.write_all(format!("GET /page/state HTTP/1.1\r\n{head}\r\n\r\n").as_bytes())?;
    let answer = std::io::read_to_string(stream)?;
    ensure!(answer.starts_with("HTTP/1.1 200") && answer.contains("\"split\""), "{answer}");
    Ok(())
}

impl Watcher {
    pub fn start(run: &Handle) -> Result<Self> {
        let ui = run.ui(Options::new("0").token(TOKEN))?;
        let (address, (stop, stopped)) = (ui.address(), mpsc::channel());
        let thread = std::thread::spawn(move || {
            look(address)?;
            while stopped.recv_timeout(Duration::from_secs(1)) == Err(RecvTimeoutError::Timeout) {
                look(address)?;
            }
            Ok(())
        });
        Ok(Self { stop, thread: Some(thread), _ui: ui })
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        let _ = self.stop.send(());
        let looked = self.thread.take().map(|thread| thread.join().expect("it does not panic"));
        looked.transpose().expect("the UI answers");
    }
}
