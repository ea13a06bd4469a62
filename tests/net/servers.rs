//! Real servers on loopback, for the tests and the benchmarks.

use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Once;
use std::sync::atomic::{AtomicU16, Ordering};
use std::time::{Duration, Instant};

const TIME_TO_START: Duration = Duration::from_secs(120);

/// It ends with this process, however that ends.
pub struct Server {
    kind: &'static str,
    pub port: u16,
    pub folder: PathBuf,
    child: Option<Child>,
}

fn script(name: &str) -> PathBuf {
    let mut places = Path::new(env!("CARGO_MANIFEST_DIR"))
        .ancestors()
        .map(|root| root.join("tests/net").join(name));
    places.find(|path| path.exists()).unwrap()
}

/// The first of three. They are below the ephemeral ones, which a client could take during a restart.
pub fn free_ports() -> u16 {
    static TAKEN: AtomicU16 = AtomicU16::new(0);
    loop {
        let first =
            20_000 + (std::process::id() % 50) as u16 * 200 + TAKEN.fetch_add(3, Ordering::Relaxed);
        if (first..first + 3).all(|port| TcpListener::bind(("127.0.0.1", port)).is_ok()) {
            return first;
        }
    }
}

impl Server {
    /// `kind` is `kafka`, `rabbitmq` or `redis`.
    pub fn start(kind: &'static str) -> Self {
        static SET_UP: Once = Once::new();
        SET_UP.call_once(|| assert!(Command::new(script("setup")).status().unwrap().success()));
        let port = free_ports();
        let folder =
            std::env::temp_dir().join(format!("eyewall-{kind}-{}-{port}", std::process::id()));
        let mut server = Self { kind, port, folder, child: None };
        server.restart();
        server
    }

    pub fn address(&self) -> String {
        match self.kind {
            "rabbitmq" => format!("amqp://eyewall:hunter2@127.0.0.1:{}", self.port),
            "redis" => format!("redis://:hunter2@127.0.0.1:{}", self.port),
            _ => format!("127.0.0.1:{}", self.port),
        }
    }

    /// With SIGKILL.
    pub fn kill(&mut self) {
        if let Some(mut child) = self.child.take() {
            // Waiting closes its standard input.
            child.wait().unwrap();
            // Its processes take a moment to die.
            while (self.port..self.port + 3)
                .any(|port| TcpStream::connect(("127.0.0.1", port)).is_ok())
            {
                std::thread::sleep(Duration::from_millis(10));
            }
        }
    }

    pub fn restart(&mut self) {
        self.kill();
        std::fs::create_dir_all(&self.folder).unwrap();
        let (path, began) = (self.folder.join("output"), Instant::now());
        let log = std::fs::File::create(&path).unwrap();
        let mut command = Command::new(script("server"));
        command.arg(self.kind).arg(&self.folder).arg(self.port.to_string());
        self.child = Some(
            command
                .stdin(Stdio::piped())
                .stdout(log.try_clone().unwrap())
                .stderr(log)
                .spawn()
                .unwrap(),
        );
        while TcpStream::connect(("127.0.0.1", self.port)).is_err() {
            let output = std::fs::read_to_string(&path).unwrap();
            let is_alive = self.child.as_mut().unwrap().try_wait().unwrap().is_none();
            assert!(
                is_alive && began.elapsed() < TIME_TO_START,
                "{} has not started: {output}",
                self.kind
            );
            std::thread::sleep(Duration::from_millis(50));
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
        drop(std::fs::remove_dir_all(&self.folder));
    }
}
