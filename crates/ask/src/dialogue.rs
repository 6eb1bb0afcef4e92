//! The loop of a question: the model looks and proposes, and hears which claims failed.

use std::sync::{Arc, Mutex, PoisonError};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use veri_answer::errors::{failed_call, inconsistent, verifier_failed};
use veri_answer::judge::{self, Opinion};
use veri_answer::ruling::{inherit, outcome, replayed_attempts};
use veri_answer::text;
use veri_error::{Error, Result};
use veri_kernel::Verdict;
use veri_models::{Budget, Consultant, Message, Model, Occasion, Part, Request, Said};
use veri_store::{Caller, Event, Outcome, Recorder, Run};

use crate::answer::Answer;
use crate::checker::{Checked, Checker};
use crate::proposal::Proposal;
use crate::retrieval::search::search;
use crate::retrieval::{briefing, outline};

pub(crate) const INSTRUCTIONS: &str = include_str!("../prompts/ask_v2.md");
/// Searches, queries, pages and outlines of one run. Each makes every later request longer.
const MOST_LOOKS: usize = 12;
const LOOKS: [&str; 4] = ["search", "query", "page", "outline"];
/// Bytes of the passages that one search gives, and of an outline.
const LOOK_SIZE: usize = 16_000;
/// The names of the steps in the record.
const OPENING: &str = "opening";
const TURN: &str = "turn";
const ADVICE: &str = "advice";

/// One reply of the model, and the harness's response.
#[derive(Serialize, Deserialize)]
struct Turn {
    said: Said,
    /// What it asked to see, if it did that and proposed nothing.
    look: Option<String>,
    answer: Option<Answer>,
    /// Nothing, once the dialogue is over.
    response: Option<String>,
}

pub(crate) struct Dialogue {
    checker: Arc<Mutex<Checker>>,
    pub(crate) model: Model,
    judge: Option<Consultant>,
    budget: Budget,
}

impl Dialogue {
    pub(crate) fn new(
        checker: Checker,
        model: Model,
        judge: Option<Consultant>,
        budget: Budget,
    ) -> Self {
        Self { checker: Arc::new(Mutex::new(checker)), model, judge, budget }
    }

    /// Starts, or goes on from the record. The model gets one proposal an epoch.
    pub(crate) async fn run(&self, recorder: &Recorder) -> Result<(Outcome, Option<String>)> {
        let (inherited, epochs) = (inherit(recorder)?, recorder.run().spec()?.epochs as usize);
        let opening = match recorder.steps(OPENING)?.pop() {
            Some(blob) => String::from_utf8_lossy(&recorder.blobs().get(blob)?).into_owned(),
            None => {
                let opening = self.check(|it| it.opening()).await?;
                recorder.step(OPENING, &recorder.put(opening.as_bytes())?, None)?;
                opening
            }
        };
        loop {
            let turns: Vec<Turn> = recorder.steps(TURN)?;
            let proposals = turns.iter().filter(|turn| turn.look.is_none()).count();
            let is_over = turns.last().is_some_and(|turn| turn.response.is_none());
            if is_over || proposals >= inherited as usize + epochs {
                let answer = answer(recorder.run())?;
                self.advise(&answer, recorder).await?;
                return Ok((outcome(answer.verdict), None));
            }
            if let Err(reason) = self.budget.check(recorder) {
                return Ok((Outcome::BudgetSpent, Some(reason)));
            }
            let reply = self.model.call(&request(&opening, &turns)).await;
            let reply = match reply.map_err(|error| failed_call(error, recorder)) {
                Ok(reply) => reply,
                // What the failed call cost has spent the budget.
                Err(_) if self.budget.check(recorder).is_err() => continue,
                Err(error) => return Err(error),
            };
            let may_look = turns.len() - proposals < MOST_LOOKS;
            let (turn, checked) = self.check(move |it| respond(it, reply.said, may_look)).await?;

            let data = serde_json::to_value(&turn).map_err(inconsistent)?;
            let mut events =
                vec![Event::Step { name: TURN.into(), data, usage: Some(reply.usage) }];
            if let Some(Checked { ruling, exhibits, answer }) = checked {
                let number = turns.iter().filter(|turn| turn.answer.is_some()).count() as u32 + 1;
                let attempt = ruling.attempt(recorder, number, exhibits)?;
                events.push(Event::Attempt(veri_store::Attempt {
                    feedback: turn.response,
                    verifiers: answer.verifiers,
                    review: answer.review,
                    ..attempt
                }));
            }
            recorder.append_all(events)?;
        }
    }

    /// Off the runtime's threads, so that a long query cannot hold up a cancellation.
    async fn check<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Checker) -> T + Send + 'static,
    ) -> Result<T> {
        let checker = Arc::clone(&self.checker);
        let work = move || work(&mut checker.lock().unwrap_or_else(PoisonError::into_inner));
        tokio::task::spawn_blocking(work).await.map_err(verifier_failed)
    }

    async fn advise(&self, answer: &Answer, recorder: &Recorder) -> Result<()> {
        let Some(judge) = self.judge.as_ref().filter(|_| self.budget.check(recorder).is_ok())
        else {
            return Ok(());
        };
        let question = self.check(|it| it.asked.clone()).await?;
        let snapshot = recorder.run().summary()?.attempts.pop().map(|it| it.snapshot);
        let occasion =
            snapshot.map(|snapshot| Occasion { recorder, caller: Caller::Verifier, snapshot });
        let advice = advice(judge, &question, answer, occasion).await;
        Ok(advice.map_or(Ok(()), |advice| recorder.step(ADVICE, &advice, None))?)
    }
}

/// A judge's doubt about whether the answer is the one that the question meant.
pub(crate) async fn advice(
    judge: &Consultant,
    question: &str,
    answer: &Answer,
    occasion: Option<Occasion<'_>>,
) -> Option<String> {
    if answer.values.is_empty() {
        return None;
    }
    match judge::consult(judge, &answer.for_a_judge(question), occasion).await {
        Ok(Opinion::Finding) => {
            Some("The judge doubts that this is what the question meant.".into())
        }
        Ok(Opinion::NoFinding | Opinion::Abstain) => None,
        Err(error) => Some(format!("The judge could not be asked: {error}")),
    }
}

fn request(opening: &str, turns: &[Turn]) -> Request {
    let user = |text: &str| Message::User(vec![Part::Text(text.into())]);
    let exchanges = turns.iter().flat_map(|turn| {
        [Message::Model(turn.said.clone()), user(turn.response.as_deref().unwrap_or_default())]
    });
    let messages = [user(opening)].into_iter().chain(exchanges).collect();
    Request { system: Some(INSTRUCTIONS.into()), messages, cache: true, ..Request::default() }
}

fn respond(checker: &mut Checker, said: Said, may_look: bool) -> (Turn, Option<Checked>) {
    let reply = said.text();
    let json = text::object_in(&reply);
    let object = serde_json::from_str::<Value>(json).unwrap_or_default();
    let mut turn = Turn { said, look: None, answer: None, response: None };
    let checked =
        match LOOKS.into_iter().find(|it| !object[it].is_null() && object["claims"].is_null()) {
            None => text::parse("your reply", json).and_then(|it: Proposal| checker.check(&it)),
            Some(_) if !may_look => {
                Err(Error::bad_input("no search or query is left").at("your reply"))
            }
            Some(kind) => {
                let wanted =
                    object[kind].as_str().map_or_else(|| object[kind].to_string(), String::from);
                turn.response = Some(
                    look(checker, kind, &wanted, object["file"].as_str()).unwrap_or_else(|why| why),
                );
                return (Turn { look: Some(format!("{kind}: {wanted}")), ..turn }, None);
            }
        };
    turn.response = match &checked {
        Err(fault) => {
            Some(format!("{fault}\nReply with one JSON object that has claims and answer."))
        }
        Ok(Checked { answer, ruling, .. }) => {
            let is_declined = ruling.decision.reasons == [veri_kernel::Reason::NothingToCheck];
            (answer.verdict != Verdict::Accept && !is_declined && !answer.is_beyond_the_files()).then(|| {
                let faults: Vec<String> = answer.faults().collect();
                format!(
                    "These claims do not hold:\n{}\nSend the whole proposal again, corrected; or an \
                     empty one, if the files do not hold the answer.",
                    faults.join("\n")
                )
            })
        }
    };
    turn.answer = checked.as_ref().ok().map(|it| it.answer.clone());
    (turn, checked.ok())
}

/// What the model sees when it asks for more of the files.
fn look(
    checker: &mut Checker,
    kind: &str,
    wanted: &str,
    file: Option<&str>,
) -> Result<String, String> {
    if kind == "query" {
        return checker.explore(wanted).map(|it| briefing::result(&it));
    }
    let (files, named) = (&checker.files, if kind == "outline" { Some(wanted) } else { file });
    let documents: Vec<_> = match named.filter(|_| files.documents.len() > 1) {
        Some(name) => vec![&files.documents[files.index_of(name)?]],
        None => files.documents.iter().collect(),
    };
    match (kind, &documents[..]) {
        ("search", _) => Ok(search(&documents, wanted, LOOK_SIZE)),
        ("outline", [document]) => Ok(outline::outline(document, LOOK_SIZE)),
        (_, [document]) => {
            Ok(outline::page(document, wanted.parse().map_err(|_| "A page is one number.")?))
        }
        _ => Err("Name the file too, as in {\"page\": 3, \"file\": \"report.pdf\"}.".into()),
    }
}

/// The last answer of a run.
pub(crate) fn answer(run: &Run) -> Result<Answer> {
    let last = run.steps::<Turn>(TURN)?.into_iter().rev().find_map(|turn| turn.answer);
    Ok(Answer { advice: run.steps(ADVICE)?.pop(), ..last.unwrap_or_else(Answer::unproposed) }
        .attributed())
}

/// A line of progress for a step, if it is worth one.
pub(crate) fn narrate(name: &str, data: &Value) -> Option<String> {
    let turn = Turn::deserialize(data).ok().filter(|_| name == TURN)?;
    let unread = || turn.response.as_deref().and_then(|it| it.lines().next()).map(String::from);
    turn.look.clone().or_else(|| unread().filter(|_| turn.answer.is_none()))
}

/// Checks that the answers and the outcome follow from the recorded evidence, and returns the
/// number of attempts. It calls nothing.
pub(crate) fn replay(run: &Run) -> Result<usize> {
    let attempts = replayed_attempts(run)?;
    let answers = run.steps::<Turn>(TURN)?.into_iter().flat_map(|turn| turn.answer);
    let agree = answers.map(|it| it.verdict).eq(attempts.iter().map(|it| it.decision.verdict));
    let follows = match run.summary()?.outcome {
        None | Some(Outcome::Cancelled | Outcome::InfrastructureFailure | Outcome::BudgetSpent) => {
            true
        }
        Some(recorded) => recorded == outcome(answer(run)?.verdict),
    };
    let fault = || inconsistent("the outcome does not follow from the attempts");
    (agree && follows).then_some(attempts.len()).ok_or_else(fault)
}
