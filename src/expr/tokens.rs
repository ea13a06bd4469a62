//! Prepares text for `sqlparser`: checks its size, and tells field names from keywords.

use std::any::TypeId;

use anyhow::{Result, ensure};
use sqlparser::dialect::{Dialect, GenericDialect, Precedence};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, Tokenizer};

use super::limits::{MAX_DEPTH, MAX_OPERATORS, MAX_SOURCE_BYTES};

/// Standard SQL, with `//` and without the extensions that would change what a field's name means.
#[derive(Debug)]
struct Expressions;

impl Dialect for Expressions {
    fn dialect(&self) -> TypeId {
        TypeId::of::<GenericDialect>()
    }

    fn is_identifier_start(&self, letter: char) -> bool {
        letter.is_alphabetic() || matches!(letter, '_' | '@')
    }

    fn is_identifier_part(&self, letter: char) -> bool {
        letter.is_alphanumeric() || matches!(letter, '_' | '@' | '$')
    }

    /// Every word that is still a keyword is meant as one, so its errors are not to be hidden.
    fn is_reserved_for_identifier(&self, _: Keyword) -> bool {
        true
    }

    fn supports_filter_during_aggregation(&self) -> bool {
        true
    }

    fn supports_comma_separated_trim(&self) -> bool {
        true
    }

    fn supports_numeric_literal_underscores(&self) -> bool {
        true
    }

    fn allow_extract_custom(&self) -> bool {
        true
    }

    /// As in PostgreSQL, `||` binds less tightly than arithmetic.
    fn get_next_precedence(&self, parser: &Parser) -> Option<Result<u8, ParserError>> {
        let joins = parser.peek_token_ref().token == Token::StringConcat;
        joins.then(|| Ok(self.prec_value(Precedence::PgOther)))
    }
}

/// A parser at the start of `source`.
pub(super) fn parser(source: &str) -> Result<Parser<'static>> {
    ensure!(source.len() <= MAX_SOURCE_BYTES, "the text is longer than {MAX_SOURCE_BYTES} bytes");
    let mut tokens = Tokenizer::new(&Expressions, source).tokenize_with_location()?;
    tokens.retain(|token| !matches!(token.token, Token::Whitespace(_)));
    ensure!(!tokens.is_empty(), "the expression is empty");

    let last_when = tokens.iter().rposition(|token| keyword(&token.token) == Keyword::WHEN);
    let (mut wants_operand, mut operators) = (true, 0);
    for index in 0..tokens.len() {
        let around = |offset: isize| {
            let token = index.checked_add_signed(offset).and_then(|index| tokens.get(index));
            token.map_or(&Token::EOF, |token| &token.token)
        };
        let (token, when_follows) = (around(0), Some(index) < last_when);
        if !wants_operand {
            // The parser builds a chain of operators in a loop, so its own limit does not see it.
            operators += usize::from(!matches!(token, Token::Comma | Token::RParen));
            ensure!(operators <= MAX_OPERATORS, "there are more than {MAX_OPERATORS} operators");
            wants_operand = leads_to_operand(token);
        } else if let Some(more) =
            opening_keyword([around(-2), around(-1)], token, around(1), when_follows)
        {
            wants_operand = more;
        } else {
            wants_operand = matches!(token, Token::LParen | Token::Minus | Token::Plus);
            if let Token::Word(word) = &mut tokens[index].token {
                word.keyword = Keyword::NoKeyword;
            }
        }
    }
    let parser = Parser::new(&Expressions).with_recursion_limit(MAX_DEPTH + 1);
    Ok(parser.with_tokens_with_locations(tokens))
}

fn keyword(token: &Token) -> Keyword {
    match token {
        Token::Word(word) => word.keyword,
        _ => Keyword::NoKeyword,
    }
}

/// Whether an operand comes after `token`, which itself follows one.
fn leads_to_operand(token: &Token) -> bool {
    use Keyword::*;
    match token {
        Token::Word(word) => matches!(
            word.keyword,
            AND | OR
                | BETWEEN
                | LIKE
                | ILIKE
                | RLIKE
                | REGEXP
                | WHEN
                | THEN
                | ELSE
                | FROM
                | FOR
                | IN
        ),
        Token::RParen | Token::RBracket | Token::DoubleColon => false,
        Token::Number(..) | Token::SingleQuotedString(_) => false,
        _ => true,
    }
}

/// Where an operand begins, a word is a name unless what is around it makes it a keyword. For a
/// keyword, this says whether the operand is still to come.
fn opening_keyword(
    before: [&Token; 2],
    token: &Token,
    next: &Token,
    when_follows: bool,
) -> Option<bool> {
    use Keyword::*;
    let opens = |function| keyword(before[0]) == function && *before[1] == Token::LParen;
    let next_is_text = matches!(next, Token::SingleQuotedString(_));
    let next_is_literal = next_is_text || matches!(next, Token::Number(..));
    let next_is_operand = next_is_literal
        || matches!(next, Token::LParen)
        || matches!(next, Token::Word(word) if !matches!(word.keyword, AS | IS | AND | OR | IN | THEN | ELSE));
    let is_keyword = match keyword(token) {
        _ if *before[1] == Token::Period => false,
        NULL | TRUE | FALSE => return Some(false),
        NOT => true,
        CASE => when_follows && (next_is_operand || matches!(next, Token::Minus)),
        WHEN => keyword(before[1]) == CASE,
        WHERE => opens(FILTER),
        DISTINCT => *before[1] == Token::LParen && next_is_operand,
        BOTH | LEADING | TRAILING => opens(TRIM) && next_is_operand,
        FROM => matches!(keyword(before[1]), BOTH | LEADING | TRAILING),
        INTERVAL => next_is_literal,
        TIMESTAMP | DATE => next_is_text,
        CAST | TRY_CAST | EXTRACT | POSITION | SUBSTR | SUBSTRING | TRIM => *next == Token::LParen,
        _ => false,
    };
    is_keyword.then_some(true)
}
