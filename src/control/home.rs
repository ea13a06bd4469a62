//! The folder in which one user's servers keep their token, their sockets and their topologies.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use tempfile::NamedTempFile;

use super::Remote;

#[derive(Clone)]
pub(crate) struct Home(PathBuf);

/// Makes `path` if need be, for this user alone.
pub(crate) fn private_folder(path: PathBuf) -> Result<PathBuf> {
    own_folder(&path)?;
    fs::set_permissions(&path, Permissions::from_mode(0o700))?;
    Ok(path)
}

/// Whoever else could write here could run code as this user.
fn own_folder(path: &Path) -> Result<()> {
    let shown = path.display();
    let made = DirBuilder::new().recursive(true).mode(0o700).create(path);
    let about =
        made.and_then(|()| fs::metadata(path)).with_context(|| format!("cannot make {shown}"))?;
    ensure!(about.uid() == rustix::process::geteuid().as_raw(), "{shown} belongs to another user");
    ensure!(about.mode() & 0o022 == 0, "others can write to {shown}; `chmod go-w` it");
    Ok(())
}

fn draft(path: &Path, content: &[u8]) -> Result<NamedTempFile> {
    let mut draft = NamedTempFile::new_in(path.with_file_name(""))?;
    draft.write_all(content)?;
    draft.as_file().sync_all()?;
    Ok(draft)
}

/// Replaces a file in one durable step, with one that only this user can read.
pub(crate) fn write_private(path: &Path, content: &[u8]) -> Result<()> {
    let write = || -> Result<()> {
        draft(path, content)?.persist(path)?;
        Ok(File::open(path.with_file_name(""))?.sync_all()?)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

fn random_text<const BYTES: usize>() -> Result<String> {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes).map_err(anyhow::Error::msg)?;
    Ok(BASE64_URL_SAFE_NO_PAD.encode(bytes))
}

impl Home {
    /// `given`, or else `$EYEWALL_HOME`, or else `eyewall` in the user's folder for state.
    pub(crate) fn open(given: Option<&Path>) -> Result<Self> {
        let set = |name| std::env::var_os(name).filter(|path| !path.is_empty()).map(PathBuf::from);
        let state =
            set("XDG_STATE_HOME").or_else(|| Some(std::env::home_dir()?.join(".local/state")));
        let path = (given.map(Path::to_owned).or_else(|| set("EYEWALL_HOME")))
            .or(state.map(|state| state.join("eyewall")))
            .context("this user has no home folder; set EYEWALL_HOME")?;
        let path = std::path::absolute(path)?;
        own_folder(&path)?;
        private_folder(path.join("sockets"))?;
        Ok(Self(path))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0
    }

    /// It is made at first use, and then stays, so that a scraper can keep it.
    pub(crate) fn token(&self) -> Result<String> {
        let path = self.0.join("token");
        if !path.exists() {
            let made =
                draft(&path, (random_text::<24>()? + "\n").as_bytes())?.persist_noclobber(&path);
            match made.map_err(|failure| failure.error) {
                Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error.into()),
                _ => {}
            }
        }
        let shown = path.display();
        ensure!(
            fs::metadata(&path)?.mode() & 0o077 == 0,
            "others can read {shown}; `chmod 600` it"
        );
        let text = fs::read_to_string(&path).with_context(|| format!("cannot read {shown}"))?;
        Ok(text.trim_start_matches('\u{feff}').trim().to_owned())
    }

    pub(crate) fn supervisor_socket(&self) -> PathBuf {
        self.0.join("sockets/supervisor")
    }

    pub(crate) fn new_run_socket(&self) -> Result<PathBuf> {
        self.run_sockets()?;
        Ok(self.0.join(format!("sockets/run-{}", random_text::<9>()?)))
    }

    /// Those of runs that serve a UI. What a killed one has left behind is removed.
    pub(crate) fn run_sockets(&self) -> Result<Vec<PathBuf>> {
        let entries = fs::read_dir(self.0.join("sockets"))?.flatten();
        let runs =
            entries.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"run-"));
        let (stale, live): (Vec<_>, _) =
            runs.map(|entry| entry.path()).partition(|path| Remote::at(path.clone()).is_stale());
        stale.iter().for_each(|path| drop(fs::remove_file(path)));
        Ok(live)
    }
}
