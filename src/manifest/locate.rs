//! Finds the line that a message of the library is about, by the names that it quotes.

use super::tree::{Node, Place};

/// The place, in `nodes`, of the last name that `message` quotes before its hint.
pub(super) fn locate<'n>(message: &str, nodes: &[&'n Node]) -> Option<&'n Place> {
    let complaint = message.split("; ").next().unwrap_or_default();
    let names = Vec::from_iter(complaint.split('`').skip(1).step_by(2).take(8));
    let mut names = names.into_iter().rev().filter(|name| !name.is_empty());
    names.find_map(|name| nodes.iter().find_map(|node| mention(node, name)))
}

fn mention<'n>(node: &'n Node, name: &str) -> Option<&'n Place> {
    if let Some(text) = node.text() {
        return has_word(text, name).then_some(&node.place);
    }
    let mut entries = node.entries().iter().filter(|entry| entry.key != "id");
    let mut items = node.items().iter().filter(|item| !std::ptr::eq(*item, node));
    entries
        .find_map(
            |entry| {
                if entry.key == name { Some(&entry.place) } else { mention(&entry.value, name) }
            },
        )
        .or_else(|| items.find_map(|item| mention(item, name)))
}

fn has_word(text: &str, word: &str) -> bool {
    let is_letter = |letter: char| letter.is_alphanumeric() || letter == '_';
    text.match_indices(word).any(|(at, _)| {
        !text[..at].ends_with(is_letter) && !text[at + word.len()..].starts_with(is_letter)
    })
}
