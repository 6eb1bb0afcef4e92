//! From a frame's answer to its stage. A run and a replay both go through here.

use std::collections::BTreeMap;

use veri_kernel::{
    Attribution, Bank, Basis, Claim, Finding, Observation, SnapshotId, Standing, Verdict, admit,
    decide,
};

use crate::order::{self, Vote};
use crate::pipeline::{Ask, classify, converse};
use crate::record::{Failure, Revision, Row, Setup, Staged};
use crate::variant::Variant;
use crate::{Stages, Stop};

// The claims about an answer. Each is settled by the verifier of the same name.
const ORDER: &str = "order";
const BORNE_OUT: &str = "borne_out";
pub(crate) const CRITIC: &str = "critic";

/// The stage that a subject had reached before `frame`.
pub(crate) fn reached(rows: &BTreeMap<usize, Row>, frame: usize) -> Option<String> {
    rows.range(..frame).rev().find_map(|(_, row)| row.staged.stage.clone())
}

/// Asks the variant, and the critic about a step forward. [`settle`] then gives the stage.
pub(crate) async fn answer(
    setup: &Setup,
    variant: &Variant,
    reached: Option<String>,
    ask: &dyn Ask,
) -> Result<Staged, Stop> {
    let stages = &setup.task.stages;
    let answer = match classify(variant, "variant".into(), stages, ask).await? {
        Ok(answer) => answer,
        Err(failure) => return Ok(Staged::failed(failure)),
    };
    let rank = |stage: &str| stages.rank(stage).unwrap_or(0);
    let (raw, floor) = (rank(&answer.stage), reached.as_deref().map_or(0, rank));
    let mut staged =
        Staged { raw: Some(answer.stage), reasoning: Some(answer.reasoning), ..Staged::default() };
    if setup.verifies && setup.critic.is_some() && raw > floor {
        match converse(&variant.for_critic(), CRITIC.into(), &[], stages, ask).await? {
            Ok(second) => {
                staged.agreed = Some(stages.names()[rank(&second.stage).clamp(floor, raw)].clone())
            }
            Err(Failure { cause, message }) => {
                staged.failure =
                    Some(Failure::new(cause, format!("the critic gave no answer: {message}")));
            }
        }
    }
    Ok(staged)
}

/// Gives `row` its stage, in the light of the subject's earlier frames, and returns what its answer
/// changes for those.
pub(crate) fn settle(
    setup: &Setup,
    rows: &BTreeMap<usize, Row>,
    row: &mut Row,
) -> Result<Vec<Revision>, Stop> {
    if !setup.verifies {
        row.staged.stage = row.staged.raw.clone();
        return Ok(Vec::new());
    }
    let stages = &setup.task.stages;
    let vote =
        |row: &Row| Some(Vote { rank: stages.rank(row.staged.vote()?)?, is_blank: row.is_blank });
    let all = rows.range(..row.frame).map(|(_, row)| row).chain([&*row]);
    let (answered, votes): (Vec<&Row>, Vec<Vote>) =
        all.filter_map(|it| Some((it, vote(it)?))).unzip();
    let fitted = order::fit(&votes);
    let mut revisions = Vec::new();
    for ((it, rank), is_borne_out) in
        answered.iter().zip(&fitted).zip(order::borne_out(&votes, &fitted))
    {
        let best = &stages.names()[*rank];
        if it.staged.stage.as_ref() != Some(best) || it.staged.provisional == is_borne_out {
            revisions.push(judge(it, best, is_borne_out, stages)?);
        }
    }
    revisions.pop_if(|own| own.frame == row.frame).into_iter().for_each(|own| own.apply(row));
    Ok(revisions)
}

/// Has the kernel decide on a frame's answer. `best` is the stage that fits all the answers.
fn judge(row: &Row, best: &str, is_borne_out: bool, stages: &Stages) -> Result<Revision, Stop> {
    let (Some(raw), Some(vote), Some(content)) = (&row.staged.raw, row.staged.vote(), row.content)
    else {
        return Err(Stop::infrastructure("a frame without an answer cannot be verified"));
    };
    let check = |name: &str, holds: bool, message: String| match holds {
        true => Observation::Holds,
        false => Observation::Fails { finding: Finding::new(name, message) },
    };
    let direction = if stages.rank(vote) < stages.rank(best) { "early" } else { "late" };
    let misfit =
        format!("{vote} is too {direction} for the other frames' answers, which fit {best} here");
    let mut checks = vec![
        (ORDER, Basis::Measured, Some(check(ORDER, vote == best, misfit))),
        // Until later frames bear the stage out, there is no evidence either way.
        (BORNE_OUT, Basis::Measured, is_borne_out.then_some(Observation::Holds)),
    ];
    if row.staged.agreed.is_some() {
        let doubt = format!("the critic does not yet see {raw}");
        checks.push((CRITIC, Basis::Judged, Some(check(CRITIC, vote == raw, doubt))));
    }
    let claim =
        |name: &str| Claim::new(name, format!("the stage passes the {name} check"), name.into());
    let bank = Bank::try_from(checks.iter().map(|check| claim(check.0)).collect::<Vec<_>>());
    let (bank, frame) = (bank.map_err(Stop::infrastructure)?, SnapshotId(content));
    let admitted = checks.into_iter().filter_map(|(name, basis, observation)| {
        Some(admit(
            &bank,
            &Attribution::new(name, basis).report(name.into(), frame, [], observation?),
        ))
    });
    let admitted: Vec<_> = admitted.collect::<Result<_, _>>().map_err(Stop::infrastructure)?;
    let decision = decide(&bank, &admitted, frame);
    let stage = match decision.verdict {
        Verdict::Accept | Verdict::Unknown => raw,
        Verdict::Reject => best,
    };
    Ok(Revision {
        frame: row.frame,
        was: row.staged.stage.clone(),
        stage: stage.into(),
        provisional: decision.standing(&BORNE_OUT.into()) != Standing::Holds,
        decision,
    })
}
