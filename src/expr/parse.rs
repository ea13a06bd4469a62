//! Turns `sqlparser`'s tree into [`Term`]s, and refuses the SQL that has no meaning here.

use anyhow::{Error, Result, anyhow, bail, ensure};
use sqlparser::ast::{
    self, AccessExpr, DuplicateTreatment, Expr as Sql, FunctionArg, FunctionArgExpr,
    FunctionArguments, Ident, Subscript, UnaryOperator,
};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::Token;

use super::cast::Target;
use super::forms::parts;
use super::interval::Interval;
use super::limits::MAX_DEPTH;
use super::term::{Call, Form, Name, Spelling, Term};
use super::wording::unsupported;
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
