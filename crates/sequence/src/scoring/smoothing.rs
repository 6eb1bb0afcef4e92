//! What hindsight would make of one subject's answers, given that stages only move forward.

use crate::order::{Vote, fit};

/// The rising series that verification would choose for these answers.
pub(crate) fn viterbi(answers: &[usize]) -> Vec<usize> {
    fit(&answers.iter().map(|rank| Vote { rank: *rank, is_blank: false }).collect::<Vec<_>>())
}

/// The rising series that is nearest by least squares, rounded to stages.
pub(crate) fn isotonic(answers: &[usize]) -> Vec<usize> {
    // Each pool is a sum and a count.
    let mut pools: Vec<(usize, usize)> = Vec::new();
    for answer in answers {
        let mut pool = (*answer, 1);
        while let Some(above) = pools.pop_if(|last| last.0 * pool.1 > pool.0 * last.1) {
            pool = (pool.0 + above.0, pool.1 + above.1);
        }
        pools.push(pool);
    }
    let spread = |(sum, count): (usize, usize)| {
        std::iter::repeat_n((sum as f64 / count as f64).round_ties_even() as usize, count)
    };
    pools.into_iter().flat_map(spread).collect()
}

/// The calls that a search for the transitions would make, and whether it would give the same answers.
pub(crate) fn bisect(answers: &[usize]) -> (usize, bool) {
    fn between(answers: &[usize]) -> (usize, bool) {
        match answers {
            [first, inner @ .., last] if first == last => (0, inner.iter().all(|it| it == first)),
            [_, _, _, ..] => {
                let middle = (answers.len() - 1) / 2;
                let (left, right) = (between(&answers[..=middle]), between(&answers[middle..]));
                (1 + left.0 + right.0, left.1 && right.1)
            }
            _ => (0, true),
        }
    }
    let (calls, is_same) = between(answers);
    (calls + answers.len().min(2), is_same)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spike_is_smoothed_away_and_bisection_misses_it() {
        let answers = [0, 0, 2, 0, 0, 0, 1, 1];
        assert_eq!(viterbi(&answers), [0, 0, 0, 0, 0, 0, 1, 1]);
        assert_eq!(isotonic(&answers), [0, 0, 0, 0, 0, 0, 1, 1]);
        assert_eq!(bisect(&answers), (5, false));
    }

    #[test]
    fn smoothing_rises_and_leaves_a_rising_series_alone() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let mut answers: Vec<usize> =
                (0..random.usize(1..30)).map(|_| random.usize(..5)).collect();
            assert!(viterbi(&answers).is_sorted() && isotonic(&answers).is_sorted());
            answers.sort_unstable();
            assert_eq!((&viterbi(&answers), &isotonic(&answers)), (&answers, &answers));
            assert!(bisect(&answers).1);
        }
    }
}
