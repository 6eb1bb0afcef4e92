//! From a variant's calls to its one answer.

use futures_util::future::{BoxFuture, join_all};

use crate::record::{Answer, Cause, Failure};
use crate::variant::{Single, Variant};
use crate::{Stages, Stop};

pub(crate) type Reply = Result<Answer, Failure>;

/// Answers for one frame: a model when a run goes on, and the record in a replay.
pub(crate) trait Ask: Sync {
    /// `opinions` are the experts', for an arbiter.
    fn ask<'a>(
        &'a self,
        seat: String,
        single: &'a Single,
        opinions: Vec<Answer>,
    ) -> BoxFuture<'a, Result<Reply, Stop>>;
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
            Variant::Single(single) => ask.ask(seat.clone(), single, Vec::new()).await,
            Variant::Poll(members) => Ok(tally(each(members).await?, stages)),
            Variant::Arbitrated { experts, arbiter } => match &each(&experts[..]).await?[..] {
                [Ok(first), Ok(second)] if first.stage == second.stage => Ok(Ok(first.clone())),
                [Err(failure), Err(_)] => Ok(Err(failure.clone())),
                replies => {
                    let opinions = replies.iter().flatten().cloned().collect();
                    ask.ask(format!("{seat}/arbiter"), arbiter, opinions).await
                }
            },
        }
    })
}

/// The commonest answer, if most members gave one. A tie goes to the earliest stage, because
/// moving on cannot be undone.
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
