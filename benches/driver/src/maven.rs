//! Builds a JVM peer.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, bail};

/// Compiles `module` of `project` and returns the words of the command that starts it.
pub fn build(project: &Path, module: &str) -> Result<Vec<OsString>> {
    let output = Command::new("mvn")
        .args(["--batch-mode", "--quiet", "--projects", module, "--also-make", "compile"])
        .current_dir(project)
        .stderr(Stdio::inherit())
        .output()
        .context("cannot run mvn")?;
    if !output.status.success() {
        let log = String::from_utf8_lossy(&output.stdout);
        eprint!("{log}");
        let failure = log.lines().find(|line| line.contains("Failed to") || line.contains("Could"));
        let reason = failure.unwrap_or("see its log").trim_start_matches("[ERROR] ");
        bail!("Maven cannot build {module}: {reason}");
    }

    let target = project.join(module).join("target");
    let libraries = fs::read(target.join("classpath")).context("Maven wrote no classpath")?;
    let mut classpath = target.join("classes").into_os_string();
    classpath.push(format!(":{}", String::from_utf8(libraries)?));
    let main = format!("peers.{module}.Main").into();
    Ok(vec![
        java(),
        options(project),
        options(&project.join(module)),
        "-cp".into(),
        classpath,
        main,
    ])
}

/// The argument that has the JVM read the options in `folder`.
fn options(folder: &Path) -> OsString {
    let mut argument = OsString::from("@");
    argument.push(folder.join("jvm.options"));
    argument
}

/// The JVM that Maven chooses too.
fn java() -> OsString {
    let home = env::var_os("JAVA_HOME").filter(|home| !home.is_empty());
    home.map_or("java".into(), |home| Path::new(&home).join("bin/java").into())
}
