//! Generating and editing images, which the client library does not offer.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use reqwest::multipart::{self, Form};
use serde_json::{Value, json};
use veri_store::Usage;

use crate::chat::items;
use crate::{Fitted, Flaw, Image, Message, Model, ModelError, Part, Provider, Request, price};

impl Model {
    /// Makes an image from `prompt`, or edits the first of `images` if there are any.
    pub(crate) async fn paint(
        &self,
        prompt: &str,
        images: &[&Fitted],
    ) -> Result<(Image, Usage), ModelError> {
        let body = match self.spec().provider {
            Provider::OpenAi => self.persist(|| self.images_api(prompt, images)).await?,
            Provider::Google => {
                let extra = json!({"generationConfig": {"responseModalities": ["TEXT", "IMAGE"]}});
                self.paint_in_chat(prompt, images, extra).await?
            }
            Provider::OpenRouter => {
                self.paint_in_chat(prompt, images, json!({"modalities": ["image", "text"]})).await?
            }
            provider @ (Provider::Anthropic | Provider::Ollama) => {
                let message = format!(
                    "{provider} makes no images; the profile `image` must name a model of openai, \
                     google or openrouter that does"
                );
                return Err(ModelError::BadRequest { model: self.spec().clone(), message });
            }
        };
        let unusable = |flaw| self.unusable(flaw, &body);
        let data = picture(&body).ok_or_else(|| unusable(Flaw::Empty))?;
        let bytes = BASE64_STANDARD.decode(data).map_err(|error| error.to_string());
        let image = bytes.and_then(|bytes| Image::new(bytes).map_err(|error| error.to_string()));
        Ok((image.map_err(Flaw::Unparsable).map_err(unusable)?, price::usage(&body, &self.0.tiers)))
    }

    async fn paint_in_chat(
        &self,
        prompt: &str,
        images: &[&Fitted],
        extra: Value,
    ) -> Result<Value, ModelError> {
        let images = images.iter().map(|image| Part::Image((*image).clone()));
        let parts = images.chain([Part::Text(prompt.into())]).collect();
        let request = Request { messages: vec![Message::User(parts)], ..Request::default() };
        Ok(self.exchange(&request, &self.options(&request).with_extra_body(extra)).await?.0)
    }

    async fn images_api(&self, prompt: &str, images: &[&Fitted]) -> Result<Value, ModelError> {
        let (endpoint, name) = (&self.0.endpoint, &self.spec().name);
        let transport = |error: reqwest::Error| self.triage().transport(&error);
        let mut url = endpoint.base.clone();
        let action = if images.is_empty() { "generations" } else { "edits" };
        url.set_path(&format!("{}images/{action}", endpoint.base.path()));
        let post = self.0.http.post(url).bearer_auth(&endpoint.key);
        let post = if images.is_empty() {
            post.json(&json!({"model": name, "prompt": prompt}))
        } else {
            let mut form =
                Form::new().text("model", name.clone()).text("prompt", prompt.to_owned());
            for (index, image) in images.iter().map(|image| image.sent()).enumerate() {
                let file = multipart::Part::bytes(image.bytes().to_vec())
                    .file_name(format!("{index}.{}", image.extension()));
                form = form.part("image[]", file.mime_str(image.media_type()).map_err(transport)?);
            }
            post.multipart(form)
        };
        let response = post.send().await.map_err(transport)?;
        let (status, headers) = (response.status(), response.headers().clone());
        let text = response.text().await.map_err(transport)?;
        if !status.is_success() {
            return Err(self.triage().status(status.as_u16(), &headers, &text));
        }
        serde_json::from_str(&text)
            .map_err(|error| self.unusable(Flaw::Unparsable(error.to_string()), &Value::Null))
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
