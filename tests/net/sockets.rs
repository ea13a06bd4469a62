use std::io::{BufRead, BufReader, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream, UdpSocket};

use eyewall::net::socket::{Framing, SocketSink, SocketSpout};
use eyewall::prelude::*;
use eyewall::{Outlet, Running};

use crate::servers::free_ports;
use crate::support::*;

fn address() -> String {
    format!("127.0.0.1:{}", free_ports())
}

fn receive(spout: SocketSpout) -> (Running, Outlet) {
    let mut topology = Topology::new("receive");
    topology.spout("in", move || spout.clone());
    topology.outlet("out").global("in");
    let running = topology.start().unwrap();
    let outlet = running.outlet("out").unwrap();
    (running, outlet)
}

fn next(outlet: &mut Outlet) -> Value {
    outlet.recv().unwrap().get(0).unwrap()
}

fn send(values: Vec<Value>, sink: SocketSink) {
    let mut topology = Topology::new("send");
    topology
        .spout("in", move || IterSpout::new(values.clone().into_iter().map(|value| (value,))))
        .outputs(["value"]);
    topology.operator("out", sink.value("value")).from("in");
    topology.run().unwrap();
}

#[test]
fn frames_cross_in_each_framing() {
    let frames = Vec::from_iter((0..5_000_u32).map(|n| Value::from(&n.to_be_bytes()[..])));
    for framing in [Framing::U16, Framing::U32, Framing::U16Le, Framing::U32Le, Framing::Fixed(4)] {
        let address = address();
        let (running, mut outlet) =
            receive(SocketSpout::listen(&address, framing).sequence_at(0, 4));
        send(frames.clone(), SocketSink::tcp(address, framing));
        frames.iter().for_each(|frame| assert_eq!(&next(&mut outlet), frame));
        assert_eq!(running.metrics().counter("gaps"), 0);
    }
}

#[test]
fn lines_are_whole_however_they_are_cut_and_a_long_or_broken_one_is_refused() {
    let address = address();
    let yaml = format!(
        "spouts: [{{id: in, tcp: {{listen: '{address}'}}}}]\nbolts: [{{id: out, from: in, file: {{path: out, format: lines}}}}]"
    );
    let desk = keeping_dead_letters(Desk::new().with("job.yaml", &yaml), "in");
    let mut job = Job::start(&desk, "run job.yaml");
    let mut stream = eventually("the listener", || TcpStream::connect(&address).ok());
    for part in [&b"caf\xc3"[..], b"\xa9\r", b"\n\xff\nlast"] {
        stream.write_all(part).unwrap();
        std::thread::sleep(Duration::from_millis(20));
    }
    drop(stream);
    job.until("both", || desk.read("out") == "café\nlast\n");
    let mut stream = TcpStream::connect(&address).unwrap();
    assert!((0..100).any(|_| stream.write_all(&vec![b'x'; 1 << 20]).is_err()));
    assert_says(job.drain().err, "a frame was longer than 1 MiB");
    ["not UTF-8", "1 MiB"]
        .into_iter()
        .for_each(|words| assert_says(desk.read("dead.jsonl"), words));
}

#[test]
fn both_ends_connect_again() {
    let [feed, reader] = [(); 2].map(|()| TcpListener::bind(address()).unwrap());
    let [from, to] = [&feed, &reader].map(|listener| listener.local_addr().unwrap());
    let yaml = format!(
        "spouts: [{{id: in, tcp: {{connect: '{from}'}}}}]\nbolts: [{{id: out, from: in, tcp: {{connect: '{to}', value: line}}}}]"
    );
    let desk = Desk::new().with("job.yaml", &yaml);
    let job = Job::start(&desk, "run job.yaml");
    for line in ["one", "two"] {
        writeln!(feed.accept().unwrap().0, "{line}").unwrap();
        assert_eq!(
            BufReader::new(reader.accept().unwrap().0).lines().next().unwrap().unwrap(),
            line
        );
    }
    job.drain().ok();
    assert_refused(Some(&format!("tcp: {{connect: '{}'}}", address())), None, "Connection refused");
    assert_refused(Some(&format!("tcp: {{listen: '{from}'}}")), None, "already in use");
}

#[test]
fn a_slow_topology_holds_a_tcp_sender_back() {
    let address = address();
    let (_running, _outlet) = receive(SocketSpout::listen(&address, Framing::Lines));
    let (mut stream, lines) = (TcpStream::connect(address).unwrap(), "a line\n".repeat(1 << 17));
    stream.set_write_timeout(Some(Duration::from_millis(500))).unwrap();
    assert!((0..100).any(|_| stream.write_all(lines.as_bytes()).is_err()));
}

#[test]
fn two_spouts_hear_a_multicast_group_and_count_its_gaps() {
    let (group, loopback) = (format!("239.255.71.1:{}", free_ports()), Ipv4Addr::LOCALHOST);
    let spout = SocketSpout::udp(&group, Framing::Lines).interface(loopback).sequence("n");
    let spout = spout.format(Format::csv().columns([("n", Kind::Int)])).unwrap();
    let hearers = [receive(spout.clone()), receive(spout)];
    let numbers = [1_i64, 2, 5, 6, 4, 7].map(Value::from);
    send(numbers.to_vec(), SocketSink::udp(group, Framing::Lines).interface(loopback).ttl(0));
    for (running, mut outlet) in hearers {
        numbers.iter().for_each(|number| assert_eq!(&next(&mut outlet), number));
        until("the counts", || {
            ["gaps", "out_of_order"].map(|name| running.metrics().counter(name)) == [2, 1]
        });
    }
}

#[test]
fn every_datagram_is_either_emitted_or_counted_as_dropped() {
    const COUNT: u64 = 100_000;
    let (address, socket) = (address(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let (running, mut outlet) = receive(SocketSpout::udp(&address, Framing::Datagram));
    socket.connect(address).unwrap();
    (0..COUNT).for_each(|_| _ = socket.send(&[7; 1_000]).unwrap());
    running.drain();
    let mut received = 0;
    while outlet.recv().is_some() {
        received += 1;
    }
    let dropped = running.wait().unwrap().metrics.counter("kernel_drops");
    assert!(dropped > 0 && received + dropped == COUNT, "{received} and {dropped}");
}
