use std::collections::{BTreeMap, BTreeSet, VecDeque};

use crate::ClaimId;

type Edges = BTreeMap<ClaimId, BTreeSet<ClaimId>>;

/// Which claims rest on which. It never holds a cycle, so nothing can rest on itself.
#[derive(Clone, Debug, Default)]
pub struct Dependencies {
    premises: Edges,
    conclusions: Edges,
}

/// The claims of a cycle, each resting on the next. The first is also the last.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", .0.iter().map(ClaimId::as_str).collect::<Vec<_>>().join(" → "))]
pub struct Cycle(pub Vec<ClaimId>);

impl Dependencies {
    /// Makes `conclusion` rest on `premises`. On an error it adds nothing.
    pub fn add(&mut self, conclusion: &ClaimId, premises: &[ClaimId]) -> Result<(), Cycle> {
        let reached = walk(&[&self.conclusions], [conclusion]);
        if let Some(premise) = premises.iter().find(|premise| reached.contains_key(premise)) {
            let back = std::iter::successors(Some(premise), |claim| reached[claim]);
            return Err(Cycle([conclusion].into_iter().chain(back).cloned().collect()));
        }
        for premise in premises {
            self.premises.entry(conclusion.clone()).or_default().insert(premise.clone());
            self.conclusions.entry(premise.clone()).or_default().insert(conclusion.clone());
        }
        Ok(())
    }

    /// The claims themselves, and all that rests on them: what falls when they fall.
    pub fn downstream<'a>(
        &'a self,
        claims: impl IntoIterator<Item = &'a ClaimId>,
    ) -> BTreeSet<&'a ClaimId> {
        walk(&[&self.conclusions], claims).into_keys().collect()
    }

    /// The claims themselves, and all that they rest on.
    pub fn upstream<'a>(
        &'a self,
        claims: impl IntoIterator<Item = &'a ClaimId>,
    ) -> BTreeSet<&'a ClaimId> {
        walk(&[&self.premises], claims).into_keys().collect()
    }

    /// The claims themselves, and all that a path joins to them in either direction.
    pub fn connected<'a>(
        &'a self,
        claims: impl IntoIterator<Item = &'a ClaimId>,
    ) -> BTreeSet<&'a ClaimId> {
        walk(&[&self.premises, &self.conclusions], claims).into_keys().collect()
    }
}

/// Each claim that can be reached, with the claim from which it was first reached.
fn walk<'a>(
    edges: &[&'a Edges],
    starts: impl IntoIterator<Item = &'a ClaimId>,
) -> BTreeMap<&'a ClaimId, Option<&'a ClaimId>> {
    let mut reached: BTreeMap<_, _> = starts.into_iter().map(|start| (start, None)).collect();
    let mut queue: VecDeque<&ClaimId> = reached.keys().copied().collect();
    while let Some(claim) = queue.pop_front() {
        for next in edges.iter().filter_map(|edges| edges.get(claim)).flatten() {
            reached.entry(next).or_insert_with(|| {
                queue.push_back(next);
                Some(claim)
            });
        }
    }
    reached
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cycle_is_refused_and_named() {
        let [a, b, c, d] = ["a", "b", "c", "d"].map(ClaimId::from);
        let mut graph = Dependencies::default();
        graph.add(&b, std::slice::from_ref(&a)).unwrap();
        graph.add(&c, &[b.clone(), d.clone()]).unwrap();
        let cycle = graph.add(&a, &[d.clone(), c.clone()]).unwrap_err();
        assert_eq!(cycle.to_string(), "a → c → b → a");
        assert_eq!(graph.upstream([&a]), [&a].into());
        assert_eq!(graph.downstream([&a]), [&a, &b, &c].into());
        assert_eq!(graph.connected([&a]), [&a, &b, &c, &d].into());
        assert_eq!(graph.add(&d, std::slice::from_ref(&d)).unwrap_err().to_string(), "d → d");
    }
}
