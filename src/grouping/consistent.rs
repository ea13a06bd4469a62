//! Consistent hashing, by Ertl's JumpBackHash. Changing it moves keys between tasks.
//!
//! As tasks are added one by one, a key moves to the `n`th with a chance of one in `n`. Its task is
//! the last one that it moved to. A key moves at least once between a power of two and the next
//! with a chance of a half, so one random word says which of those ranges have a move, and only
//! the highest of them need be searched. That takes constant time, and no table.

use crate::tuple::mix;

/// The index of one of `tasks` tasks. With one more task, a key stays or goes to the new one.
#[inline(never)]
pub(crate) fn consistent_task(hash: u64, tasks: usize) -> usize {
    let tasks = tasks as u32;
    let Some(top) = (tasks - 1).checked_ilog2() else { return 0 };
    let random = |draw: u64| mix(hash.wrapping_add(draw));
    let first = random(0);
    let ranges = (first ^ (first >> 32)) as u32 & (u32::MAX >> (31 - top));
    // The last move in the highest of `ranges`. Neighbouring ranges use different halves of the word.
    let last_move = |ranges: u32| {
        let Some(bit) = ranges.checked_ilog2() else { return 0 };
        let half = (first >> (32 * (ranges.count_ones() & 1))) as u32;
        (1 << bit) | (half & ((1 << bit) - 1))
    };
    let (mut task, mut draw) = (last_move(ranges), 0);
    // Only the top range can reach past the tasks. Go back through the moves before that one.
    while task >= tasks {
        draw += 1;
        task = (random(draw) >> (63 - top)) as u32;
        if task >> top == 0 {
            task = last_move(ranges ^ (1 << top));
        }
    }
    task as usize
}
