//! From a variant's calls to its one answer.

use std::borrow::Cow;
use std::collections::BTreeSet;

use futures_util::future::{BoxFuture, join_all};
use veri_models::Said;

use crate::question::{self, Move};
use crate::record::{Answer, Cause, Failure};
use crate::variant::{Single, Turn, Variant};
use crate::{Stages, Stop};

pub(crate) type Reply = Result<Answer, Failure>;

/// One call about a frame.
pub(crate) struct Round<'a> {
    pub seat: String,
    pub single: &'a Single,
    /// The experts', for an arbiter.
    pub opinions: &'a [Answer],
    /// The earlier calls of this conversation: what the model said, and what it was then given.
    pub dialogue: &'a [(Said, Sequel<'a>)],
    /// The frame's depth, if the model may ask for a slice in this round.
    pub offer: Option<usize>,
}

pub(crate) enum Sequel<'a> {
    Turn(&'a Turn),
    /// For each of its calls, the slice from 1, or `None` past its allowance.
    Slices(Vec<Option<usize>>),
}

impl Round<'_> {
    /// Each slice that its dialogue shows, once.
    pub(crate) fn slices_shown(&self) -> Vec<usize> {
        let slices = self.dialogue.iter().flat_map(|(_, sequel)| match sequel {
            Sequel::Slices(numbers) => &numbers[..],
            Sequel::Turn(_) => &[],
        });
        Vec::from_iter(slices.flatten().copied().collect::<BTreeSet<_>>())
    }
}

/// Answers for one frame: a model when a run goes on, and the record in a replay.
pub(crate) trait Ask: Sync {
    /// The frame's slices.
    fn depth(&self) -> usize;

    fn ask<'a>(&'a self, round: Round<'a>) -> BoxFuture<'a, Result<Result<Said, Failure>, Stop>>;
}

/// One member's calls: for its answer, for the slices that it asks for, and for each further turn.
/// The last answer counts. If any call gives none, the member has none.
pub(crate) async fn converse(
    first: &Single,
    seat: String,
    opinions: &[Answer],
    stages: &Stages,
    ask: &dyn Ask,
) -> Result<Reply, Stop> {
    let (mut single, mut opinions) = (Cow::Borrowed(first), opinions);
    let (mut dialogue, mut turns, mut calls) = (Vec::new(), first.turns.iter(), 0);
    let mut slices_left = if ask.depth() > 1 { first.slices } else { 0 };
    loop {
        calls += 1;
        let seat = if calls == 1 { seat.clone() } else { format!("{seat}#{calls}") };
        let offer = (slices_left > 0 && single.slices > 0).then(|| ask.depth());
        let round = Round { seat, single: &single, opinions, dialogue: &dialogue, offer };
        let read = |said: Said| Ok((question::read(&said, stages, offer)?, said));
        match ask.ask(round).await?.and_then(read) {
            Err(failure) => return Ok(Err(failure)),
            Ok((Move::View(numbers), said)) => {
                let granted = (0..).zip(&numbers).map(|(at, it)| (at < slices_left).then_some(*it));
                dialogue.push((said, Sequel::Slices(granted.collect())));
                slices_left = slices_left.saturating_sub(numbers.len());
            }
            Ok((Move::Answer(answer), said)) => {
                match turns.find(|turn| turn.after.is_empty() || turn.after.contains(&answer.stage))
                {
                    None => return Ok(Ok(answer)),
                    Some(turn) if turn.fresh => {
                        (single, opinions, dialogue) =
                            (Cow::Owned(first.afresh(turn)), &[], Vec::new());
                    }
                    Some(turn) => dialogue.push((said, Sequel::Turn(turn))),
                }
            }
        }
    }
}

pub(crate) fn classify<'a>(
    variant: &'a Variant,
    seat: String,
    stages: &'a Stages,
    ask: &'a dyn Ask,
) -> BoxFuture<'a, Result<Reply, Stop>> {
    Box::pin(async move {
        // Every call under way is waited for, so that all that is paid for is recorded.
        let each = async |members: &'a [Variant]| {
            let seats = (1..).map(|number| format!("{seat}/{number}"));
            let asked = members.iter().zip(seats).map(|(it, seat)| classify(it, seat, stages, ask));
            let asked: Vec<_> = asked.collect();
            join_all(asked).await.into_iter().collect::<Result<Vec<Reply>, Stop>>()
        };
        match variant {
            Variant::Single(single) => converse(single, seat.clone(), &[], stages, ask).await,
            Variant::Poll(members) => Ok(tally(each(members).await?, stages)),
            Variant::Arbitrated { experts, arbiter } => match &each(&experts[..]).await?[..] {
                [Ok(first), Ok(second)] if first.stage == second.stage => Ok(Ok(first.clone())),
                [Err(failure), Err(_)] => Ok(Err(failure.clone())),
                replies => {
                    let opinions: Vec<Answer> = replies.iter().flatten().cloned().collect();
                    converse(arbiter, format!("{seat}/arbiter"), &opinions, stages, ask).await
                }
            },
        }
    })
}

/// The commonest answer, if most members gave one. A tie goes to the earliest stage.
fn tally(replies: Vec<Reply>, stages: &Stages) -> Reply {
    let answers: Vec<&Answer> = replies.iter().flatten().collect();
    let votes = |answer: &Answer| answers.iter().filter(|it| it.stage == answer.stage).count();
    let winner =
        answers.iter().min_by_key(|it| (std::cmp::Reverse(votes(it)), stages.rank(&it.stage)));
    if let Some(winner) = winner.filter(|_| 2 * answers.len() > replies.len()) {
        return Ok((*winner).clone());
    }
    let failure = replies.iter().find_map(|reply| reply.as_ref().err());
    let (cause, why) = failure.map_or((Cause::Reply, ""), |it| (it.cause, &it.message));
    Err(Failure::new(
        cause,
        format!("only {} of {} members answered: {why}", answers.len(), replies.len()),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn vote(stages: &[&str]) -> Option<String> {
        let reply = |stage: &&str| match *stage {
            "" => Err(Failure::new(Cause::Reply, "prose")),
            stage => Ok(Answer { stage: stage.into(), reasoning: String::new() }),
        };
        tally(stages.iter().map(reply).collect(), &Stages::default()).ok().map(|it| it.stage)
    }

    #[test]
    fn the_commonest_wins_a_tie_goes_early_and_a_minority_is_no_answer() {
        assert_eq!(vote(&["bean", "comma", "comma"]).unwrap(), "comma");
        assert_eq!(vote(&["comma", "", "bean"]).unwrap(), "bean");
        assert_eq!(vote(&["comma", "", ""]), None);
        assert_eq!(vote(&["comma", ""]), None);
    }
}
