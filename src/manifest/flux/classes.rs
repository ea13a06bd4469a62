//! The Java classes that are known, and the few of them that are only values.

use std::time::Duration;

use super::object::{Argument, Call, Object};
use crate::manifest::Faults;
use crate::operators::Span;

pub(super) const SHELL_SPOUT: &str = "org.apache.storm.flux.wrappers.spouts.FluxShellSpout";
pub(super) const SHELL_BOLT: &str = "org.apache.storm.flux.wrappers.bolts.FluxShellBolt";
pub(super) const JOIN_BOLT: &str = "org.apache.storm.bolt.JoinBolt";
const COUNT: &str = "org.apache.storm.topology.base.BaseWindowedBolt$Count";
const DURATION: &str = "org.apache.storm.topology.base.BaseWindowedBolt$Duration";
const SELECTOR: &str = "org.apache.storm.bolt.JoinBolt$Selector";
const TIME_UNIT: &str = "java.util.concurrent.TimeUnit";
const STRING: &str = "java.lang.String";
const FIELDS: &str = "org.apache.storm.tuple.Fields";

const UNITS: [(&str, Duration); 7] = [
    ("NANOSECONDS", Duration::from_nanos(1)),
    ("MICROSECONDS", Duration::from_micros(1)),
    ("MILLISECONDS", Duration::from_millis(1)),
    ("SECONDS", Duration::from_secs(1)),
    ("MINUTES", Duration::from_mins(1)),
    ("HOURS", Duration::from_hours(1)),
    ("DAYS", Duration::from_hours(24)),
];

impl Object<'_> {
    /// Reports a class that only Java can run, with `advice` unless it is a slip for a `known` one.
    pub(super) fn refuse<T>(&self, known: &[&str], advice: &str, faults: &mut Faults) -> Option<T> {
        let class = self.class;
        let message = match known.iter().find(|known| strsim::osa_distance(known, class) <= 2) {
            Some(known) => format!("there is no class `{class}`; did you mean `{known}`?"),
            None => format!("`{class}` is a Java class, which Eyewall cannot run; {advice}"),
        };
        faults.add(self.place, message);
        None
    }

    /// What a `ref` to it stands for.
    pub(super) fn value(&self, faults: &mut Faults) -> Option<Argument> {
        let Call { name, place, arguments } = &self.maker;
        let span = |span| Some(Argument::Span(span, place.clone()));
        let times = |unit: Duration, number: &Argument, faults: &mut Faults| {
            let length = unit * number.plain(faults)?.int(0, faults)?;
            span(Duration::from_millis(length.as_millis() as u64).into())
        };
        let unit = UNITS[3..].iter().find(|(unit, _)| unit.to_lowercase() == *name);
        let signatures: &[&str] = match (self.class, name.as_str(), &arguments[..], unit) {
            (COUNT, "new" | "of", [count], _) => {
                return span(Span::Count(count.plain(faults)?.int(1, faults)?.into()));
            }
            (DURATION, "new", [number, unit], _) => {
                return times(unit.choice(&UNITS, faults)?, number, faults);
            }
            (DURATION, "of", [number], _) => {
                return times(Duration::from_millis(1), number, faults);
            }
            (DURATION, _, [number], Some((_, unit))) => return times(*unit, number, faults),
            (SELECTOR | TIME_UNIT, "valueOf", [text], _) | (STRING, "new", [text], _) => {
                text.plain(faults)?.string(faults)?;
                return Some(text.clone());
            }
            (FIELDS, "new", [names], _) => {
                return Some(Argument::Fields(names.strings(faults)?, place.clone()));
            }
            (COUNT, ..) => &["new(tuples)", "of(tuples)"],
            (DURATION, ..) => {
                &["new(number, unit)", "of(ms)", "seconds(n)", "minutes(n)", "hours(n)", "days(n)"]
            }
            (SELECTOR | TIME_UNIT, ..) => &["valueOf(name)"],
            (STRING, ..) => &["new(text)"],
            (FIELDS, ..) => &["new([names])"],
            _ => {
                let advice = "give a child its settings with `addComponentConfig`";
                return self.refuse(&[COUNT, DURATION, SELECTOR, FIELDS], advice, faults);
            }
        };
        self.maker.refuse(self.class, signatures, faults)
    }
}
