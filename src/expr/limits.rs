//! The limits on an expression or a select list. Past one, it is refused.

/// The length of the text.
pub const MAX_SOURCE_BYTES: usize = 64 << 10;

/// The operators, keywords and calls in the text. The items of an `IN` list do not count.
pub const MAX_OPERATORS: usize = 2_000;

/// How deep operators, calls and brackets nest. Each `+` of `a + b + c` is a level, while a chain
/// of `AND`, `OR` or `||` is one.
pub const MAX_DEPTH: usize = 100;

/// The regular expressions in the text, among them the `LIKE` patterns that need one.
pub const MAX_PATTERNS: usize = 100;

/// The size of one compiled regular expression.
pub const MAX_PATTERN_BYTES: usize = 4 << 20;

/// How often a `HAVING` condition uses the names of its select list.
pub const MAX_ALIAS_USES: usize = 100;

/// The text that functions build for one row, all together. Text that is only read or cut does not
/// count.
pub const MAX_BUILT_BYTES: usize = 16 << 20;
