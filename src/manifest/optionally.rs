/// Calls a builder's method only if the option was given.
pub(super) trait Optionally: Sized {
    fn with<T>(self, option: Option<T>, apply: impl FnOnce(Self, T) -> Self) -> Self {
        match option {
            Some(value) => apply(self, value),
            None => self,
        }
    }

    fn when(self, on: bool, apply: impl FnOnce(Self) -> Self) -> Self {
        if on { apply(self) } else { self }
    }
}

impl<T> Optionally for T {}
