use std::collections::BTreeMap;

use serde_json::Value;

use crate::spec::words;
use crate::{BadSetup, Budget, Consultant, Model};

words!(
    /// A job for which the user may name a model.
    Profile, "profile" {
        VisionPrimary = "vision_primary",
        /// A second opinion, best from another maker.
        VisionIndependent = "vision_independent",
        /// Scores for the evaluator.
        Judge = "judge",
        /// Generates and edits images.
        Image = "image",
    }
);

/// The models that a run may consult.
#[derive(Clone, Default)]
pub struct Profiles {
    set: BTreeMap<Profile, Model>,
    agent: Option<Model>,
    budget: Budget,
}

impl Profiles {
    /// `agent` is the agent's own model, where that can serve as one. It stands in for profiles not `set`.
    pub fn new(
        set: BTreeMap<Profile, Model>,
        agent: Option<Model>,
        budget: Budget,
    ) -> Result<Self, BadSetup> {
        let mut for_images = [Profile::VisionPrimary, Profile::VisionIndependent].into_iter();
        let is_blind =
            |it: &Profile| set.get(it).is_some_and(|model| model.0.support.images.is_none());
        if let Some(profile) = for_images.find(is_blind) {
            return Err(BadSetup::NoImages(profile, set[&profile].spec().clone()));
        }
        let unpriced = agent.iter().chain(set.values()).find(|model| !model.is_priced());
        match unpriced {
            Some(model) if budget.0.is_some() => Err(BadSetup::NoPrice(model.spec().clone())),
            _ => Ok(Self { set, agent, budget }),
        }
    }

    pub fn agent(&self) -> Option<&Model> {
        self.agent.as_ref()
    }

    /// Fails if a CLI that is named for a profile is missing or not logged in.
    pub async fn check_ready(&self) -> veri_error::Result<()> {
        for model in self.set.values() {
            model.check_ready().await?;
        }
        Ok(())
    }

    pub fn budget(&self) -> Budget {
        self.budget
    }

    /// The model that the user named for `profile`. Verifiers take no other: an agent's model
    /// must not come to judge its own work by default.
    pub fn named(&self, profile: Profile) -> Option<Consultant> {
        self.set.get(&profile).map(|model| Consultant::new(profile, model.clone(), false))
    }

    /// The model named for `profile`, or else the agent's.
    pub fn any(&self, profile: Profile) -> Option<Consultant> {
        let stand_in = || self.agent.clone().map(|model| Consultant::new(profile, model, true));
        self.named(profile).or_else(stand_in)
    }

    /// For the record: what each profile that can be used comes to.
    pub fn describe(&self) -> Value {
        let usable = Profile::ALL.iter().filter_map(|profile| self.any(*profile));
        usable.map(|consultant| (consultant.profile().as_str(), consultant.describe())).collect()
    }
}
