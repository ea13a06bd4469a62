//! Figures for people.

/// Three digits, in the first of `units` that the value reaches.
fn scaled(value: f64, units: &[(f64, &str)]) -> String {
    let fitting = units.iter().find(|(size, _)| value >= size * 0.9995).or(units.last());
    let (size, unit) = fitting.copied().unwrap_or((1.0, ""));
    let decimals = [99.95, 9.995].iter().filter(|&&bound| value / size < bound).count();
    format!("{:.decimals$}{unit}", value / size)
}

pub(crate) fn seconds(seconds: f64) -> String {
    scaled(seconds, &[(1.0, " s"), (1e-3, " ms"), (1e-6, " µs"), (1e-9, " ns")])
}

#[cfg(feature = "lab")]
pub(crate) fn amount(value: f64) -> String {
    match value {
        ..999.5 if value >= 9.95 || value.fract() == 0.0 => format!("{value:.0}"),
        ..9.95 => format!("{value:.1}"),
        _ => scaled(value, &[(1e12, " T"), (1e9, " G"), (1e6, " M"), (1e3, " k")]),
    }
}

pub(crate) fn percent(share: f64) -> String {
    format!("{:.0}%", share * 100.0)
}

/// As Storm writes it: `1d 0h 5m 12s`.
#[cfg(feature = "web")]
pub(crate) fn uptime(seconds: f64) -> String {
    let whole = seconds as u64;
    let parts = [(whole / 86_400, 'd'), (whole / 3_600 % 24, 'h'), (whole / 60 % 60, 'm')];
    let parts = parts.into_iter().skip_while(|&(count, _)| count == 0).chain([(whole % 60, 's')]);
    Vec::from_iter(parts.map(|(count, unit)| format!("{count}{unit}"))).join(" ")
}
