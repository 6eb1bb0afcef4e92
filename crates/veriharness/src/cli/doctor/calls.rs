//! `veri doctor --using`: a few tiny calls of a real model.

use std::num::NonZeroU64;

use veri_error::Result;
use veri_models::{Model, Models, Probe};
use veri_runner::{Options, models};
use veri_store::Usage;

use super::Check;
use crate::Format;
use crate::terminal::note;

/// Tokens in one reply. It is room to think, and keeps a model that rambles cheap.
const OUTPUT: NonZeroU64 = NonZeroU64::new(4_000).expect("it is not zero");
/// Somebody is waiting for the diagnosis.
const RETRIES: (&str, &str) = ("VERI_MODEL_RETRIES", "1");

/// Adds a check for each call, and returns what they used.
pub(super) async fn make(
    options: &Options,
    format: Format,
    checks: &mut Vec<Check>,
) -> Result<Option<Usage>> {
    let using = options.using.as_deref().unwrap_or_default();
    let variable =
        |name: &str| std::env::var(name).ok().or((name == RETRIES.0).then(|| RETRIES.1.into()));
    let max_output_tokens = options.max_output_tokens.or(models::is_api(using).then_some(OUTPUT));
    let options = Options { max_output_tokens, max_cost: None, ..options.clone() };
    let Some(model) = models::open_with(Models::new(variable)?, &options)?.agent().cloned() else {
        note(format!(
            "{using} serves only as an agent, so no call is made. `veri examples` has tasks to try it on."
        ));
        return Ok(None);
    };
    note(format!(
        "Making up to {} tiny calls of {}. {}",
        Probe::CALLS,
        model.spec(),
        forecast(&model)
    ));
    for probe in Probe::ALL {
        let check = Check::new(probe.as_str(), probe.run(&model).await);
        check.print(format);
        let is_unreachable = *probe == Probe::Text && !check.ok;
        checks.push(check);
        if is_unreachable {
            break;
        }
    }
    let usage = model.spent();
    let cost = usage.cost_usd.filter(|cost| *cost > 0.0);
    let cost = cost.map(|cost| format!(", ${cost:.4} at the list price")).unwrap_or_default();
    note(format!(
        "The calls used {} tokens in and {} out{cost}.",
        usage.input_tokens, usage.output_tokens
    ));
    Ok(Some(usage))
}

fn forecast(model: &Model) -> String {
    match Probe::usual_cost(model) {
        _ if model.spec().provider.is_cli() => {
            "They count toward your plan, or cost a few cents with a key.".into()
        }
        Some(0.0) => "They cost nothing.".into(),
        Some(cost) if cost < 0.01 => "They cost less than $0.01.".into(),
        Some(cost) => format!("They cost about ${cost:.2}."),
        None => "They use about 3,000 tokens, at a price that is not known.".into(),
    }
}
