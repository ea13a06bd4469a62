use eyewall::manifest::{Loader, Parts};

use crate::support::*;

/// Ten levels, each with ten of the one before.
fn tower(level: impl Fn(usize, String) -> String, mention: impl Fn(usize) -> String) -> String {
    let levels = (1..10).map(|at| level(at, vec![mention(at - 1); 10].join(", ")));
    format!("parameters:\n{}{}", level(0, "x".into()), String::from_iter(levels))
}

#[test]
fn a_file_past_a_limit_is_refused() {
    let aliases = tower(|at, all| format!("  p{at}: &p{at} [{all}]\n"), |at| format!("*p{at}"));
    let lists = tower(|at, all| format!("  p{at}: [{all}]\n"), |at| format!("'${{p{at}}}'"));
    let texts = tower(|at, all| format!("  p{at}: {all}\n"), |at| format!("${{p{at}}}"));
    let deepening = (1..99).map(|at| format!("p{at}: &p{at} [*p{}]\n", at - 1));
    let cases = [
        ("#".repeat((1 << 20) + 1), "at most 1 MiB"),
        (format!("name: {}", "[".repeat(40) + &"]".repeat(40)), "nested more than 32 deep"),
        ("- ".repeat(100_000), "nested more than 32 deep"),
        (format!("p0: &p0 x\n{}", String::from_iter(deepening)), "nested more than 32 deep"),
        ("name: &a [*a]".into(), "inside itself"),
        (aliases, "add more than 100000 values"),
        (lists, "add more than 100000 values"),
        (texts, "or 4 MiB"),
        (format!("bolts: [{}]", "{id: a},".repeat(1_001)), "more than 1000 components"),
        (
            format!("bolts: [{{id: a, stdout: , from: [{}]}}]", "a,".repeat(5_001)),
            "5000 subscriptions",
        ),
        (format!("bolts: [{{id: {}}}]", "a".repeat(257)), "at most 256 bytes"),
        (
            format!("config: {{cores: [{}]}}", "x,".repeat(1_000)),
            "200 faults, and there may be more",
        ),
    ];
    for (job, message) in cases {
        Folder::job(&job).run(&[]).assert(2, message);
    }
}

#[test]
fn a_mangled_file_loads_or_has_faults_on_its_own_lines() {
    let pieces =
        ["${", "}", "[", "]", ": ", "- ", "\n", "*a", "&a ", "'", "\"", "0", "é", "~", "<<: "];
    let (mut random, parts) = (fastrand::Rng::with_seed(2), Parts::new());
    let folder = Folder::new().with("data/access.log", "");
    let sound = std::fs::read_to_string(repository("examples/access_log.yaml")).unwrap();
    for _ in 0..1_500 {
        let mut text = sound.clone();
        for _ in 0..random.usize(1..4) {
            let start = text.floor_char_boundary(random.usize(..text.len()));
            let end = text.floor_char_boundary(start + random.usize(..12));
            text.replace_range(start..end, random.choice(pieces).unwrap());
        }
        std::fs::write(folder.path("job.yaml"), &text).unwrap();
        match Loader::new(&parts).load(folder.path("job.yaml")) {
            Ok(topology) => topology.check().unwrap(),
            Err(faults) => {
                let is_inside = faults.iter().all(|fault| fault.line <= text.lines().count() + 1);
                assert!(faults.iter().len() > 0 && is_inside, "{faults}\n{text}");
            }
        }
    }
}
