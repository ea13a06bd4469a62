//! `eyewall doctor`, on made-up machines and on this one.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

const CPU: &str = "sys/devices/system/cpu";
const CLOCK: &str = "sys/devices/system/clocksource/clocksource0";
const HUGE: &str = "sys/kernel/mm/transparent_hugepage";
const V2: &str = "30 20 0:26 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw\n";

fn limits(locked: &str, priority: u8) -> String {
    format!(
        "Max locked memory  {locked}  {locked}  bytes\nMax realtime priority  {priority}  {priority}\n"
    )
}

fn with_all(folder: Folder, files: &[(&str, &str)]) -> Folder {
    files.iter().fold(folder, |folder, (name, content)| folder.with(name, content))
}

/// Four cores of two threads each, of which the last two cores are isolated. All is as it should be.
fn tuned() -> Folder {
    let with_core = |folder: Folder, core: usize| {
        let files = [
            ("topology/thread_siblings_list", &*format!("{},{}\n", core % 4, core % 4 + 4)),
            ("cpufreq/scaling_governor", "performance\n"),
            ("cpuidle/state0/name", "C1\n"),
            ("cpuidle/state0/latency", "2\n"),
            ("cpuidle/state1/name", "C6\n"),
            ("cpuidle/state1/latency", "170\n"),
            ("cpuidle/state1/disable", "1\n"),
        ];
        files.iter().fold(folder, |folder, (name, text)| {
            folder.with(&format!("{CPU}/cpu{core}/{name}"), text)
        })
    };
    let table = "CPU0 CPU1 CPU2 CPU3 CPU4 CPU5 CPU6 CPU7\n 24: 9000 0 0 0 0 0 0 0 PCI-MSI 1-edge eth0-rx\n \
                 25: 0 0 0 0 0 0 0 0 PCI-MSI 2-edge unused\nLOC: 1 1 1 1 1 1 1 1 Local timer interrupts\n";
    with_all(
        (0..8).fold(Folder::new(), with_core),
        &[
            (&format!("{CPU}/online"), "0-7\n"),
            (&format!("{CPU}/isolated"), "2-3,6-7\n"),
            (&format!("{CPU}/nohz_full"), "2-3,6-7\n"),
            (&format!("{CLOCK}/current_clocksource"), "tsc\n"),
            (&format!("{CLOCK}/available_clocksource"), "tsc hpet \n"),
            (&format!("{HUGE}/enabled"), "always [madvise] never\n"),
            (&format!("{HUGE}/defrag"), "always [defer] madvise never\n"),
            ("sys/devices/system/node/node0/cpulist", "0-7\n"),
            ("sys/fs/cgroup/pod/job/cpu.max", "max 100000\n"),
            ("proc/cpuinfo", "model name\t: Made-up\nflags\t\t: fpu tsc\n"),
            ("proc/stat", "cpu  900 0 100 5000 0 0 0 0 0 0\ncpu0 1 1 1 1 1 1 1 1 0 0\n"),
            ("proc/meminfo", "MemTotal: 16777216 kB\nSwapTotal: 0 kB\nSwapFree: 0 kB\n"),
            ("proc/interrupts", table),
            ("proc/irq/24/smp_affinity_list", "0\n"),
            ("proc/self/status", "CapEff:\t0000000000000000\nCpus_allowed_list:\t0-7\n"),
            ("proc/self/limits", &limits("unlimited", 99)),
            ("proc/self/cgroup", "0::/pod/job\n"),
            ("proc/self/mountinfo", V2),
        ],
    )
}

fn untuned() -> Folder {
    with_all(
        tuned(),
        &[
            (&format!("{CPU}/isolated"), "\n"),
            (&format!("{CPU}/nohz_full"), "(null)\n"),
            (&format!("{CPU}/cpu3/cpufreq/scaling_governor"), "powersave\n"),
            (&format!("{CPU}/cpu2/cpuidle/state1/disable"), "0\n"),
            (&format!("{CLOCK}/current_clocksource"), "hpet\n"),
            (&format!("{HUGE}/defrag"), "[always] defer madvise never\n"),
            ("sys/devices/system/node/node0/cpulist", "0-1,4-5\n"),
            ("sys/devices/system/node/node1/cpulist", "2-3,6-7\n"),
            ("proc/sys/kernel/numa_balancing", "1\n"),
            ("proc/cpuinfo", "flags\t\t: fpu hypervisor\n"),
            ("proc/stat", "cpu  800 0 100 5000 0 0 0 100 0 0\n"),
            ("proc/meminfo", "MemTotal: 16777216 kB\nSwapTotal: 4096 kB\nSwapFree: 1024 kB\n"),
            ("proc/irq/24/smp_affinity_list", "0-7\n"),
            ("proc/812/comm", "irqbalance\n"),
            ("proc/self/limits", &limits("8388608", 0)),
        ],
    )
}

fn diagnose(machine: &Folder, options: &[&str]) -> Value {
    let outcome = machine.eyewall(&[&["doctor", "--json", "--root", "."], options].concat());
    json_lines(outcome.lines()[0]).remove(0)
}

fn column<'d>(diagnosis: &'d Value, list: &str, key: &str) -> Vec<&'d str> {
    diagnosis[list].as_array().unwrap().iter().map(|entry| entry[key].as_str().unwrap()).collect()
}

fn ids(diagnosis: &Value) -> Vec<&str> {
    column(diagnosis, "findings", "id")
}

#[track_caller]
fn assert_says(machine: &Folder, parts: &[&str]) {
    let text = machine.eyewall(&["doctor", "--root", "."]).lines().join("\n");
    parts.iter().for_each(|part| assert!(text.contains(part), "{part:?} is missing from:\n{text}"));
}

#[test]
fn a_tuned_machine_has_nothing_to_change() {
    let diagnosis = diagnose(&tuned(), &[]);
    assert_eq!((&diagnosis["findings"], &diagnosis["unknown"]), (&json!([]), &json!([])));
    assert_eq!((&diagnosis["cores"], &diagnosis["measured"]), (&json!([2, 3]), &Value::Null));
    assert_says(&tuned(), &["Nothing to change for low latency on core(s) 2-3"]);
}

#[test]
fn an_untuned_machine_gets_each_cure_with_the_most_important_first() {
    let machine = untuned();
    let expected = "clock_source hypervisor governor isolation idle_states interrupts irqbalance swap \
                    numa_balancing huge_page_defrag numa siblings memlock rtprio";
    assert_eq!(ids(&diagnose(&machine, &[])).join(" "), expected);
    assert_says(
        &machine,
        &[
            &format!("echo tsc | sudo tee /{CLOCK}/current_clocksource"),
            "10% of the cores' working time",
            "sudo cpupower -c 3 frequency-set -g performance",
            "isolcpus=managed_irq,domain,2-3,6-7 nohz_full=2-3,6-7 irqaffinity=0-1,4-5",
            "config: {cores: [2, 3]}",
            "sudo cpupower -c 2 idle-set",
            "for n in 24; do echo 0-1,4-5 |",
            "config: {numa_node: 1}",
            "RLIMIT_MEMLOCK is 8 MiB",
        ],
    );
}

#[test]
fn the_advice_is_for_the_cores_that_are_named() {
    let machine = untuned();
    assert!(!ids(&diagnose(&machine, &["--cores", "1"])).contains(&"governor"));
    assert!(
        diagnose(&machine, &["--cores", "1-2"]).to_string().contains("cross between 2 NUMA nodes")
    );
    let half_done = tuned()
        .with(&format!("{CPU}/nohz_full"), "")
        .with("proc/self/status", "Cpus_allowed_list: 0-1,4-5");
    assert_eq!(ids(&diagnose(&half_done, &[])), ["unnamed_isolation", "ticks"]);
}

#[test]
fn the_tightest_limits_of_cgroup_v2_are_found_above_the_process() {
    let machine = with_all(
        tuned(),
        &[
            ("sys/fs/cgroup/pod/job/cpu.max", "400000 100000\n"),
            ("sys/fs/cgroup/pod/cpu.max", "150000 100000\n"),
            ("sys/fs/cgroup/pod/cpu.stat", "nr_periods 200\nnr_throttled 50\n"),
            ("sys/fs/cgroup/pod/cpuset.cpus.effective", "0-7\n"),
            ("sys/fs/cgroup/pod/job/memory.max", "max\n"),
            ("sys/fs/cgroup/pod/memory.max", "1073741824\n"),
            ("sys/fs/cgroup/pod/memory.stat", "anon_thp 0\nanon 1000000000\n"),
        ],
    );
    let diagnosis = diagnose(&machine, &[]);
    assert_eq!(ids(&diagnosis), ["cpu_quota", "memory_limit"]);
    assert_eq!(diagnosis["machine"]["cgroup"]["quota"]["cores"], 1.5);
    assert_says(
        &machine,
        &["25% of periods", "echo max | sudo tee /sys/fs/cgroup/pod/cpu.max", "--memory 2048M"],
    );
}

#[test]
fn cgroup_v1_is_read_where_a_container_sees_only_its_own_part() {
    let mount = |name| {
        format!("31 20 0:27 /docker/c0 /sys/fs/cgroup/{name} ro - cgroup cgroup rw,{name}\n")
    };
    let machine = with_all(
        tuned(),
        &[
            (
                "proc/self/cgroup",
                "4:memory:/docker/c0\n3:cpuset:/docker/c0\n2:cpu,cpuacct:/docker/c0\n0::/\n",
            ),
            (
                "proc/self/mountinfo",
                &(["cpuset", "cpu,cpuacct", "memory"].map(mount).concat() + V2),
            ),
            ("proc/self/status", "Cpus_allowed_list:\t0-2\n"),
            ("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "50000\n"),
            ("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n"),
            ("sys/fs/cgroup/cpuset/cpuset.effective_cpus", "0-2\n"),
            ("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n"),
        ],
    );
    let diagnosis = diagnose(&machine, &[]);
    let cgroup = &diagnosis["machine"]["cgroup"];
    assert_eq!((&cgroup["version"], &cgroup["quota"]["cores"]), (&json!(1), &json!(0.5)));
    assert_eq!((&cgroup["cpuset"], &cgroup["memory"]), (&json!([0, 1, 2]), &Value::Null));
    assert_eq!((&diagnosis["cores"], ids(&diagnosis)), (&json!([2]), vec!["cpu_quota"]));
}

#[test]
fn capabilities_lift_the_limits_except_in_a_user_namespace() {
    let root = tuned()
        .with("proc/self/limits", limits("65536", 0))
        .with("proc/self/status", "CapEff: 804000");
    assert_eq!(ids(&diagnose(&root, &[])), [""; 0]);
    let rootless = root.with("proc/self/uid_map", "0 1000 1\n");
    assert_eq!(ids(&diagnose(&rootless, &[])), ["memlock", "rtprio"]);
}

#[test]
fn what_cannot_be_read_is_named_and_gets_no_advice() {
    let machine =
        tuned().with("proc/meminfo", b"\xff").with("proc/cpuinfo", "model name: \x1b[2J\nflags: x");
    fs::remove_dir_all(machine.path(&format!("{CPU}/cpu2/cpufreq"))).unwrap();
    assert_eq!(
        column(&diagnose(&machine, &[]), "unknown", "what"),
        ["frequency", "memory and swap"]
    );
    assert_says(
        &machine,
        &[
            "scaling_governor does not exist",
            "not in a known form",
            "\\u{1b}[2J",
            "as far as is known",
        ],
    );

    let bare = diagnose(&Folder::new().with("proc/version", ""), &[]);
    assert!(
        ids(&bare).is_empty() && column(&bare, "unknown", "what").contains(&"container limits")
    );
}

#[test]
fn this_machine_is_measured() {
    let outcome = Folder::new().eyewall(&["doctor", "--json", "--duration", "300ms"]);
    let diagnosis = json_lines(outcome.lines()[0]).remove(0);
    let jitter = diagnosis["measured"]["jitter"].as_array().unwrap();
    for core in diagnosis["machine"]["allowed"].as_array().unwrap() {
        let own = jitter.iter().find(|of| of["core"] == *core).unwrap();
        assert!(own["longest_ns"].as_u64() > Some(0) && own["lost_share"].as_f64() <= Some(1.0));
    }
    let has_pairs = diagnosis["measured"]["core_to_core"] != json!([]);
    assert!(has_pairs || column(&diagnosis, "unknown", "what").contains(&"core-to-core latency"));
}

#[test]
fn a_bad_call_is_refused() {
    let machine = tuned();
    machine
        .eyewall(&["doctor", "--root", ".", "--cores", "6-9"])
        .assert(2, "no core 8; the machine has 0-7");
    machine.eyewall(&["doctor", "--cores", "3-1"]).assert(2, "as in 2-5,8");
    machine.eyewall(&["doctor", "--root", "sys"]).assert(2, "no `sys` or `proc`");
    machine.eyewall(&["doctor", "--duration", "2h"]).assert(2, "at most 1h");
}
