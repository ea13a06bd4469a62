//! The example, as a process. `cargo test` builds it, unless it is given only some targets.

use std::path::Path;
use std::process::Command;

use crate::support::*;

#[test]
fn the_python_word_count_is_exact() {
    let text = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&text, "the eye of the storm\n\nthe storm\n".repeat(100)).unwrap();
    let example = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("debug/examples/multilang");
    let output = Command::new(example).arg(text.path()).env("PATH", fetched("venv/bin")).output();
    let output = output.expect("build it first: cargo build --profile test --examples");
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    assert_eq!(output.stdout, b"300\tthe\n200\tstorm\n100\teye\n100\tof\n");
}
