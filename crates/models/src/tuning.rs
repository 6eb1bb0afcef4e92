//! The user's options as one model takes them: mapped, or refused.

use crate::support::{Support, Temperature, Thinking};
use crate::{BadSetup, Effort, ModelSpec, Provider};

/// Tokens in one reply, thinking included: room for a file of several thousand lines.
const OUTPUT: u64 = 64_000;
/// Tokens. The highest efforts may think through more than `OUTPUT` before they answer.
const OUTPUT_AT_HIGHEST_EFFORTS: u64 = 128_000;
/// Tokens. OpenRouter wants credit for the whole limit before it starts.
const OUTPUT_AT_OPENROUTER: u64 = 32_000;
/// Tokens, where a limit must be sent and the model's own is not known. Nearly all allow this many.
const OUTPUT_OF_A_STRANGER: u64 = 16_000;
/// Tokens. Anthropic takes no smaller budget for thinking.
const SMALLEST_BUDGET: u64 = 1_024;

/// How a model draws its reply, and how much room it has. What is absent is left to the defaults.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sampling {
    pub temperature: Option<f64>,
    pub seed: Option<u64>,
    pub output_tokens: Option<u64>,
    pub context_tokens: Option<u64>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Tuning {
    pub effort: Option<Effort>,
    pub temperature: Option<f64>,
    pub seed: Option<u64>,
    /// Tokens after which a reply is cut off.
    pub output: u64,
    /// Whether the provider is told so. If not, the stream is closed at about that length.
    pub sends_output: bool,
}

impl Tuning {
    pub(crate) fn new(
        model: &ModelSpec,
        support: &Support,
        asked: Option<Effort>,
        sampling: Sampling,
    ) -> Result<Self, BadSetup> {
        let refuse = |option, why: String, help: &str| BadSetup::Unsupported {
            model: model.clone(),
            option,
            why,
            help: help.into(),
        };
        let effort = asked.and_then(|asked| support.nearest(asked));
        if effort.is_none() && asked.is_some_and(|it| it != Effort::None) {
            return Err(refuse("--effort", "it does not think".into(), "leave it out"));
        }
        if model.provider.is_cli() {
            let given = [
                ("--temperature", sampling.temperature.is_some()),
                ("--seed", sampling.seed.is_some()),
                ("--max-output-tokens", sampling.output_tokens.is_some()),
                ("--context-tokens", sampling.context_tokens.is_some()),
            ];
            if let Some((option, _)) = given.into_iter().find(|it| it.1) {
                return Err(refuse(option, "only a model API can".into(), "leave it out"));
            }
        }
        let thinks = effort.map_or(support.thinks, |it| it != Effort::None);
        if let Some(temperature) = sampling.temperature {
            let most = if model.provider == Provider::Anthropic { 1.0 } else { 2.0 };
            let fault = match support.temperature {
                Temperature::WithoutThinking
                    if thinks && support.efforts.contains(&Effort::None) =>
                {
                    Some((
                        "it takes none while it thinks".into(),
                        "leave it out, or pass --effort none",
                    ))
                }
                Temperature::WithoutThinking if thinks => {
                    Some(("it takes none".into(), "leave it out"))
                }
                Temperature::Never => Some(("it takes none".into(), "leave it out")),
                _ if (0.0..=most).contains(&temperature) => None,
                // A local server may take any.
                _ if temperature > most && support.context.is_none() => None,
                _ => Some((format!("it takes 0 to {most}"), "give a temperature in that range")),
            };
            if let Some((why, help)) = fault {
                return Err(refuse("--temperature", why, help));
            }
        }
        for (option, asked, most) in [
            ("--max-output-tokens", sampling.output_tokens, support.output),
            ("--context-tokens", sampling.context_tokens, support.context),
        ] {
            if let Some(most) = most.filter(|most| support.maker.is_some() && asked > Some(*most)) {
                return Err(refuse(
                    option,
                    format!("its limit is {most} tokens"),
                    "give a smaller number",
                ));
            }
        }
        let output = sampling.output_tokens.unwrap_or_else(|| usual_output(model, support, effort));
        if model.provider == Provider::Anthropic
            && support.thinking == Thinking::Budget
            && thinks
            && output < 2 * SMALLEST_BUDGET
        {
            let why = format!("it needs {} tokens to think and answer", 2 * SMALLEST_BUDGET);
            return Err(refuse("--max-output-tokens", why, "raise it, or pass --effort none"));
        }
        let sends_output = match model.provider {
            // OpenAI counts the limit against the rate limit, however short the reply is.
            Provider::OpenAi => sampling.output_tokens.is_some(),
            Provider::Google => sampling.output_tokens.is_some() || support.maker.is_some(),
            _ => true,
        };
        let Sampling { temperature, seed, .. } = sampling;
        Ok(Self { effort, temperature, seed, output, sends_output })
    }

    /// The effort as a number of tokens, which leaves half of the reply for the answer.
    pub(crate) fn budget(&self) -> Option<u64> {
        let tokens = match self.effort? {
            Effort::None => 0,
            Effort::Minimal | Effort::Low => SMALLEST_BUDGET,
            Effort::Medium => 8_000,
            Effort::High | Effort::ExtraHigh | Effort::Max => 24_000,
        };
        Some(tokens.min((self.output / 2).max(SMALLEST_BUDGET)))
    }
}

fn usual_output(model: &ModelSpec, support: &Support, effort: Option<Effort>) -> u64 {
    let wanted = match model.provider {
        Provider::Anthropic | Provider::OpenRouter if support.output.is_none() => {
            OUTPUT_OF_A_STRANGER
        }
        _ if effort >= Some(Effort::ExtraHigh) => OUTPUT_AT_HIGHEST_EFFORTS,
        Provider::OpenRouter => OUTPUT_AT_OPENROUTER,
        _ => OUTPUT,
    };
    support.output.map_or(wanted, |most| most.min(wanted))
}
