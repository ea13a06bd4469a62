//! Settings to try. Each is run as the very profile that would be written for it.

use std::collections::BTreeMap;
use std::fmt::{self, Write};

/// A key of a profile, for one component or for all.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Setting {
    pub(super) component: Option<String>,
    pub(super) key: &'static str,
}

/// With nothing set, it stands for the file as it is.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Candidate {
    pub(super) reset: bool,
    /// In YAML.
    values: BTreeMap<Setting, String>,
}

impl Candidate {
    pub(super) fn defaults() -> Self {
        Self { reset: true, ..Self::default() }
    }

    pub(super) fn with(mut self, setting: &Setting, value: impl fmt::Display) -> Self {
        self.values.insert(setting.clone(), value.to_string());
        self
    }

    pub(super) fn without(mut self, setting: &Setting) -> Self {
        self.values.remove(setting);
        self
    }

    pub(super) fn get(&self, setting: &Setting) -> Option<&str> {
        self.values.get(setting).map(String::as_str)
    }

    pub(super) fn settings(&self) -> Vec<Setting> {
        self.values.keys().cloned().collect()
    }

    pub(super) fn profile(&self) -> String {
        let mut text = format!("reset: {}\n", self.reset);
        let mut last = None;
        for (Setting { component, key }, value) in &self.values {
            let before = last.replace(component);
            if before != Some(component) {
                let is_first = before.is_none_or(Option::is_none);
                text += match component {
                    None => "config:\n",
                    Some(_) if is_first => "components:\n",
                    Some(_) => "",
                };
                component.iter().for_each(|id| _ = writeln!(text, "  {}:", quoted(id)));
            }
            let indent = if component.is_some() { "    " } else { "  " };
            let _ = writeln!(text, "{indent}{key}: {value}");
        }
        text
    }
}

/// JSON's quoting is YAML's too.
fn quoted(id: &str) -> String {
    let is_plain = id.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    if is_plain && !id.eq_ignore_ascii_case("null") {
        id.to_owned()
    } else {
        serde_json::json!(id).to_string()
    }
}

impl Setting {
    pub(super) fn overall(key: &'static str) -> Self {
        Self { component: None, key }
    }

    pub(super) fn of(id: &str, key: &'static str) -> Self {
        Self { component: Some(id.to_owned()), key }
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.component.iter().try_for_each(|id| write!(f, "{id}."))?;
        f.write_str(self.key)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::manifest::Profile;

    #[test]
    fn any_id_survives_in_the_profile() {
        let ids = ["count", "null", "a: b # \"c\"\n"];
        let mut topology = crate::Topology::new("odd");
        let mut candidate = Candidate::defaults().with(&Setting::overall("ring_slots"), 32);
        for id in ids {
            topology.spout(id, crate::Generator::new);
            candidate = candidate.with(&Setting::of(id, "parallelism"), 2);
            candidate = candidate.with(&Setting::of(id, "blocking"), true);
        }
        Profile::parse("odd", candidate.profile()).unwrap().apply(&mut topology).unwrap();
        assert!(topology.outline().iter().all(|vertex| vertex.tasks == 2));
    }
}
