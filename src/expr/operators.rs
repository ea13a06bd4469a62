//! The type rules of each operator.

use anyhow::{Result, bail, ensure};

use super::arithmetic::Arithmetic::{self, Add, Divide, Multiply, Remainder, Subtract};
use super::compile::{Compiler, boxed, first, nodes};
use super::functions::{ELAPSED, Function, JOIN, SHIFT, SHIFT_MONTHS};
use super::interval::Interval;
use super::node::Node;
use super::pattern::{Pattern, Syntax, regex};
use super::term::{Form, Term};
use super::types::{Type, Typed, make_comparable, unify};
use crate::tuple::{Kind, Value};

pub(super) const NUMBERS: &[Kind] = &[Kind::Int, Kind::Float, Kind::Decimal];
pub(super) const TIMES: &[Kind] = &[Kind::Timestamp, Kind::Text];

impl Compiler {
    pub(super) fn apply(&mut self, form: &Form, operands: Vec<Typed>) -> Result<Typed> {
        self.folded(operands, |this, operands| this.build(form, operands))
    }

    fn build(&mut self, form: &Form, mut operands: Vec<Typed>) -> Result<Typed> {
        match form {
            Form::Compare(_) | Form::Distinct | Form::Between | Form::In => {
                let (subject, others) = operands.split_at_mut(1);
                others.iter_mut().try_for_each(|other| make_comparable(&mut subject[0], other))?;
            }
            Form::And | Form::Or | Form::Not => {
                operands.iter().try_for_each(Typed::expect_condition)?;
            }
            _ => {}
        }
        let condition = |node| Ok(Typed { node, of: Type::BOOL });
        match form {
            Form::Arithmetic(operator) => arithmetic(*operator, operands),
            Form::Compare(comparison) => condition(Node::Compare(*comparison, boxed(operands))),
            Form::Distinct => condition(Node::Distinct(boxed(operands))),
            Form::And | Form::Or => {
                condition(Node::Logic { decided_by: *form == Form::Or, operands: nodes(operands) })
            }
            Form::Not => condition(Node::Not(first(operands))),
            Form::IsNull => condition(Node::IsNull(first(operands))),
            Form::Between => condition(Node::Between(boxed(operands))),
            Form::In => condition(membership(nodes(operands))),
            Form::Concat => Ok(call(JOIN, operands, Type::Of(Kind::Text))),
            Form::Match { syntax, ignore_case } => {
                let pattern = self.pattern(*syntax, *ignore_case, &operands)?;
                condition(Node::Match(first(operands), pattern))
            }
            Form::Case { has_subject } => case(*has_subject, operands),
            &Form::Cast { target, or_null } => {
                operands[0].of.kind().map_or(Ok(()), |from| target.check(from))?;
                let node = Node::Cast { operand: first(operands), target, or_null };
                Ok(Typed { node, of: Type::Of(target.kind()) })
            }
            Form::Member(name) => {
                operands[0].expect(&[Kind::Map], &format!("a map before `.{}`", name.text))?;
                Ok(Typed { node: Node::Member(first(operands), name.clone()), of: Type::Any })
            }
            Form::Index => {
                let [whole, index] = [operands[0].of, operands[1].of];
                let fits = |outer, inner| whole.may_be(&[outer]) && index.may_be(&[inner]);
                ensure!(
                    fits(Kind::List, Kind::Int) || fits(Kind::Map, Kind::Text),
                    "cannot index {whole} by {index}"
                );
                let is_zero = operands[1].node.constant() == Some(&Value::Int(0));
                ensure!(!is_zero, "a list's first item is number 1");
                Ok(Typed { node: Node::Index(boxed(operands)), of: Type::Any })
            }
        }
    }

    fn pattern(
        &mut self,
        syntax: Syntax,
        ignore_case: bool,
        operands: &[Typed],
    ) -> Result<Pattern> {
        operands[0].expect(&[Kind::Text], "text to match")?;
        let text = operands[1].constant_text("a pattern")?;
        let escape = operands.get(2).map_or(Ok("\\"), |escape| escape.constant_text("ESCAPE"))?;
        ensure!(escape.chars().count() <= 1, "ESCAPE takes one character");
        let pattern = match syntax {
            Syntax::Like => Pattern::like(text, escape.chars().next(), ignore_case)?,
            Syntax::Regex => Pattern::Regex(regex(text, ignore_case)?),
        };
        if matches!(pattern, Pattern::Regex(_)) {
            self.count_pattern()?;
        }
        Ok(pattern)
    }

    pub(super) fn shift_by_calendar(&mut self, time: Typed, interval: Interval) -> Result<Typed> {
        time.expect(TIMES, "a timestamp beside the interval")?;
        let steps = [(SHIFT_MONTHS, interval.months.into()), (SHIFT, interval.seconds.into())];
        steps.into_iter().try_fold(time, |time, (shift, amount)| {
            let operands = vec![time, Typed::constant(amount)];
            self.folded(operands, |_, operands| Ok(call(shift, operands, Type::TIMESTAMP)))
        })
    }
}

/// The timestamp and the signed interval, if this adds or takes away months.
pub(super) fn calendar_shift<'t>(
    form: &Form,
    operands: &'t [Term],
) -> Option<(&'t Term, Interval)> {
    let (time, interval) = match (form, operands) {
        (Form::Arithmetic(Add), [time, Term::Interval(by)] | [Term::Interval(by), time]) => {
            (time, *by)
        }
        (Form::Arithmetic(Subtract), [time, Term::Interval(by)]) => {
            (time, Interval { months: -by.months, seconds: -by.seconds })
        }
        _ => return None,
    };
    (interval.months != 0).then_some((time, interval))
}

pub(super) fn call(function: &'static Function, args: Vec<Typed>, of: Type) -> Typed {
    Typed { node: Node::Call(function, nodes(args)), of }
}

fn arithmetic(operator: Arithmetic, mut operands: Vec<Typed>) -> Result<Typed> {
    let types = |operands: &[Typed]| (operands[0].of, operands[1].of);
    let (a, b) = types(&operands);
    if matches!(operator, Add | Subtract) && (a == Type::Interval || b == Type::Interval) {
        operands.iter_mut().for_each(Typed::read_as_interval);
    }
    let (a, b) = types(&operands);
    let is_time = |of: Type| of.may_be(TIMES);
    let is_number = |of: Type| of != Type::Interval && of.may_be(NUMBERS);
    let of = match (a, operator, b) {
        (Type::Interval, Add | Subtract | Remainder, Type::Interval) => Type::Interval,
        (Type::Interval, Divide | Arithmetic::Quotient, Type::Interval) => Type::Of(Kind::Decimal),
        (Type::Interval, Multiply | Divide, factor) | (factor, Multiply, Type::Interval)
            if is_number(factor) =>
        {
            let mut scaled =
                Typed { node: Node::Arithmetic(operator, boxed(operands)), of: Type::Any };
            scaled.convert(Kind::Decimal)?;
            return Ok(Typed { of: Type::Interval, ..scaled });
        }
        (Type::Interval, Add, time) if is_time(time) => {
            operands.reverse();
            return arithmetic(Add, operands);
        }
        (time, Add | Subtract, Type::Interval) if is_time(time) => {
            operands[0].adapt_to(Type::TIMESTAMP)?;
            if operator == Subtract {
                let interval = operands.remove(1);
                operands.push(negated(interval)?);
            }
            return Ok(call(SHIFT, operands, Type::TIMESTAMP));
        }
        (Type::TIMESTAMP, Subtract, time) | (time, Subtract, Type::TIMESTAMP) if is_time(time) => {
            operands.iter_mut().try_for_each(|time| time.adapt_to(Type::TIMESTAMP))?;
            return Ok(call(ELAPSED, operands, Type::Interval));
        }
        (Type::TIMESTAMP, Add | Subtract, other) if is_number(other) => {
            bail!("a timestamp moves by an interval, such as `n * INTERVAL '1 second'`")
        }
        _ if !is_number(a) || !is_number(b) => return Err(operator.mismatch(a, b)),
        (Type::NULL, ..) | (.., Type::NULL) => Type::NULL,
        (Type::Of(a), _, Type::Of(b)) => Type::of(operator.kind(a, b)),
        (float @ Type::Of(Kind::Float), ..) | (.., float @ Type::Of(Kind::Float)) => float,
        _ => Type::Any,
    };
    if a == Type::Of(Kind::Float) || b == Type::Of(Kind::Float) {
        operands.iter_mut().try_for_each(|operand| operand.adapt_to(Type::Of(Kind::Float)))?;
    }
    Ok(Typed { node: Node::Arithmetic(operator, boxed(operands)), of })
}

fn negated(interval: Typed) -> Result<Typed> {
    match interval.node {
        Node::Constant(Value::Decimal(seconds)) => Ok(Typed::constant((-seconds).into())),
        _ => arithmetic(Multiply, vec![interval, Typed::constant(Value::Int(-1))]),
    }
}

/// `IN`, whose first operand is its subject.
fn membership(mut items: Vec<Node>) -> Node {
    /// Below this, a scan beats a binary search.
    const SORT_FROM: usize = 8;
    let subject = Box::new(items.remove(0));
    let kind = |item: &Node| item.constant().map(|value| value.as_ref().kind());
    let sortable = items.len() >= SORT_FROM
        && kind(&items[0]).is_some_and(|kind| kind != Kind::Null)
        && items.iter().all(|item| kind(item) == kind(&items[0]));
    if !sortable {
        return Node::In(subject, items);
    }
    let mut values: Vec<Value> = items.iter().filter_map(Node::constant).cloned().collect();
    values.sort();
    Node::InSorted(subject, values)
}

fn case(has_subject: bool, mut operands: Vec<Typed>) -> Result<Typed> {
    let mut subject = has_subject.then(|| operands.remove(0));
    let mut otherwise = operands.pop().expect("the parser supplies an ELSE");
    let mut results = Vec::new();
    for [condition, result] in operands.as_chunks_mut().0 {
        match &mut subject {
            Some(subject) => make_comparable(subject, condition)?,
            None => condition.expect_condition()?,
        }
        results.push(result);
    }
    results.push(&mut otherwise);
    let of = unify(&mut results)?;
    let mut operands = nodes(operands).into_iter();
    let arms = std::iter::from_fn(|| operands.next().zip(operands.next())).collect();
    let subject = subject.map(|subject| Box::new(subject.node));
    Ok(Typed { node: Node::Case { subject, arms, otherwise: Box::new(otherwise.node) }, of })
}
