//! Turns `sqlparser`'s tree into [`Term`]s, and refuses the SQL that has no meaning here.

use std::fmt::Display;

use anyhow::{Error, Result, anyhow, bail, ensure};
use sqlparser::ast::{
    self, AccessExpr, BinaryOperator, CastKind, DuplicateTreatment, Expr as Sql, FunctionArg,
    FunctionArgExpr, FunctionArguments, Ident, InTarget, Subscript, TrimWhereField, UnaryOperator,
};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::Token;

use super::arithmetic::Arithmetic;
use super::cast::Target;
use super::compare::Comparison;
use super::interval::Interval;
use super::limits::MAX_DEPTH;
use super::pattern::Syntax;
use super::term::{Call, Form, Name, Spelling, Term};
use super::{brief, tokens};
use crate::tuple::{Decimal, Value};

/// One entry of a select list.
pub(super) enum Item {
    /// `*`, without the fields that are named.
    All {
        except: Vec<Name>,
    },
    One {
        term: Term,
        source: String,
        alias: Option<String>,
    },
}

pub(super) fn expression(source: &str) -> Result<Term> {
    let mut parser = tokens::parser(source)?;
    let sql = parser.parse_expr().map_err(explain)?;
    expect_end(&parser, "an operator")?;
    lower(&sql, 0)
}

pub(super) fn select_list(source: &str) -> Result<Vec<Item>> {
    let mut parser = tokens::parser(source)?;
    let mut items = vec![item(&mut parser)?];
    while parser.consume_token(&Token::Comma) {
        items.push(item(&mut parser)?);
    }
    expect_end(&parser, "an operator, AS or a comma")?;
    Ok(items)
}

fn item(parser: &mut Parser<'_>) -> Result<Item> {
    if parser.consume_token(&Token::Mul) {
        let except = parser.parse_optional_select_item_except().map_err(explain)?;
        let names = except.iter().flat_map(|list| {
            std::iter::once(&list.first_element).chain(&list.additional_elements).map(name)
        });
        return Ok(Item::All { except: names.collect() });
    }
    let sql = parser.parse_expr().map_err(explain)?;
    // Without the AS, a forgotten comma would rename one field and lose another.
    let alias = parser.parse_keyword(Keyword::AS).then(|| parser.parse_identifier());
    let alias = alias.transpose().map_err(explain)?.map(|alias| alias.value);
    Ok(Item::One { term: lower(&sql, 0)?, source: sql.to_string(), alias })
}

fn expect_end(parser: &Parser<'_>, wanted: &str) -> Result<()> {
    match parser.peek_token_ref() {
        next if next.token == Token::EOF => Ok(()),
        next => parser.expected_ref(wanted, next).map_err(explain),
    }
}

fn explain(error: ParserError) -> Error {
    match error {
        ParserError::RecursionLimitExceeded => too_deep(),
        ParserError::ParserError(text) | ParserError::TokenizerError(text) => {
            anyhow!(
                text.replacen("Expected:", "expected", 1).replace("found: EOF", "found the end")
            )
        }
    }
}

fn too_deep() -> Error {
    anyhow!("the expression nests more than {MAX_DEPTH} deep")
}

fn unsupported(sql: &impl Display) -> Error {
    anyhow!("`{}` is not supported", brief(sql))
}

fn name(ident: &Ident) -> Name {
    Name { text: ident.value.clone(), quoted: ident.quote_style.is_some() }
}

fn lower_all<'s>(all: impl IntoIterator<Item = &'s Sql>, depth: usize) -> Result<Vec<Term>> {
    all.into_iter().map(|sql| lower(sql, depth + 1)).collect()
}

fn lower(sql: &Sql, depth: usize) -> Result<Term> {
    ensure!(depth <= MAX_DEPTH, too_deep());
    match sql {
        Sql::Nested(inner) => lower(inner, depth + 1),
        Sql::Function(function) => call(function, depth),
        Sql::CompoundFieldAccess { root, access_chain } => access(root, access_chain, depth),
        _ => match leaf(sql)? {
            Some(term) => Ok(term),
            None => {
                let (head, operands, negated) = parts(sql)?;
                let operands = lower_all(operands, depth)?;
                Ok(head.apply(operands).negated_if(negated))
            }
        },
    }
}

fn leaf(sql: &Sql) -> Result<Option<Term>> {
    Ok(Some(match sql {
        Sql::Identifier(ident) => Term::Path(vec![name(ident)]),
        Sql::CompoundIdentifier(path) if path.len() > MAX_DEPTH => return Err(too_deep()),
        Sql::CompoundIdentifier(path) => Term::Path(path.iter().map(name).collect()),
        Sql::Value(value) => literal(&value.value)?,
        Sql::TypedString(typed) => {
            let cast = Form::Cast { target: Target::of(&typed.data_type)?, or_null: false };
            Term::Apply(cast, vec![literal(&typed.value.value)?])
        }
        Sql::Interval(ast::Interval { value, leading_field, last_field: None, .. }) => {
            let Some(Term::Literal(amount)) = leaf(value)? else { return Err(unsupported(sql)) };
            let unit = leading_field.as_ref().map(ToString::to_string).unwrap_or_default();
            Term::Interval(format!("{amount} {unit}").trim().parse::<Interval>()?)
        }
        // The least integer has no positive form.
        Sql::UnaryOp { op: UnaryOperator::Minus, expr } => match &**expr {
            Sql::Value(ast::ValueWithSpan { value: ast::Value::Number(digits, _), .. }) => {
                Term::Literal(number(&format!("-{digits}"))?)
            }
            _ => return Ok(None),
        },
        _ => return Ok(None),
    }))
}

fn literal(value: &ast::Value) -> Result<Term> {
    Ok(Term::Literal(match value {
        ast::Value::Null => Value::Null,
        ast::Value::Boolean(value) => Value::Bool(*value),
        ast::Value::Number(digits, false) => number(digits)?,
        ast::Value::SingleQuotedString(text) | ast::Value::EscapedStringLiteral(text) => {
            text.as_str().into()
        }
        other => return Err(unsupported(other)),
    }))
}

fn number(digits: &str) -> Result<Value> {
    let digits = digits.replace('_', "");
    let exact = digits.parse().map(Value::Int).ok();
    let exact = exact.or_else(|| Decimal::from_str_exact(&digits).map(Value::Decimal).ok());
    let rounded = || digits.parse().ok().filter(|float: &f64| float.is_finite()).map(Value::Float);
    let value = if digits.contains(['e', 'E']) { rounded() } else { exact.or_else(rounded) };
    value.ok_or_else(|| anyhow!("the number {} is out of range", brief(&digits)))
}

/// What takes the operands of a piece of syntax.
enum Head {
    Form(Form),
    /// The same, with one more operand at the end.
    FormWith(Form, Value),
    Function(&'static str),
    Extract(String),
}

impl Head {
    fn apply(self, mut operands: Vec<Term>) -> Term {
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
fn parts(sql: &Sql) -> Result<(Head, Vec<&Sql>, bool)> {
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

fn access(root: &Sql, chain: &[AccessExpr], depth: usize) -> Result<Term> {
    let depth = depth + chain.len();
    chain.iter().try_fold(lower(root, depth)?, |term, step| match (term, step) {
        (Term::Path(mut path), AccessExpr::Dot(Sql::Identifier(member))) => {
            path.push(name(member));
            Ok(Term::Path(path))
        }
        (term, AccessExpr::Dot(Sql::Identifier(member))) => {
            Ok(Term::Apply(Form::Member(name(member)), vec![term]))
        }
        (term, AccessExpr::Subscript(Subscript::Index { index })) => {
            Ok(Term::Apply(Form::Index, vec![term, lower(index, depth)?]))
        }
        _ => Err(unsupported(step)),
    })
}

fn call(function: &ast::Function, depth: usize) -> Result<Term> {
    let plain = function.over.is_none()
        && function.within_group.is_empty()
        && function.null_treatment.is_none()
        && function.parameters == FunctionArguments::None;
    let list = match &function.args {
        FunctionArguments::List(list) if plain && list.clauses.is_empty() => list,
        _ => return Err(unsupported(function)),
    };
    let star = matches!(list.args[..], [FunctionArg::Unnamed(FunctionArgExpr::Wildcard)]);
    let args = list.args.iter().filter(|_| !star).map(|arg| match arg {
        FunctionArg::Unnamed(FunctionArgExpr::Expr(sql)) => lower(sql, depth + 1),
        _ => bail!("`{}` cannot be an argument", brief(arg)),
    });
    Ok(Term::Call(Box::new(Call {
        name: function.name.to_string().to_lowercase(),
        args: args.collect::<Result<_>>()?,
        star,
        distinct: list.duplicate_treatment == Some(DuplicateTreatment::Distinct),
        filter: lower_all(function.filter.as_deref(), depth)?.pop(),
        source: Spelling(brief(function)),
    })))
}
