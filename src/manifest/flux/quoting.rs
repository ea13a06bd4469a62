//! Keeps a value that is filled into a line of YAML from changing what is around it.

/// What the line so far has left open.
#[derive(Clone, Copy, Default)]
pub(super) enum Quoting {
    /// A value can begin here.
    #[default]
    Start,
    Plain,
    Quoted(char),
}

impl Quoting {
    pub(super) fn read(&mut self, text: &str) {
        let mut letters = text.chars().peekable();
        while let Some(letter) = letters.next() {
            *self = match (*self, letter) {
                (Self::Quoted('"'), '\\') => letters.next().map_or(*self, |_| *self),
                // A doubled quote opens again at once.
                (Self::Quoted(quote), _) if letter == quote => Self::Start,
                (Self::Quoted(_), _) | (_, ' ' | '\t') => *self,
                (Self::Start, '"' | '\'') => Self::Quoted(letter),
                (_, '[' | ',') | (Self::Start, '{' | '-') => Self::Start,
                (_, ':') if letters.peek() == Some(&' ') => Self::Start,
                _ => Self::Plain,
            };
        }
    }

    /// `value` as it must be written here, unless it would be a comment, an anchor or a tag.
    pub(super) fn fit(self, value: &str) -> Option<String> {
        match self {
            Self::Quoted('"') => Some(value.replace('\\', "\\\\").replace('"', "\\\"")),
            Self::Quoted(_) => Some(value.replace('\'', "''")),
            Self::Start if value.starts_with(['#', '&', '*', '!']) => None,
            Self::Start | Self::Plain => (!value.contains(" #")).then(|| value.to_owned()),
        }
    }
}
