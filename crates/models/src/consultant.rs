use serde_json::{Value, json};
use veri_kernel::{Digest, SnapshotId};
use veri_store::{CallInput, CallResult, Caller, Event, ModelCall, Recorder, StoreError, Usage};

use crate::{
    BadImage, Content, Contract, Fitted, Image, Message, Model, ModelError, Part, Profile,
    Question, Request, admission, boxes, price, progress, schema,
};

const SYSTEM: &str = include_str!("../prompts/isolated_v1.md");
/// Replies to one question. A model that twice ignores what is wrong with its JSON will go on so.
const MOST_REPLIES: usize = 3;

/// A model in one profile. It answers a question that it sees alone.
#[derive(Clone)]
pub struct Consultant {
    profile: Profile,
    model: Model,
    is_stand_in: bool,
}

/// Where a call is recorded, and on whose behalf it is made.
#[derive(Clone, Copy)]
pub struct Occasion<'a> {
    pub recorder: &'a Recorder,
    pub caller: Caller,
    /// The artifact's version at the time.
    pub snapshot: SnapshotId,
}

/// A model's answer. It is no evidence: only a verifier makes that.
#[derive(Debug)]
pub struct Answer {
    pub call_id: String,
    /// What was admitted, as JSON or as a string, with its boxes in the pixels of the inputs; or
    /// why the reply is insufficient.
    pub result: Result<Value, String>,
    /// The artifact, for [`Contract::Image`].
    pub image: Option<Image>,
    /// The earlier call that answered the same question about the same bytes.
    pub reused: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum ConsultError {
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error("an input cannot be sent: {0}")]
    Image(#[from] BadImage),
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// A question as one model is to get it.
struct Prepared<'a> {
    question: &'a Question,
    /// For each input that is an image.
    fitted: Vec<Option<Fitted>>,
    brief: String,
}

/// What came back, kept whether or not the call ends well.
#[derive(Default)]
struct Exchange {
    replies: Vec<String>,
    usage: Option<Usage>,
    image: Option<Image>,
}

impl Consultant {
    pub(crate) fn new(profile: Profile, model: Model, is_stand_in: bool) -> Self {
        Self { profile, model, is_stand_in }
    }

    pub fn profile(&self) -> Profile {
        self.profile
    }

    pub fn model(&self) -> &Model {
        &self.model
    }

    /// Whether this is the agent's own model, because the profile was not set.
    pub fn is_stand_in(&self) -> bool {
        self.is_stand_in
    }

    pub fn describe(&self) -> Value {
        let mut description = self.model.describe();
        description["agents_model"] = self.is_stand_in.into();
        description
    }

    /// On an `occasion` the call is recorded. An answer that was admitted earlier in the run, to
    /// the same caller's same question about the same bytes, is given again without a call.
    pub async fn ask(
        &self,
        question: &Question,
        occasion: Option<Occasion<'_>>,
    ) -> Result<Answer, ConsultError> {
        let prepared = self.prepare(question)?;
        let call_id = format!("call-{:08x}", fastrand::u32(..));
        let request = self.identity(&prepared);
        let earlier = occasion.and_then(|occasion| recall(occasion, &request));
        let mut exchange = Exchange::default();
        let work = async {
            match (&earlier, &question.contract) {
                (Some((_, value)), _) => Ok(Ok(value.clone())),
                (None, Contract::Image) => self.paint(&prepared, &mut exchange).await,
                (None, _) => self.converse(&prepared, &mut exchange).await,
            }
        };
        // An agent CLI's tool call comes on a task of its own, which does not know its run.
        let outcome = match occasion {
            Some(it) => progress::recording(it.recorder, progress::current_budget(), work).await,
            None => work.await,
        };
        let reused = earlier.map(|(id, _)| id);
        if let Some(Occasion { recorder, caller, snapshot }) = occasion {
            let result = match (&outcome, &exchange.image) {
                (_, Some(image)) => {
                    CallResult::Artifact { image: recorder.put_exact(image.bytes())? }
                }
                (Ok(Ok(value)), _) => CallResult::Admitted { answer: recorder.put_json(value)? },
                (Ok(Err(reason)), _) => CallResult::Insufficient { reason: reason.clone() },
                (Err(error), _) => CallResult::Failed { error: error.to_string() },
            };
            recorder.append(Event::ModelCall(Box::new(ModelCall {
                id: call_id.clone(),
                caller,
                profile: self.profile.to_string(),
                model: self.model.spec().to_string(),
                agents_model: self.is_stand_in,
                capability: question.capability.to_string(),
                recipe: question.recipe.map(|(name, _)| name.to_owned()),
                inputs: prepared.record_inputs(recorder)?,
                snapshot,
                request: recorder.put_json(&request)?,
                replies: recorder.put_json(&exchange.replies)?,
                result,
                reused: reused.clone(),
                usage: exchange.usage.unwrap_or_default(),
            })))?;
        }
        Ok(Answer { call_id, result: outcome?, image: exchange.image, reused })
    }

    fn prepare<'a>(&self, question: &'a Question) -> Result<Prepared<'a>, BadImage> {
        let count =
            question.inputs.iter().filter(|it| matches!(it.content, Content::Image(_))).count();
        let fitted = question.inputs.iter().map(|input| match &input.content {
            Content::Image(image) => self.model.fit_among(image, count).map(Some),
            Content::Text(_) => Ok(None),
        });
        Ok(Prepared {
            question,
            fitted: fitted.collect::<Result<_, _>>()?,
            brief: question.brief(),
        })
    }

    /// All that decides the answer, with each input as its hash.
    fn identity(&self, Prepared { question, brief, .. }: &Prepared) -> Value {
        let inputs = question.inputs.iter().map(|it| (&it.label, Digest::of(bytes(&it.content))));
        json!({
            "profile": self.profile, "model": self.model.spec(), "capability": question.capability,
            "system": SYSTEM, "inputs": inputs.collect::<Vec<_>>(), "brief": brief,
        })
    }

    async fn paint(
        &self,
        prepared: &Prepared<'_>,
        exchange: &mut Exchange,
    ) -> Result<Result<Value, String>, ModelError> {
        let images: Vec<&Fitted> = prepared.fitted.iter().flatten().collect();
        // An images API takes files and one prompt, so the labels travel in the prompt.
        let prompt = prepared.headings().chain([prepared.brief.clone()]).collect::<Vec<_>>();
        let painted = self.model.paint(&prompt.join("\n\n"), &images).await;
        let (image, usage) = painted.inspect_err(|error| exchange.usage = error.usage())?;
        (exchange.image, exchange.usage) = (Some(image), Some(usage));
        Ok(Err("a generated image is an artifact, and never evidence".into()))
    }

    async fn converse(
        &self,
        prepared: &Prepared<'_>,
        exchange: &mut Exchange,
    ) -> Result<Result<Value, String>, ModelError> {
        let mut request = prepared.request();
        loop {
            let reply = self.model.call(&request).await;
            let reply = reply.inspect_err(|error| exchange.pay(error.usage()))?;
            exchange.pay(Some(reply.usage));
            let text = reply.said.text();
            exchange.replies.push(text.clone());
            let fault = match prepared.read(&text) {
                Ok(result) => return Ok(result),
                Err(fault) => fault,
            };
            if exchange.replies.len() == MOST_REPLIES {
                return Ok(Err(format!("none of {MOST_REPLIES} replies met the schema: {fault}")));
            }
            let again =
                format!("That reply does not meet the schema: {fault}\nSend only the JSON.");
            // A tool call that nobody asked for has no result, so it cannot be sent back.
            if reply.said.calls().next().is_none() {
                request.messages.push(Message::Model(reply.said));
            }
            request.messages.push(Message::User(vec![Part::Text(again)]));
        }
    }
}

impl Exchange {
    fn pay(&mut self, usage: Option<Usage>) {
        self.usage = price::total(self.usage, usage);
    }
}

impl Prepared<'_> {
    /// Each input's label, with its text or the size of its image.
    fn headings(&self) -> impl Iterator<Item = String> {
        self.question.inputs.iter().zip(&self.fitted).map(|(input, fitted)| {
            let label = json!(input.label);
            match (&input.content, fitted.as_ref().map(|image| image.sent().size())) {
                (Content::Text(text), _) => {
                    format!("Input {label}, as a JSON string: {}", json!(text))
                }
                (_, size) => {
                    let (width, height) = size.unwrap_or_default();
                    format!("Input {label}, an image of {width}×{height} pixels:")
                }
            }
        })
    }

    fn request(&self) -> Request {
        let inputs = self.headings().zip(&self.fitted).flat_map(|(heading, image)| {
            [Part::Text(heading)].into_iter().chain(image.clone().map(Part::Image))
        });
        Request {
            system: Some(SYSTEM.into()),
            messages: vec![Message::User(inputs.chain([Part::Text(self.brief.clone())]).collect())],
            schema: match &self.question.contract {
                Contract::Form(schema, _) => Some(schema.json().clone()),
                _ => None,
            },
            ..Request::default()
        }
    }

    /// Admits a reply or finds it insufficient. The outer error is a fault of form, worth a retry.
    fn read(&self, text: &str) -> Result<Result<Value, String>, String> {
        let Some(schema) = self.question.contract.schema() else {
            return Ok(admission::admit(self.question, &json!(text)).map(|()| json!(text)));
        };
        let parsed = schema::json_in(text);
        let formed = parsed.clone().and_then(|value| schema.check(&value).map(|()| value));
        let mut value = match formed {
            Ok(value) => value,
            // A model that says it cannot tell must not be pressed into inventing an answer.
            Err(fault) => {
                let declined = admission::declined(&parsed.unwrap_or_else(|_| json!(text)));
                let dodged = admission::evasion(text).map(str::to_owned);
                return declined.or(dodged).map(Err).ok_or(fault);
            }
        };
        let labels = self.question.inputs.iter().map(|input| input.label.as_str());
        let images = labels.zip(&self.fitted).filter_map(|(label, it)| Some((label, it.as_ref()?)));
        let admitted = match &self.question.contract {
            Contract::Form(_, check) => check(&value),
            _ => admission::admit(self.question, &value),
        };
        let mapped =
            admitted.and_then(|()| boxes::map_back(&mut value, &images.collect::<Vec<_>>()));
        Ok(mapped.map(|()| value))
    }

    fn record_inputs(&self, recorder: &Recorder) -> Result<Vec<CallInput>, StoreError> {
        let inputs = self.question.inputs.iter().zip(&self.fitted).map(|(input, fitted)| {
            let digest = match &input.content {
                Content::Image(image) => recorder.put_exact(image.bytes())?,
                Content::Text(text) => recorder.put(text.as_bytes())?,
            };
            let size = fitted.as_ref().map(Fitted::original_size);
            let sent_size = fitted.as_ref().map(|image| image.sent().size());
            Ok(CallInput { label: input.label.clone(), digest, size, sent_size })
        });
        inputs.collect()
    }
}

fn bytes(content: &Content) -> &[u8] {
    match content {
        Content::Image(image) => image.bytes(),
        Content::Text(text) => text.as_bytes(),
    }
}

fn recall(Occasion { recorder, caller, .. }: Occasion, request: &Value) -> Option<(String, Value)> {
    let request = Digest::of(request.to_string());
    recorder.events().into_iter().find_map(|event| match event {
        Event::ModelCall(call) if call.caller == caller && call.request == request => {
            let CallResult::Admitted { answer } = call.result else { return None };
            Some((call.id, recorder.blobs().get_json(answer).ok()?))
        }
        _ => None,
    })
}
