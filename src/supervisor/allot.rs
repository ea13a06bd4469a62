//! Shares the machine's cores out among the topologies.

use crate::runtime::CoreNeeds;

pub(super) struct Claim {
    pub(super) needs: CoreNeeds,
    /// How many its user has asked for, or zero.
    pub(super) asked: usize,
    /// Those that it has now, and keeps if it can.
    pub(super) held: Vec<usize>,
}

impl Claim {
    fn least(&self) -> usize {
        if self.needs.most == 0 { 0 } else { self.needs.least.max(self.asked) }
    }
}

/// The cores of each claim, besides those that it names. Earlier claims come first, and those for
/// which too few are left share the least used.
pub(super) fn allot(usable: &[usize], claims: &[Claim]) -> Vec<Vec<usize>> {
    let is_named = |core: &usize| claims.iter().any(|claim| claim.needs.named.contains(core));
    let mut free = Vec::from_iter(usable.iter().copied().filter(|core| !is_named(core)));
    let counts = counts(free.len(), claims);
    let mut allotted = vec![Vec::new(); claims.len()];
    for ((cores, claim), &count) in allotted.iter_mut().zip(claims).zip(&counts) {
        cores.extend(free.extract_if(.., |core| claim.held.contains(core)).take(count));
    }
    for (cores, &count) in allotted.iter_mut().zip(&counts) {
        cores.extend(free.drain(..count - cores.len()));
    }
    for (at, claim) in claims.iter().enumerate() {
        if allotted[at].len() < claim.least() {
            // A core that somebody asked for is the last to be shared.
            let cost = |core: &usize| {
                let users = claims.iter().zip(&allotted).filter(|(_, cores)| cores.contains(core));
                let insists = users.clone().any(|(user, _)| user.asked > 0 || user.needs.least > 1);
                (is_named(core) || insists, users.count(), !claim.held.contains(core))
            };
            let mut cheapest = usable.to_vec();
            cheapest.sort_by_key(cost);
            cheapest.truncate(claim.least());
            allotted[at] = cheapest;
        }
        allotted[at].sort_unstable();
    }
    allotted
}

/// How many of `free` cores each claim has to itself.
fn counts(mut free: usize, claims: &[Claim]) -> Vec<usize> {
    let mut take = |count: usize| free.checked_sub(count).map(|left| free = left).is_some();
    let mut counts = Vec::from_iter(
        claims.iter().map(Claim::least).map(|least| if take(least) { least } else { 0 }),
    );
    if claims.iter().zip(&counts).any(|(claim, &count)| count < claim.least()) {
        return counts;
    }
    // Those that can use more come first. The rest is good for child processes and threads that block.
    while let Some(next) = (0..claims.len())
        .filter(|&at| counts[at] > 0 && claims[at].asked == 0)
        .min_by_key(|&at| (counts[at] >= claims[at].needs.most, counts[at]))
        && take(1)
    {
        counts[next] += 1;
    }
    counts
}

#[cfg(test)]
mod tests {
    use super::*;

    fn claim(least: usize, most: usize, held: &[usize]) -> Claim {
        Claim { needs: CoreNeeds { named: Vec::new(), least, most }, asked: 0, held: held.to_vec() }
    }

    #[test]
    fn cores_are_shared_evenly_and_kept_where_they_can_be() {
        assert_eq!(allot(&[2, 3, 6, 7], &[claim(1, 9, &[])]), [[2, 3, 6, 7]]);
        let two = [claim(1, 9, &[6, 7]), claim(1, 9, &[])];
        assert_eq!(allot(&[2, 3, 6, 7], &two), [[6, 7], [2, 3]]);
    }

    #[test]
    fn a_small_topology_leaves_the_rest_to_a_large_one() {
        let cores = allot(&[0, 1, 2, 3], &[claim(1, 1, &[]), claim(1, 9, &[])]);
        assert_eq!(cores, [vec![0], vec![1, 2, 3]]);
    }

    #[test]
    fn cores_that_are_named_or_asked_for_are_left_alone() {
        let mut named = claim(0, 0, &[]);
        named.needs.named = vec![0];
        let asks = Claim { asked: 2, ..claim(1, 9, &[]) };
        let cores = allot(&[0, 1, 2, 3], &[named, asks, claim(1, 9, &[]), claim(1, 9, &[])]);
        assert_eq!(cores, [vec![], vec![1, 2], vec![3], vec![3]]);
    }

    #[test]
    fn too_few_cores_are_shared_in_turn() {
        let claims = [(); 4].map(|()| claim(1, 9, &[]));
        assert_eq!(allot(&[0, 1], &claims), [[0], [1], [0], [1]]);
    }
}
