//! Generating and editing images.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use reqwest::multipart::{self, Form};
use serde_json::{Value, json};
use veri_store::Usage;

use crate::api::{ApiModel, Received};
use crate::model::Route;
use crate::wire::{Api, Output, items};
use crate::{Fitted, Flaw, Image, Message, Model, ModelError, Part, Provider, Rejection, Request};

impl Model {
    /// Makes an image from `prompt`, or edits the first of `images` if there are any.
    pub(crate) async fn paint(
        &self,
        prompt: &str,
        images: &[&Fitted],
    ) -> Result<(Image, Usage), ModelError> {
        let (api, Received { whole, usage, .. }) = match (&self.0.route, self.spec().provider) {
            (Route::Api(api), Provider::OpenAi) => {
                (api, api.persist(|| api.images_api(prompt, images)).await?)
            }
            (Route::Api(api), Provider::Google | Provider::OpenRouter) => {
                let images = images.iter().map(|image| Part::Image((*image).clone()));
                let parts = images.chain([Part::Text(prompt.into())]).collect();
                let request =
                    Request { messages: vec![Message::User(parts)], ..Request::default() };
                (api, api.receive(&request, Output::Picture).await?)
            }
            (_, provider) => {
                let message = format!(
                    "{provider} makes no images; the profile `image` must name a model of openai, \
                     google or openrouter that does"
                );
                return Err(ModelError::rejected(self.spec(), Rejection::Other, message));
            }
        };
        let unusable = |flaw| api.unusable(flaw, usage);
        let data = picture(&whole).ok_or_else(|| unusable(Flaw::Empty))?;
        let bytes = BASE64_STANDARD.decode(data).map_err(|error| error.to_string());
        let image = bytes.and_then(|bytes| Image::new(bytes).map_err(|error| error.to_string()));
        Ok((image.map_err(Flaw::Unparsable).map_err(unusable)?, usage))
    }
}

impl ApiModel {
    async fn images_api(&self, prompt: &str, images: &[&Fitted]) -> Result<Received, ModelError> {
        let name = &self.spec.name;
        let action = if images.is_empty() { "images/generations" } else { "images/edits" };
        let post = self.http.post(self.endpoint.url(action)).bearer_auth(&self.endpoint.key);
        let post = if images.is_empty() {
            post.json(&json!({"model": name, "prompt": prompt}))
        } else {
            let mut form =
                Form::new().text("model", name.clone()).text("prompt", prompt.to_owned());
            for (index, image) in images.iter().map(|image| image.sent()).enumerate() {
                let file = multipart::Part::bytes(image.bytes().to_vec())
                    .file_name(format!("{index}.{}", image.extension()));
                form = form.part(
                    "image[]",
                    file.mime_str(image.media_type()).expect("an image's media type is one"),
                );
            }
            post.multipart(form)
        };
        let received = self.exchange(Api::Chat, post, &self.listed, 0, u64::MAX).await;
        received.map_err(|(failure, usage)| self.failed(failure, usage, &Value::Null))
    }
}

/// The base64 of the finished image. Gemini sends its drafts first.
fn picture(body: &Value) -> Option<&str> {
    let gemini = items(&body["candidates"][0]["content"]["parts"]);
    let openrouter = body.pointer("/choices/0/message/images/0/image_url/url");
    (body["data"][0]["b64_json"].as_str())
        .or(gemini.filter_map(|part| part["inlineData"]["data"].as_str()).last())
        .or_else(|| Some(openrouter?.as_str()?.split_once(";base64,")?.1))
}
