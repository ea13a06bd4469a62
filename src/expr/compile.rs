//! Resolves the names in a [`Term`], checks its types and works out its constant parts.

use anyhow::{Result, anyhow, ensure};

use super::arena::Arena;
use super::brief;
use super::calls::find;
use super::functions::{Function, blame};
use super::limits::MAX_PATTERNS;
use super::node::{Env, Node};
use super::operators::calendar_shift;
use super::term::{Call, Form, Name, Term, locate};
use super::types::{Type, Typed};
use crate::tuple::{FieldSpec, Kind, Value, ValueRef, suggestion};

/// What the names in an expression mean.
pub(super) trait Scope {
    /// The value that `path` starts with, and the members after it.
    fn resolve<'p>(&mut self, path: &'p [Name]) -> Result<(Typed, &'p [Name])>;

    /// The result of `call`, if it is an aggregate.
    fn aggregate(&mut self, _call: &Call, _compiler: &mut Compiler) -> Result<Option<Typed>> {
        Ok(None)
    }

    /// The names of the aggregates.
    fn aggregates(&self) -> &[&str] {
        &[]
    }
}

impl Scope for &[FieldSpec] {
    fn resolve<'p>(&mut self, path: &'p [Name]) -> Result<(Typed, &'p [Name])> {
        match locate(path, self)? {
            Some((position, members)) => Ok((field(position, self[position].kind), members)),
            None => Err(no_field(&path[0], self.iter())),
        }
    }
}

/// Where the field called `name` stands, by the rule for a name without quotes.
pub(crate) fn position_of(name: &str, fields: &[FieldSpec]) -> Result<usize> {
    let name = Name { text: name.to_owned(), quoted: false };
    name.find(fields)?.ok_or_else(|| no_field(&name, fields.iter()))
}

pub(super) fn field(position: usize, kind: Option<Kind>) -> Typed {
    Typed { node: Node::Field(position), of: Type::of(kind) }
}

pub(super) fn no_field<'f>(
    name: &Name,
    known: impl Iterator<Item = &'f FieldSpec> + Clone,
) -> anyhow::Error {
    let text = brief(&name.text);
    let nearest = suggestion(&text, known.map(|field| field.name.as_str()));
    let hint = if name.quoted { " (text goes in single quotes)" } else { "" };
    anyhow!("there is no field `{text}`{hint}{nearest}")
}

/// Compiles the expressions of one text, which share its limits.
#[derive(Default)]
pub(super) struct Compiler {
    constants: Arena,
    patterns: usize,
}

impl Compiler {
    pub(super) fn compile(&mut self, term: &Term, scope: &mut dyn Scope) -> Result<Typed> {
        match term {
            Term::Literal(value) => Ok(Typed::constant(value.clone())),
            Term::Interval(interval) => {
                ensure!(
                    interval.months == 0,
                    "months and years vary in length, so they can only be added to a timestamp \
                     or taken from one"
                );
                Ok(Typed { of: Type::Interval, ..Typed::constant(interval.seconds.into()) })
            }
            Term::Path(path) => {
                let (start, members) = scope.resolve(path)?;
                members
                    .iter()
                    .try_fold(start, |map, name| self.apply(&Form::Member(name.clone()), vec![map]))
            }
            Term::Apply(form, operands) => {
                if let Some((time, interval)) = calendar_shift(form, operands) {
                    let time = self.compile(time, scope)?;
                    return self.shift_by_calendar(time, interval);
                }
                let operands = self.compile_all(operands, scope)?;
                self.apply(form, operands)
            }
            Term::Call(call) => match scope.aggregate(call, self)? {
                Some(result) => Ok(result),
                None => {
                    let callee = find(call, scope.aggregates())?;
                    let args = self.compile_all(&call.args, scope)?;
                    self.call(callee, args).map_err(|error| blame(&call.name, &error))
                }
            },
        }
    }

    fn compile_all(&mut self, terms: &[Term], scope: &mut dyn Scope) -> Result<Vec<Typed>> {
        terms.iter().map(|term| self.compile(term, scope)).collect()
    }

    /// What `build` makes of `operands`, worked out now if they are all constants.
    pub(super) fn folded(
        &mut self,
        operands: Vec<Typed>,
        build: impl FnOnce(&mut Self, Vec<Typed>) -> Result<Typed>,
    ) -> Result<Typed> {
        let constant = operands.iter().all(|operand| operand.node.constant().is_some());
        let mut typed = build(self, operands)?;
        if constant {
            let env = Env { row: &[] as &[Value], arena: &self.constants };
            typed.node = Node::Constant(typed.node.value(&env)?.into());
        }
        Ok(typed)
    }

    /// Calls `function` once, so that a constant argument that can never work is found now.
    pub(super) fn try_out(&self, function: &Function, args: &[ValueRef<'_>]) -> Result<()> {
        function.call(args, &self.constants).map(drop)
    }

    pub(super) fn count_pattern(&mut self) -> Result<()> {
        self.patterns += 1;
        ensure!(self.patterns <= MAX_PATTERNS, "there are more than {MAX_PATTERNS} patterns");
        Ok(())
    }
}

pub(super) fn nodes(operands: Vec<Typed>) -> Vec<Node> {
    operands.into_iter().map(|operand| operand.node).collect()
}

/// The nodes of a form that has exactly `N` operands.
pub(super) fn boxed<const N: usize>(operands: Vec<Typed>) -> Box<[Node; N]> {
    nodes(operands).try_into().ok().expect("the parser gives a form its number of operands")
}

pub(super) fn first(operands: Vec<Typed>) -> Box<Node> {
    Box::new(nodes(operands).swap_remove(0))
}
