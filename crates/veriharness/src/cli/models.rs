//! From the options to models: the built-in agent's own, and those of the profiles.

use std::collections::BTreeMap;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use veri_models::{BadSetup, Budget, Model, ModelSpec, Models, Profiles, Provider};

use crate::options::Options;
use crate::problem::{Exit, Problem, Result};

/// Whether `--using` names a model API, rather than an agent CLI.
pub(crate) fn is_api(using: &str) -> bool {
    using.split('/').next().is_some_and(|name| name.parse::<Provider>().is_ok())
}

/// Opens every model that the options name, so that a missing key is found before any work.
pub(crate) fn open(options: &Options) -> Result<Profiles> {
    if options.max_cost.is_some_and(|limit| !(limit.is_finite() && limit > 0.0)) {
        return Err(Problem::bad_input("max_cost must be a number of dollars above 0"));
    }
    let models = Models::from_environment()?.with_prices(options.prices.iter().cloned().collect());
    let agent = |using: &str| -> Result<Model, BadSetup> {
        models.open(&using.parse()?, options.effort.as_deref().map(str::parse).transpose()?)
    };
    let agent = options.using.as_deref().filter(|using| is_api(using)).map(agent).transpose()?;
    let mut set = BTreeMap::new();
    for (profile, spec) in &options.profiles {
        set.insert(*profile, models.open(spec, None)?);
    }
    Ok(Profiles::new(set, agent, Budget(options.max_cost))?)
}

/// The value of `--profile`.
pub(crate) type Assignment = (veri_models::Profile, ModelSpec);

/// Reads a flag's `KEY=VALUE`.
pub(crate) fn pair<K, V>(text: &str) -> Result<(K, V), String>
where
    K: FromStr<Err = BadSetup>,
    V: FromStr<Err = BadSetup>,
{
    let (key, value) = text.split_once('=').ok_or("it has no `=`")?;
    key.parse::<K>().and_then(|key| Ok((key, value.parse()?))).map_err(|error| error.to_string())
}

/// Writes the pairs of a repeated flag as a table, in which the last of a key wins.
pub(crate) fn to_table<K: Serialize, V: Serialize, S: Serializer>(
    pairs: &[(K, V)],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_map(pairs.iter().map(|(key, value)| (key, value)))
}

pub(crate) fn from_table<'de, K, V, D>(deserializer: D) -> Result<Vec<(K, V)>, D::Error>
where
    K: Deserialize<'de> + Ord,
    V: Deserialize<'de>,
    D: Deserializer<'de>,
{
    Ok(BTreeMap::<K, V>::deserialize(deserializer)?.into_iter().collect())
}

impl From<BadSetup> for Problem {
    fn from(error: BadSetup) -> Self {
        let is_ours = matches!(error, BadSetup::Client(_));
        let exit = if is_ours { Exit::Infrastructure } else { Exit::BadInput };
        Self { help: error.help(), ..Self::new(exit, error) }
    }
}
