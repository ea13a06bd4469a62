use std::fs;
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Once;
use std::time::Instant;

use eyewall::prelude::*;
use eyewall::web::{Options, Ui};
use eyewall::{Handle, Running};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value as Json;
use tempfile::TempDir;

pub const EYEWALL: &str = env!("CARGO_BIN_EXE_eyewall");
pub const TOKEN: &str = "a-token-for-the-tests";
pub const PATIENCE: Duration = Duration::from_secs(60);

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// `cargo test` builds the examples, unless it is given only some targets.
pub fn example(name: &str) -> String {
    Path::new(EYEWALL).with_file_name("examples").join(name).display().to_string()
}

#[track_caller]
pub fn eventually<T>(what: &str, mut find: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = find() {
            return found;
        }
        assert!(began.elapsed() < PATIENCE, "waited in vain for {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[track_caller]
pub fn until(what: &str, mut holds: impl FnMut() -> bool) {
    eventually(what, || holds().then_some(()));
}

#[track_caller]
pub fn assert_says(text: impl ToString, words: &str) {
    assert!(text.to_string().contains(words), "`{words}` is not in: {}", text.to_string());
}

/// Emits 0, 1, 2 and so on from the spout `numbers`.
pub fn counting(name: &str, per_second: f64) -> Topology {
    let mut topology = Topology::new(name);
    let numbers = move || RateLimit::new(IterSpout::new((0_i64..).map(|n| (n,))), per_second);
    topology.spout("numbers", numbers).outputs(["n"]);
    topology
}

pub fn serve(run: &Handle) -> Ui {
    run.ui(Options::new("0").token(TOKEN)).unwrap()
}

pub fn served(topology: Topology) -> (Running, Ui, Client) {
    let running = topology.start().unwrap();
    let ui = serve(&running);
    let client = Client { url: ui.url(), token: None };
    (running, ui, client)
}

#[derive(Clone)]
pub struct Client {
    pub url: String,
    pub token: Option<String>,
}

#[derive(Debug)]
pub struct Response {
    pub status: u16,
    pub text: String,
}

impl Response {
    #[track_caller]
    pub fn json(&self) -> Json {
        assert_eq!(self.status, 200, "{}", self.text);
        serde_json::from_str(&self.text).unwrap()
    }

    #[track_caller]
    pub fn assert(&self, status: u16, words: &str) {
        let error: Json = serde_json::from_str(&self.text).unwrap_or_else(|_| panic!("{self:?}"));
        assert!(self.status == status && error["error"].is_string(), "{self:?}");
        assert_says(error["errorMessage"].as_str().unwrap(), words);
    }
}

impl Client {
    pub fn with_token(&self) -> Self {
        Self { token: Some(TOKEN.to_owned()), ..self.clone() }
    }

    pub fn send(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &str) -> Response {
        let mut request =
            ureq::http::Request::builder().method(method).uri(format!("{}{path}", self.url));
        for (name, value) in headers {
            request = request.header(*name, *value);
        }
        if let Some(token) = &self.token {
            request = request.header("Authorization", format!("Bearer {token}"));
        }
        let agent = ureq::Agent::config_builder()
            .proxy(None)
            .http_status_as_error(false)
            .build()
            .new_agent();
        let mut response = match method {
            "GET" => agent.run(request.body(()).unwrap()),
            _ => agent.run(request.body(body).unwrap()),
        }
        .unwrap();
        Response {
            status: response.status().as_u16(),
            text: response.body_mut().read_to_string().unwrap(),
        }
    }

    pub fn get(&self, path: &str) -> Response {
        self.send("GET", path, &[], "")
    }

    pub fn post(&self, path: &str, body: &str) -> Response {
        self.send("POST", path, &[], body)
    }

    #[track_caller]
    pub fn api(&self, path: &str) -> Json {
        self.get(&format!("api/v1/{path}")).json()
    }

    pub fn bottleneck(&self) -> Json {
        self.api("topology/summary")["topologies"][0]["bottleneck"].clone()
    }
}

/// What the server sends for these bytes, until it closes the connection.
pub fn exchange(address: SocketAddr, request: &str) -> String {
    let (mut stream, mut response) = (TcpStream::connect(address).unwrap(), Vec::new());
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    drop(stream.write_all(request.as_bytes()));
    // A refusal may reset the connection.
    if let Err(error) = stream.read_to_end(&mut response) {
        assert_eq!(error.kind(), std::io::ErrorKind::ConnectionReset);
    }
    String::from_utf8_lossy(&response).into_owned()
}

pub fn browse(scenario: &str, url: &str, token: &str) {
    static SET_UP: Once = Once::new();
    SET_UP.call_once(|| {
        assert!(Command::new(repository("tests/operate/setup")).status().unwrap().success())
    });
    let script = repository("tests/operate/browser.mjs");
    let output = Command::new("node").arg(script).args([scenario, url, token]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

pub fn signal(pid: u64, signal: Signal) {
    kill_process(Pid::from_raw(pid as i32).unwrap(), signal).unwrap();
}

pub fn is_alive(pid: u64) -> bool {
    fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

/// A working directory with an Eyewall home of its own.
pub struct Desk(TempDir);

#[derive(Debug)]
pub struct Outcome {
    pub code: i32,
    pub out: String,
    pub err: String,
}

/// A process that serves a UI. Dropping it ends it.
pub struct Server {
    pub child: Child,
    pub client: Client,
}

impl Desk {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn with(self, name: &str, text: &str) -> Self {
        fs::write(self.path(name), text).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    /// Its path is longer than a socket's address.
    pub fn home(&self) -> PathBuf {
        self.path(&"home".repeat(30))
    }

    pub fn command(&self, program: &str, line: &str) -> Command {
        let mut command = Command::new(program);
        command.args(line.split(' ')).current_dir(&self.0).env("EYEWALL_HOME", self.home());
        command.env("PYTHONDONTWRITEBYTECODE", "1").stdin(Stdio::null());
        command
    }

    pub fn eyewall(&self, line: &str) -> Outcome {
        finish(&mut self.command(EYEWALL, line))
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Json {
        serde_json::from_str(&self.eyewall(&format!("{line} --json")).ok()).unwrap()
    }

    pub fn listed(&self, name: &str) -> Json {
        let all = self.json("list");
        all.as_array().unwrap().iter().find(|one| one["name"] == name).cloned().unwrap_or_default()
    }

    #[track_caller]
    pub fn await_status(&self, name: &str, status: &str) -> Json {
        eventually(status, || Some(self.listed(name)).filter(|listed| listed["status"] == status))
    }

    pub fn start(&self, program: &str, line: &str) -> Server {
        let log = tempfile::NamedTempFile::new().unwrap();
        let mut command = self.command(program, line);
        let child = command.stdout(Stdio::null()).stderr(log.reopen().unwrap()).spawn().unwrap();
        let mut server = Server { child, client: Client { url: String::new(), token: None } };
        server.client.url = eventually("the UI", || {
            let text = fs::read_to_string(&log).unwrap();
            assert!(server.child.try_wait().unwrap().is_none(), "{text}");
            Some(text.split_once("the UI is at ")?.1.split_once('\n')?.0.to_owned())
        });
        server.client.token = Some(self.eyewall("token").ok().trim().to_owned());
        server
    }

    pub fn supervisor(&self) -> Server {
        self.start(EYEWALL, "serve --ui 0")
    }
}

pub fn finish(command: &mut Command) -> Outcome {
    let output = command.output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    Outcome { code: output.status.code().unwrap(), out, err }
}

impl Outcome {
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, 0, "{}", self.err);
        self.out
    }

    #[track_caller]
    pub fn assert(&self, code: i32, words: &str) {
        assert!(self.code == code && self.err.contains(words), "{self:#?}");
    }
}

impl Server {
    pub fn browse(&self, scenario: &str) {
        browse(scenario, &self.client.url, self.client.token.as_ref().unwrap());
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if self.child.try_wait().unwrap().is_none() {
            signal(self.child.id().into(), Signal::TERM);
            self.child.wait().unwrap();
        }
    }
}
