//! A report as one HTML file, which asks nothing of the network.

use std::fs::{self, File};
use std::io::{ErrorKind, Read};
use std::path::Path;

use anyhow::{Context as _, Result, bail, ensure};
use maud::{DOCTYPE, Html, html};

use super::plot::Plot;

/// Near the start of each file that is written here. Only a file that has it is ever replaced.
const MARK: &str = "<!-- Made by Eyewall's lab. The next report may replace this file. -->\n";

/// Headings, text, tables and plots, in the order in which they were added. All text is escaped.
pub(crate) struct Page {
    title: String,
    body: Vec<Html>,
    plots: Vec<(String, Plot)>,
}

impl Page {
    pub(crate) fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), body: Vec::new(), plots: Vec::new() }
    }

    pub(crate) fn heading(&mut self, text: &str) -> &mut Self {
        self.add(html! { h2 { (prose(text)) } })
    }

    pub(crate) fn text(&mut self, text: &str) -> &mut Self {
        self.add(html! { p { (prose(text)) } })
    }

    /// A command or a file, as it is.
    #[cfg(feature = "cli")]
    pub(crate) fn code(&mut self, text: &str) -> &mut Self {
        self.add(html! { pre { (text) } })
    }

    /// The first `names` columns are aligned to the left, and the figures after them to the right.
    pub(crate) fn table(
        &mut self,
        names: usize,
        header: impl IntoIterator<Item: AsRef<str>>,
        rows: impl IntoIterator<Item: IntoIterator<Item: AsRef<str>>>,
    ) -> &mut Self {
        self.add(html! {
            div.table { table {
                thead { tr {
                    @for (at, cell) in header.into_iter().enumerate() {
                        th.name[at < names] { (cell.as_ref()) }
                    }
                } }
                tbody { @for row in rows { tr {
                    @for (at, cell) in row.into_iter().enumerate() {
                        td.name[at < names] { (prose(cell.as_ref())) }
                    }
                } } }
            } }
        })
    }

    /// [`save_plots`](Self::save_plots) writes it as `NAME.svg`.
    pub(crate) fn plot(&mut self, name: impl Into<String>, plot: Plot) -> &mut Self {
        self.add(html! { figure role="img" aria-label=(plot.title) { (Html::from_already_escaped(plot.svg.clone())) } });
        self.plots.push((name.into(), plot));
        self
    }

    fn add(&mut self, markup: Html) -> &mut Self {
        self.body.push(markup);
        self
    }

    pub(crate) fn html(&self) -> String {
        let page = html! {
            (DOCTYPE)
            (Html::from_already_escaped_const(MARK))
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta http-equiv="Content-Security-Policy"
                        content="default-src 'none'; style-src 'unsafe-inline'";
                    title { (self.title) }
                    style { (Html::from_already_escaped_const(include_str!("page.css"))) }
                }
                body { h1 { (self.title) } @for part in &self.body { (part) } }
            }
        };
        page.into_string()
    }

    /// Whether a page could be saved at `path`. Ask before the experiment, which takes a while.
    pub(crate) fn check_path(path: &Path) -> Result<()> {
        let shown = path.display();
        match fs::metadata(path) {
            Ok(known) => {
                ensure!(!known.is_dir(), "{shown} is a folder; name a file");
                // A device, such as /dev/null, has nothing to lose.
                if known.is_file() && known.len() > 0 {
                    let mut head = Vec::new();
                    (File::open(path).and_then(|file| file.take(256).read_to_end(&mut head)))
                        .with_context(|| format!("cannot read {shown}"))?;
                    ensure!(
                        String::from_utf8_lossy(&head).contains(MARK),
                        "{shown} exists and is not from an earlier report, so it is not replaced"
                    );
                }
            }
            Err(error) if error.kind() == ErrorKind::NotFound => {
                let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
                rustix::fs::access(folder.unwrap_or(".".as_ref()), rustix::fs::Access::WRITE_OK)
                    .with_context(|| format!("cannot write {shown}"))?;
            }
            Err(error) => bail!("cannot write {shown}: {error}"),
        }
        Ok(())
    }

    /// Whether plots could be saved in `folder`, each under one of `names` with or without a number
    /// after it. Ask before the experiment too.
    #[cfg(feature = "cli")]
    pub(crate) fn check_plots(folder: &Path, names: &[&str]) -> Result<()> {
        let shown = folder.display();
        let whole = Path::new(".").join(folder);
        let nearest = whole.ancestors().find(|path| path.exists()).unwrap_or(&whole);
        ensure!(nearest.is_dir(), "{} is a file; --plots needs a folder", nearest.display());
        rustix::fs::access(nearest, rustix::fs::Access::WRITE_OK)
            .with_context(|| format!("cannot write in {shown}"))?;
        if !folder.exists() {
            return Ok(());
        }
        let is_plot = |file: &str| {
            let Some(stem) = file.strip_suffix(".svg") else { return false };
            let numbered = stem.rsplit_once('-').filter(|(_, last)| last.parse::<f64>().is_ok());
            names.contains(&numbered.map_or(stem, |(name, _)| name))
        };
        for entry in fs::read_dir(folder).with_context(|| format!("cannot read {shown}"))? {
            let entry = entry?;
            if entry.file_name().to_str().is_some_and(is_plot) {
                Self::check_path(&entry.path())?;
            }
        }
        Ok(())
    }

    /// Writes the page. It replaces an earlier report, and no other file.
    pub(crate) fn save(&self, path: &Path) -> Result<()> {
        write(path, &self.html())
    }

    /// Writes each plot as a file of its own in `folder`, which is made if need be.
    pub(crate) fn save_plots(&self, folder: &Path) -> Result<()> {
        fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
        self.plots.iter().try_for_each(|(name, plot)| {
            write(&folder.join(format!("{name}.svg")), &format!("{MARK}{}", plot.svg))
        })
    }
}

/// Sets what is between backticks as code.
fn prose(text: &str) -> Html {
    let is_paired = text.matches('`').count().is_multiple_of(2);
    let parts = if is_paired { Vec::from_iter(text.split('`')) } else { vec![text] };
    html! {
        @for (at, part) in parts.into_iter().enumerate() {
            @if at % 2 == 1 { code { (part) } } @else { (part) }
        }
    }
}

fn write(path: &Path, text: &str) -> Result<()> {
    Page::check_path(path)?;
    fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))
}
