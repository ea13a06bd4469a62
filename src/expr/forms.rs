//! Says which [`Form`] or function each operator of SQL stands for.

use anyhow::Result;
use sqlparser::ast::{
    BinaryOperator, CastKind, Expr as Sql, InTarget, TrimWhereField, UnaryOperator,
};

use super::arithmetic::Arithmetic;
use super::cast::Target;
use super::compare::Comparison;
use super::pattern::Syntax;
use super::term::{Form, Term};
use super::wording::unsupported;
use crate::tuple::Value;

/// What takes the operands of a piece of syntax.
pub(super) enum Head {
    Form(Form),
    /// The same, with one more operand at the end.
    FormWith(Form, Value),
    Function(&'static str),
    Extract(String),
}

impl Head {
    pub(super) fn apply(self, mut operands: Vec<Term>) -> Term {
        match self {
            Self::Form(form) => Term::Apply(form, operands),
            Self::FormWith(form, last) => {
                operands.push(Term::Literal(last));
                Term::Apply(form, operands)
            }
            Self::Function(name) => Term::call(name, operands),
            Self::Extract(part) => {
                operands.insert(0, Term::Literal(part.into()));
                Term::call("date_part", operands)
            }
        }
    }
}

/// The head of `sql`, its operands, and whether the result is negated.
pub(super) fn parts(sql: &Sql) -> Result<(Head, Vec<&Sql>, bool)> {
    let form = Head::Form;
    let truth = |value: bool| Head::FormWith(Form::Distinct, value.into());
    let pattern = |syntax, ignore_case| form(Form::Match { syntax, ignore_case });
    Ok(match sql {
        Sql::BinaryOp { left, op, right } => return binary(left, op, right),
        Sql::UnaryOp { op: UnaryOperator::Not, expr } => (form(Form::Not), vec![expr], false),
        Sql::UnaryOp { op: sign @ (UnaryOperator::Minus | UnaryOperator::Plus), expr } => {
            let factor = if *sign == UnaryOperator::Minus { -1 } else { 1 };
            let times = Form::Arithmetic(Arithmetic::Multiply);
            (Head::FormWith(times, Value::Int(factor)), vec![expr], false)
        }
        Sql::IsNull(inner) | Sql::IsUnknown(inner) => (form(Form::IsNull), vec![inner], false),
        Sql::IsNotNull(inner) | Sql::IsNotUnknown(inner) => (form(Form::IsNull), vec![inner], true),
        Sql::IsTrue(inner) => (truth(true), vec![inner], true),
        Sql::IsNotTrue(inner) => (truth(true), vec![inner], false),
        Sql::IsFalse(inner) => (truth(false), vec![inner], true),
        Sql::IsNotFalse(inner) => (truth(false), vec![inner], false),
        Sql::IsDistinctFrom(a, b) => (form(Form::Distinct), vec![a, b], false),
        Sql::IsNotDistinctFrom(a, b) => (form(Form::Distinct), vec![a, b], true),
        Sql::Between { expr, negated, low, high } => {
            (form(Form::Between), vec![expr, low, high], *negated)
        }
        Sql::In { expr, target: InTarget::List(items), negated, .. } => {
            (form(Form::In), std::iter::once(&**expr).chain(items).collect(), *negated)
        }
        Sql::Like { negated, any: false, expr, pattern: wanted, escape_char }
        | Sql::ILike { negated, any: false, expr, pattern: wanted, escape_char } => {
            let operands = [&**expr, wanted].into_iter().chain(escape_char.as_deref()).collect();
            (pattern(Syntax::Like, matches!(sql, Sql::ILike { .. })), operands, *negated)
        }
        Sql::RLike { negated, expr, pattern: wanted, .. } => {
            (pattern(Syntax::Regex, false), vec![expr, wanted], *negated)
        }
        Sql::Cast { kind, expr, data_type, format: None } => {
            let or_null = matches!(kind, CastKind::TryCast);
            (form(Form::Cast { target: Target::of(data_type)?, or_null }), vec![expr], false)
        }
        Sql::Case { operand, conditions, else_result, .. } => {
            let case = Form::Case { has_subject: operand.is_some() };
            let arms = conditions.iter().flat_map(|arm| [&arm.condition, &arm.result]);
            let operands = operand.as_deref().into_iter().chain(arms).chain(else_result.as_deref());
            let head =
                if else_result.is_some() { form(case) } else { Head::FormWith(case, Value::Null) };
            (head, operands.collect(), false)
        }
        Sql::Extract { field, expr, .. } => (Head::Extract(field.to_string()), vec![expr], false),
        Sql::Position { expr, r#in } => (Head::Function("strpos"), vec![r#in, expr], false),
        Sql::Substring { expr, substring_from: Some(from), substring_for, .. } => {
            let operands = [&**expr, from].into_iter().chain(substring_for.as_deref());
            (Head::Function("substring"), operands.collect(), false)
        }
        Sql::Trim { expr, trim_where, trim_what, trim_characters } => {
            let function = match trim_where {
                Some(TrimWhereField::Leading) => "ltrim",
                Some(TrimWhereField::Trailing) => "rtrim",
                _ => "trim",
            };
            let letters = trim_what.as_deref().into_iter().chain(trim_characters.iter().flatten());
            (Head::Function(function), std::iter::once(&**expr).chain(letters).collect(), false)
        }
        _ => return Err(unsupported(sql)),
    })
}

fn binary<'s>(
    mut left: &'s Sql,
    op: &BinaryOperator,
    right: &'s Sql,
) -> Result<(Head, Vec<&'s Sql>, bool)> {
    use BinaryOperator::*;
    let regex = |ignore_case| Form::Match { syntax: Syntax::Regex, ignore_case };
    let form = match op {
        Plus => Form::Arithmetic(Arithmetic::Add),
        Minus => Form::Arithmetic(Arithmetic::Subtract),
        Multiply => Form::Arithmetic(Arithmetic::Multiply),
        Divide => Form::Arithmetic(Arithmetic::Divide),
        DuckIntegerDivide => Form::Arithmetic(Arithmetic::Quotient),
        Modulo => Form::Arithmetic(Arithmetic::Remainder),
        Eq => Form::Compare(Comparison::EQUAL),
        NotEq => Form::Compare(Comparison::UNEQUAL),
        Lt => Form::Compare(Comparison::LESS),
        LtEq => Form::Compare(Comparison::AT_MOST),
        Gt => Form::Compare(Comparison::GREATER),
        GtEq => Form::Compare(Comparison::AT_LEAST),
        PGRegexMatch | PGRegexNotMatch => regex(false),
        PGRegexIMatch | PGRegexNotIMatch => regex(true),
        And => Form::And,
        Or => Form::Or,
        StringConcat => Form::Concat,
        _ => return Err(unsupported(op)),
    };
    let mut operands = vec![right];
    while let (And | Or | StringConcat, Sql::BinaryOp { left: rest, op: same, right }) = (op, left)
        && same == op
    {
        operands.push(right);
        left = rest;
    }
    operands.push(left);
    operands.reverse();
    Ok((Head::Form(form), operands, matches!(op, PGRegexNotMatch | PGRegexNotIMatch)))
}
