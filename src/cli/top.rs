//! `eyewall top`.

use std::cmp::Reverse;
use std::io::IsTerminal;
use std::time::Duration;

use anyhow::Result;
use ratatui::crossterm::event::{self, Event, KeyCode, KeyModifiers};
use ratatui::layout::{Constraint, Layout};
use ratatui::style::{Style, Stylize};
use ratatui::text::Line;
use ratatui::widgets::{Block, Borders, Paragraph, Row, Sparkline, Table, TableState, Tabs, Wrap};
use ratatui::{DefaultTerminal, Frame};

use super::servers::Servers;
use super::tables::{self, COLUMNS};
use super::{Exit, Stop, harmless, print};
use crate::control::{Order, Reason, Refusal};
use crate::monitor::words::amount;
use crate::monitor::{Picture, Point, Summary};

const REFRESH: Duration = Duration::from_secs(1);
const LONGEST_TAB: usize = 24;
/// The padding of a tab, and the line after it.
const TAB_GAP: usize = 3;

#[derive(clap::Args)]
pub(super) struct Options {
    /// The topology to show first. Without a terminal, the only one to print
    topology: Option<String>,
}

#[derive(Default)]
struct Screen {
    topologies: Vec<Summary>,
    shown: usize,
    picture: Picture,
    rows: TableState,
    /// Of the selected component.
    rates: Vec<f64>,
    trouble: Option<String>,
}

pub(super) fn top(options: &Options) -> Result<Exit, Stop> {
    let servers = Servers::new()?;
    let chosen = match &options.topology {
        Some(wanted) => vec![servers.find(wanted)?],
        None => servers.all()?,
    };
    if !std::io::stdout().is_terminal() {
        let pictures = chosen.iter().map(|found| found.order(Order::Look { window: None }));
        let pictures: Vec<Picture> = pictures.collect::<Result<_, _>>()?;
        return print(&Vec::from_iter(pictures.iter().map(tables::stats)).join("\n"));
    }
    let mut topologies = Vec::from_iter(chosen.into_iter().map(|found| found.summary));
    // The screen opens on the first.
    topologies.sort_by_key(|summary| Reverse(summary.trouble()));
    let mut terminal = ratatui::try_init().map_err(anyhow::Error::from)?;
    let outcome = Screen { topologies, ..Screen::default() }.run(&mut terminal, &servers);
    ratatui::restore();
    Ok(outcome.map(|()| Exit::Handled)?)
}

fn alarm(is_on: bool) -> Style {
    if is_on { Style::new().red().bold() } else { Style::new() }
}

fn tab(summary: &Summary) -> Line<'static> {
    let mut name = harmless(&summary.name);
    if name.chars().count() > LONGEST_TAB {
        name = name.chars().take(LONGEST_TAB - 1).chain(['…']).collect();
    }
    Line::styled(name, alarm(summary.trouble() > 0))
}

/// The earliest tab to begin with, if the one that is shown is to fit in `width`.
fn first_tab(tabs: &[Line<'_>], shown: usize, width: usize) -> usize {
    let needs = |first: usize| -> usize {
        tabs[first..=shown].iter().map(|tab| tab.width() + TAB_GAP).sum()
    };
    (0..shown).find(|&first| needs(first) <= width).unwrap_or(shown)
}

impl Screen {
    fn run(mut self, terminal: &mut DefaultTerminal, servers: &Servers) -> Result<()> {
        loop {
            self.trouble = self.refresh(servers).err().map(|refusal| harmless(&refusal.message));
            terminal.draw(|frame| self.draw(frame))?;
            let Some(Event::Key(key)) = event::poll(REFRESH)?.then(event::read).transpose()? else {
                continue;
            };
            let count = self.topologies.len().max(1);
            match key.code {
                KeyCode::Char('q') | KeyCode::Esc => return Ok(()),
                KeyCode::Char('c') if key.modifiers.contains(KeyModifiers::CONTROL) => {
                    return Ok(());
                }
                KeyCode::Down | KeyCode::Char('j') => self.rows.select_next(),
                KeyCode::Up | KeyCode::Char('k') => self.rows.select_previous(),
                KeyCode::Right | KeyCode::Tab => self.show((self.shown + 1) % count),
                KeyCode::Left | KeyCode::BackTab => self.show((self.shown + count - 1) % count),
                _ => {}
            }
        }
    }

    fn show(&mut self, at: usize) {
        (self.shown, self.rows) = (at, TableState::default());
    }

    fn refresh(&mut self, servers: &Servers) -> Result<(), Refusal> {
        let all = servers.all()?;
        let wanted = self.topologies.get(self.shown).map(|summary| &summary.id);
        self.shown = all.iter().position(|found| Some(&found.summary.id) == wanted).unwrap_or(0);
        self.topologies = all.iter().map(|found| found.summary.clone()).collect();
        self.rates.clear();
        let Some(found) = all.get(self.shown) else {
            self.picture = Picture::default();
            return Err(Reason::Unknown.because("no topology is running"));
        };
        self.picture = found.order(Order::Look { window: None })?;
        let ids = Vec::from_iter(self.picture.own_components().map(|component| &component.id));
        let named = self.picture.summary.verdict.suspect();
        let at = self.rows.selected().or(ids.iter().position(|&id| Some(id) == named)).unwrap_or(0);
        if let Some(&id) = ids.get(at).or(ids.last()) {
            self.rows.select(Some(at.min(ids.len() - 1)));
            let points: Vec<Point> =
                found.order(Order::Series { component: id.clone(), after: 0 })?;
            let rate =
                |point: &Point| if point.executed > 0.0 { point.executed } else { point.emitted };
            self.rates = points.iter().map(rate).collect();
        }
        Ok(())
    }

    fn draw(&mut self, frame: &mut Frame<'_>) {
        let [tabs, heading, verdict, table, chart, keys] =
            frame.area().layout(&Layout::vertical([
                Constraint::Length(2),
                Constraint::Length(1),
                Constraint::Length(3),
                Constraint::Fill(1),
                Constraint::Length(6),
                Constraint::Length(1),
            ]));
        let mut names = Vec::from_iter(self.topologies.iter().map(tab));
        let (first, count) = (first_tab(&names, self.shown, tabs.width.into()), names.len());
        frame.render_widget(Tabs::new(names.split_off(first)).select(self.shown - first), tabs);
        let place = count.min(self.shown + 1);
        let help = format!("q quits   ←→ topology ({place} of {count})   ↑↓ component");
        frame.render_widget(help.dim(), keys);
        if let Some(trouble) = &self.trouble {
            return frame.render_widget(
                Paragraph::new(trouble.as_str()).red().wrap(Wrap::default()),
                verdict,
            );
        }

        let named = self.picture.summary.verdict.suspect();
        let words = Paragraph::new(tables::verdict(&self.picture.summary)).wrap(Wrap::default());
        frame.render_widget(tables::heading(&self.picture).bold(), heading);
        frame.render_widget(words.style(alarm(named.is_some())), verdict);

        let columns = tables::columns(&self.picture);
        let cells = Vec::from_iter(tables::rows(&self.picture));
        let widest = |at: usize| {
            cells.iter().map(|row| Line::raw(&row[at]).width()).fold(columns[at].len(), usize::max)
        };
        // A narrow terminal loses the last columns whole.
        let widths = Vec::from_iter((0..COLUMNS).map(|at| widest(at).min(32) as u16).scan(
            0,
            |used, width| {
                *used += width + 2;
                (*used <= table.width + 2).then_some(width)
            },
        ));
        let aligned = |row: &[String]| {
            let cell = |(at, text): (usize, &String)| match at {
                0 => Line::raw(text.clone()),
                _ => Line::raw(text.clone()).right_aligned(),
            };
            Row::new(row.iter().enumerate().take(widths.len()).map(cell))
        };
        let rows = (self.picture.own_components().zip(&cells))
            .map(|(component, row)| aligned(row).style(alarm(Some(&component.id) == named)));
        let components = Table::new(rows, widths.clone())
            .header(aligned(&columns.map(str::to_owned)).dim())
            .column_spacing(2)
            .row_highlight_style(Style::new().reversed());
        frame.render_stateful_widget(components, table, &mut self.rows);

        let recent = &self.rates[self.rates.len().saturating_sub(chart.width.into())..];
        let peak = recent.iter().copied().fold(0.0, f64::max);
        let title = format!("Tuples a second of the selected component, up to {} ", amount(peak));
        let line = Sparkline::default().data(recent.iter().map(|&rate| rate.round() as u64)).cyan();
        frame.render_widget(line.block(Block::new().borders(Borders::TOP).title(title)), chart);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tab_that_is_shown_stays_in_view() {
        let tabs = vec![Line::raw("seven.."); 14];
        assert_eq!([0, 3, 4, 13].map(|shown| first_tab(&tabs, shown, 40)), [0, 0, 1, 10]);
        assert_eq!([first_tab(&tabs, 5, 2), first_tab(&[], 0, 40)], [5, 0]);
    }
}
