//! The rising series of stages that fits a subject's answers best.

/// Frames in a row that must be at a stage, or past it, before it is borne out: the first, and two
/// more. Each answer that goes back takes one more.
pub(crate) const BEARING_OUT: isize = 3;

/// One frame's answer.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Vote {
    pub rank: usize,
    /// An answer for a frame with nothing in it stands if it fits, and overrules no other.
    pub is_blank: bool,
}

/// The answers that are overruled; then how far they are moved; then the squares of the steps, so
/// that of two such series the one without a leap wins.
type Cost = [usize; 3];

/// One rank for each vote. Only ranks that were answered are used.
pub(crate) fn fit(votes: &[Vote]) -> Vec<usize> {
    let mut ranks: Vec<usize> = votes.iter().map(|vote| vote.rank).collect();
    if ranks.is_sorted() {
        return ranks;
    }
    ranks.sort_unstable();
    ranks.dedup();
    let arriving = |before: &[Cost], from: usize, to: usize| {
        let [overruled, moved, steps] = before[from];
        [overruled, moved, steps + (ranks[to] - ranks[from]).pow(2)]
    };
    // For each frame and rank, the least cost of any rising series that is there by then.
    let mut table: Vec<Vec<Cost>> = Vec::with_capacity(votes.len());
    for vote in votes {
        let cost = |to: usize| {
            let best =
                table.last().and_then(|it| (0..=to).map(|from| arriving(it, from, to)).min());
            let ([overruled, moved, steps], distance) =
                (best.unwrap_or_default(), ranks[to].abs_diff(vote.rank));
            [overruled + usize::from(distance > 0 && !vote.is_blank), moved + distance, steps]
        };
        table.push((0..ranks.len()).map(cost).collect());
    }
    let path = |prefers_later: bool| {
        let mut next = None;
        let backwards = table.iter().rev().map(|costs| {
            let cost = |from: usize| next.map_or(costs[from], |to| arriving(costs, from, to));
            let tie = |from: usize| if prefers_later { ranks.len() - from } else { from };
            next = (0..=next.unwrap_or(ranks.len() - 1)).min_by_key(|it| (cost(*it), tie(*it)));
            ranks[next.unwrap_or(0)]
        });
        let mut path: Vec<usize> = backwards.collect();
        path.reverse();
        path
    };
    split_ties(&path(false), path(true))
}

/// Where the answers allow a transition early or late equally, as in `0 1 0 1`, it goes in the
/// middle. Either guess could cost two frames, and the middle costs one.
fn split_ties(earliest: &[usize], mut latest: Vec<usize>) -> Vec<usize> {
    let mut start = 0;
    while start < latest.len() {
        let length = (start..latest.len()).take_while(|at| earliest[*at] != latest[*at]).count();
        if start > 0 && start + length < latest.len() {
            let first_half = start..start + length / 2;
            latest[first_half.clone()].copy_from_slice(&earliest[first_half]);
        }
        start += length + 1;
    }
    latest
}

/// For each frame of a fitted series, whether the answers from its stage's onset bear that stage out.
pub(crate) fn borne_out(votes: &[Vote], fitted: &[usize]) -> Vec<bool> {
    let mut all = Vec::with_capacity(fitted.len());
    for stage in fitted.chunk_by(|a, b| a == b) {
        let mut support = 0;
        let is_borne_out = votes[all.len()..].iter().any(|vote| {
            support += if vote.rank >= stage[0] { 1 } else { -isize::from(!vote.is_blank) };
            support >= BEARING_OUT
        });
        all.extend(stage.iter().map(|_| is_borne_out));
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    fn votes(ranks: &[usize]) -> Vec<Vote> {
        ranks.iter().map(|rank| Vote { rank: *rank, is_blank: false }).collect()
    }

    #[test]
    fn one_wrong_answer_costs_at_most_its_own_frame() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..60 {
            // At either end, a stage of one or two frames cannot be told from an outlier.
            let (first, count) = (random.usize(..3), random.usize(1..6));
            let length =
                |stage| random.usize(if stage == 0 || stage == count - 1 { 3 } else { 2 }..7);
            let lengths: Vec<usize> = (0..count).map(length).collect();
            let truth: Vec<usize> =
                (first..).zip(lengths).flat_map(|(rank, length)| vec![rank; length]).collect();
            for (frame, wrong) in (0..truth.len()).flat_map(|it| (0..8).map(move |rank| (it, rank)))
            {
                let mut answers = truth.clone();
                answers[frame] = wrong;
                let fitted = fit(&votes(&answers));
                let errors = fitted.iter().zip(&truth).filter(|(a, b)| a != b).count();
                assert!(fitted.is_sorted() && errors <= 1, "{answers:?} gave {fitted:?}");
            }
        }
    }

    #[test]
    fn any_answers_give_a_rising_series_and_a_rising_series_is_left_alone() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..500 {
            let answers: Vec<usize> = (0..random.usize(..30)).map(|_| random.usize(..5)).collect();
            let fitted = fit(&votes(&answers));
            assert!(fitted.is_sorted() && fitted.iter().all(|rank| answers.contains(rank)));
            assert_eq!(fit(&votes(&fitted)), fitted);
        }
    }

    #[test]
    fn blank_frames_overrule_nothing_and_stand_where_they_fit() {
        let fitted = |blank: usize| {
            let mut all = votes(&[2, 2]);
            all.extend([Vote { rank: blank, is_blank: true }; 5]);
            fit(&all)
        };
        assert_eq!(fitted(0), [2; 7]);
        assert_eq!(fitted(3), [2, 2, 3, 3, 3, 3, 3]);
    }

    #[test]
    fn a_stage_is_borne_out_by_two_later_frames_and_one_more_for_each_doubt() {
        let last =
            |answers: &[usize]| borne_out(&votes(answers), &fit(&votes(answers))).pop().unwrap();
        assert!(!last(&[0, 0, 0, 1, 1]) && last(&[0, 0, 0, 1, 1, 1]));
        assert!(!last(&[0, 1, 1, 0, 1]) && last(&[0, 1, 1, 0, 1, 1]));
        assert!(last(&[1, 1, 1, 0]));
    }
}
