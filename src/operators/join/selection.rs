//! The fields of a joined row, in Storm's select syntax: `a, source:b, c.d AS e`.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use smallvec::SmallVec;

use super::sources::Sides;
use crate::tuple::{FieldPath, FieldSpec, Values, suggestion};
use crate::{Kind, Row, Schema, Timestamp, Tuple, ValueRef};

const BOUNDS: [&str; 2] = ["window_start", "window_end"];

/// For each side of a joined row, its tuple and that tuple's input, if the row has one.
pub(super) type Matched<'a> = [Option<(Tuple<'a>, usize)>];

#[derive(Clone)]
enum Column {
    /// A whole field of one side, which all its inputs have at one position.
    Plain {
        side: usize,
        position: usize,
    },
    /// The sides that may have it, in order, and where it is in each input.
    Field {
        sides: SmallVec<usize, 2>,
        paths: Vec<Option<FieldPath>>,
    },
    Bound(usize),
}

impl Column {
    fn new(sides: SmallVec<usize, 2>, paths: Vec<Option<FieldPath>>, side_of: &[usize]) -> Self {
        let side = sides[0];
        let mut positions = paths
            .iter()
            .zip(side_of)
            .filter(|(_, of)| **of == side)
            .map(|(path, _)| path.as_ref()?.whole_field());
        match positions.next().flatten() {
            Some(position)
                if sides.len() == 1 && positions.all(|other| other == Some(position)) =>
            {
                Self::Plain { side, position }
            }
            _ => Self::Field { sides, paths },
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct Selection {
    columns: Vec<Column>,
    pub(super) fields: Vec<FieldSpec>,
}

/// What a select list is resolved against.
pub(super) struct Scope<'a> {
    pub(super) sides: &'a Sides,
    pub(super) inputs: &'a [&'a Schema],
    pub(super) side_of: &'a [usize],
    pub(super) has_window: bool,
}

impl Scope<'_> {
    /// With no list, every field: a shared key once, and any other name that is taken as
    /// `source:name`.
    pub(super) fn select(&self, list: Option<&str>) -> Result<Selection> {
        let mut selection = Selection::default();
        for entry in list.unwrap_or("*").split(',').map(str::trim) {
            let (wanted, name) = match entry.to_ascii_lowercase().rfind(" as ") {
                Some(at) => (entry[..at].trim(), entry[at + 4..].trim()),
                None => (entry, entry),
            };
            ensure!(!wanted.is_empty(), "the select list has an empty entry");
            let is_whole_name = self.inputs.iter().any(|input| input.position(wanted).is_ok());
            let (side, path) = match wanted.split_once(':').filter(|_| !is_whole_name) {
                Some((source, path)) => (Some(self.sides.find(source.trim())?), path.trim()),
                None => (None, wanted),
            };
            match path {
                "*" => self.add_all(side, &mut selection)?,
                _ => self.add(name, side, path, &mut selection)?,
            }
        }
        Ok(selection)
    }

    fn add_all(&self, only: Option<usize>, selection: &mut Selection) -> Result<()> {
        for side in (0..self.sides.0.len()).filter(|&side| only.is_none_or(|only| only == side)) {
            let input = self.inputs_of(Some(side)).next().expect("each side has an input").1;
            for name in input.names() {
                let place =
                    |side: usize| self.sides.0[side].key.iter().position(|part| part == name);
                let mut holders =
                    self.inputs_of(None).filter(|(_, input)| input.position(name).is_ok());
                let is_shared_key = only.is_none()
                    && place(side).is_some()
                    && holders.all(|(input, _)| place(self.side_of[input]) == place(side));
                match (selection.fields.iter().any(|field| field.name == name), is_shared_key) {
                    (false, _) => {
                        self.add(name, (!is_shared_key).then_some(side), name, selection)?
                    }
                    (true, true) => {}
                    (true, false) => self.add(
                        &format!("{}:{name}", self.sides.0[side].source.name()),
                        Some(side),
                        name,
                        selection,
                    )?,
                }
            }
        }
        Ok(())
    }

    fn add(
        &self,
        name: &str,
        side: Option<usize>,
        path: &str,
        selection: &mut Selection,
    ) -> Result<()> {
        let mut paths = vec![None; self.inputs.len()];
        let (mut sides, mut kinds) = (SmallVec::new(), Vec::new());
        for (input, schema) in self.inputs_of(side) {
            if let Ok(found) = FieldPath::new(schema, path) {
                kinds.push(found.kind(schema));
                paths[input] = Some(found);
                sides.push(self.side_of[input]);
            }
        }
        sides.sort_unstable();
        sides.dedup();
        let bound = BOUNDS
            .iter()
            .position(|&bound| bound == path)
            .filter(|_| self.has_window && side.is_none());
        let (column, kind) = match (kinds.first(), bound) {
            (Some(&kind), _) => (
                Column::new(sides, paths, self.side_of),
                kind.filter(|_| kinds.iter().all(|&other| other == kind)),
            ),
            (None, Some(bound)) => (Column::Bound(bound), Some(Kind::Timestamp)),
            (None, None) => {
                if let Some((source, field)) = path.split_once('.')
                    && self.sides.find(source).is_ok()
                {
                    bail!("there is no field `{path}` to select; did you mean `{source}:{field}`?");
                }
                let known: BTreeSet<_> =
                    self.inputs_of(side).flat_map(|(_, input)| input.names()).collect();
                let whose = side.map_or("no source has a".to_owned(), |side| {
                    format!("`{}` has no", self.sides.0[side].source.name())
                });
                bail!(
                    "{whose} field `{path}` to select{}",
                    suggestion(path, known.iter().copied())
                );
            }
        };
        selection.columns.push(column);
        selection.fields.push(FieldSpec { name: name.to_owned(), kind });
        Ok(())
    }

    fn inputs_of(&self, side: Option<usize>) -> impl Iterator<Item = (usize, &Schema)> {
        let inputs = self.inputs.iter().copied().enumerate();
        inputs.filter(move |&(input, _)| side.is_none_or(|side| self.side_of[input] == side))
    }
}

impl Selection {
    /// `bounds` are those of the window, if there is one.
    #[inline(always)]
    pub(super) fn row<'a>(
        &'a self,
        matched: &'a Matched<'a>,
        bounds: [Option<Timestamp>; 2],
    ) -> impl Row {
        Values(self.columns.iter().map(
            #[inline(always)]
            move |column| match column {
                Column::Plain { side, position } => match matched[*side] {
                    Some((tuple, _)) => tuple.pass(*position),
                    None => ValueRef::Null.into(),
                },
                Column::Field { sides, paths } => pick(sides, paths, matched).into(),
                Column::Bound(bound) => {
                    bounds[*bound].map_or(ValueRef::Null, ValueRef::Timestamp).into()
                }
            },
        ))
    }
}

/// The first value that is not null.
fn pick<'a>(sides: &[usize], paths: &[Option<FieldPath>], matched: &Matched<'a>) -> ValueRef<'a> {
    let value = |(tuple, input): (Tuple<'a>, usize)| Some(paths[input].as_ref()?.value(tuple));
    let mut values = sides.iter().filter_map(|&side| value(matched[side]?));
    values.find(|value| !matches!(value, ValueRef::Null)).unwrap_or(ValueRef::Null)
}
