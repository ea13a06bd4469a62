//! Keeps a parameter's value a value inside SQL.

use crate::manifest::tree::Scalar;

/// What the text so far has left open.
#[derive(Clone, Copy)]
enum Within {
    Code,
    Quotes(char),
    LineComment,
    Comment,
}

/// The text, with each part that came from a parameter written as a literal.
pub(super) fn with_literals(scalar: &Scalar) -> String {
    let (mut sql, mut within, mut done) = (String::new(), Within::Code, 0);
    for insert in &scalar.inserts {
        let (written, value) = (&scalar.text[done..insert.start], &scalar.text[insert.clone()]);
        within = within.after(written);
        sql += written;
        sql += &match within {
            Within::Code if is_bare(value) && value.starts_with('-') => format!("({value})"),
            Within::Code if is_bare(value) => value.to_owned(),
            // The spaces keep it apart from a quote or a prefix beside it.
            Within::Code => format!(" '{}' ", value.replace('\'', "''")),
            Within::Quotes(quote) => value.replace(quote, &format!("{quote}{quote}")),
            Within::LineComment | Within::Comment => " ".to_owned(),
        };
        done = insert.end;
    }
    sql + &scalar.text[done..]
}

/// Whether `value` is a number or a bool. JSON's numbers leave out codes such as `007`.
fn is_bare(value: &str) -> bool {
    matches!(value, "true" | "false") || value.parse::<serde_json::Number>().is_ok()
}

impl Within {
    fn after(mut self, sql: &str) -> Self {
        let mut letters = sql.chars().peekable();
        while let Some(letter) = letters.next() {
            let mut then = |next: char| letters.next_if_eq(&next).is_some();
            self = match (self, letter) {
                (Self::Code, '\'' | '"' | '`') => Self::Quotes(letter),
                (Self::Code, '-') if then('-') => Self::LineComment,
                (Self::Code, '/') if then('*') => Self::Comment,
                (Self::Quotes(quote), _) if letter == quote => Self::Code,
                (Self::LineComment, '\n') => Self::Code,
                (Self::Comment, '*') if then('/') => Self::Code,
                _ => self,
            };
        }
        self
    }
}
