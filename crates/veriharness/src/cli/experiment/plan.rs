//! Every case under every condition, each found to be usable before anything is called.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, PoisonError};

use serde_json::{Value, json};
use veri_kernel::Digest;
use veri_lab::{Case, Cell, Design, Keys, Pin};
use veri_models::{Models, Profile, Profiles};
use veri_prompt::{Dataset, Evaluation};

use super::file::{CaseFile, Level, Outline};
use super::identity::{Contents, hash, in_force};
use crate::launch::{Plan, Settings};
use crate::options::Options;
use crate::problem::{Exit, Problem, Result};
use crate::project::Project;
use crate::settings_file::SettingsFile;
use crate::tasks::{self, Fingerprint, Input, Work, prompt};
use crate::terminal::warn;
use crate::{agent, models};

/// Results in one experiment. Each takes about 500 bytes of memory.
const MOST_CELLS: usize = 10_000_000;
/// All that decides the reply in a prompt task, besides the row.
const ASKING: [&str; 6] = ["using", "effort", "seed", "temperature", "prompt", "system"];
/// Options that a prompt task has no use for, though one may take them for its own.
const FOR_AGENTS: [&str; 3] = ["gate", "policy", "epochs"];

/// One file of cases under one condition.
pub(super) struct Setup {
    pub(super) input: Input,
    pub(super) settings: Settings,
    /// Its rows, if it is a prompt task. Each is a case, and needs no run.
    pub(super) evaluation: Option<Evaluation>,
    pub(super) fingerprint: Fingerprint,
    /// The options in force, as they are recorded.
    pub(super) options: Value,
    /// What answers, for a person.
    model: String,
    keys: Keys,
    /// By trial, since each has a seed of its own. Without a seed, all use the first.
    profiles: Mutex<HashMap<usize, Profiles>>,
    /// What each row sends, with its target.
    rows: Vec<Digest>,
    /// What the input's files held when the keys were made.
    files: Vec<Digest>,
}

pub(super) struct Matrix {
    /// By file, and then by condition.
    setups: Vec<Vec<Setup>>,
    /// Each case's file and row.
    places: Vec<(usize, usize)>,
    models: Models,
    factors: Vec<String>,
    /// The addresses and the agents' versions that would answer now.
    pub(super) sources: BTreeSet<String>,
}

struct Planner<'a> {
    project: &'a Project,
    outline: &'a Outline,
    flags: Options,
    design: Design,
    models: Models,
    contents: Contents,
    /// What is costly to make, by the options that it depends on.
    profiles: HashMap<Digest, Profiles>,
    agents: HashMap<Digest, Value>,
    fingerprints: HashMap<Digest, Fingerprint>,
    used_keys: BTreeSet<&'a str>,
}

/// Tells equal items apart by how many like them came before.
fn numbered(digests: impl Iterator<Item = Digest>) -> Vec<Digest> {
    let mut seen = HashMap::<Digest, u32>::new();
    let number = |digest| match *seen.entry(digest).and_modify(|count| *count += 1).or_default() {
        0 => digest,
        count => hash(&(digest, count)),
    };
    digests.map(number).collect()
}

impl Setup {
    /// A run reads the user's files when its turn comes, which may be hours after the keys were made.
    pub(super) fn check_unchanged(&self) -> Result<()> {
        if Contents::default().all(self.input.files.values())? == self.files {
            return Ok(());
        }
        Err(Problem::bad_input("the case's files changed while the experiment was running"))
    }

    /// Each trial has the next seed, or all would be one trial.
    pub(super) fn settings(&self, trial: usize) -> Settings {
        let mut settings = self.settings.clone();
        settings.options.seed = settings.options.seed.map(|seed| seed.wrapping_add(trial as u32));
        settings
    }
}

impl Matrix {
    pub(super) async fn new(
        project: &Project,
        outline: &Outline,
        flags: &Options,
        pin: Option<&Pin>,
    ) -> Result<(Self, Design)> {
        outline.check_concurrency()?;
        let mut design = Design {
            factors: outline.factors.clone(),
            trials: outline.trials(),
            ..Design::default()
        };
        design.baseline = design.condition(&outline.baseline(pin)?);
        design.seed = flags.seed.or(outline.options.seed).map_or(0, u64::from);
        let mut planner = Planner {
            flags: Options { max_cost: None, ..flags.clone() },
            models: models::for_calls(outline.concurrency().unwrap_or_default())?,
            contents: Contents::default(),
            profiles: HashMap::new(),
            agents: HashMap::new(),
            fingerprints: HashMap::new(),
            used_keys: BTreeSet::new(),
            project,
            outline,
            design,
        };
        let (mut setups, mut places) = (Vec::new(), Vec::new());
        for (index, case) in outline.cases.iter().enumerate() {
            let (before, each) = (planner.design.cases.len(), planner.read(case)?);
            places.extend((0..planner.design.cases.len() - before).map(|row| (index, row)));
            setups.push(each);
        }
        planner.check_factors()?;
        // One case's truth may be another's too, so every agent is kept from all of it.
        let hidden: BTreeSet<_> =
            setups.iter().flatten().flat_map(|it| it.settings.hidden.clone()).collect();
        for (case, each) in outline.cases.iter().zip(&mut setups) {
            for (condition, setup) in each.iter_mut().enumerate() {
                setup.settings.hidden = hidden.iter().cloned().collect();
                planner.complete(case, condition, setup).await.map_err(|problem| match problem
                    .place
                {
                    None if problem.exit == Exit::BadInput => {
                        problem.at(format!("the case {}", case.id))
                    }
                    _ => problem,
                })?;
            }
        }
        if setups
            .iter()
            .flatten()
            .any(|it| it.evaluation.is_none() && it.settings.options.no_sandbox == Some(true))
        {
            warn("there is no sandbox: the agents can read and change all that you can");
        }
        let Planner { mut design, models, profiles, agents, .. } = planner;
        let described = profiles.values().filter_map(|it| it.agent().map(|model| model.describe()));
        let sources = described
            .chain(agents.into_values())
            .filter_map(|it| super::configuration::source(&it));
        let sources = sources.collect();
        design.models = setups.iter().map(|each| each[design.baseline].model.clone()).collect();
        let factors = design.factors.iter().map(|factor| factor.name.clone()).collect();
        Ok((Self { setups, places, models, factors, sources }, design))
    }

    /// A cell's setup, and its row in that.
    pub(super) fn setup(&self, cell: Cell) -> (&Setup, usize) {
        let (file, row) = self.places[cell.case];
        (&self.setups[file][cell.condition], row)
    }

    pub(super) fn keys(&self, cell: Cell) -> Keys {
        let (setup, row) = self.setup(cell);
        Keys { work: hash(&(setup.keys.work, setup.rows.get(row), cell.trial)), ..setup.keys }
    }

    pub(super) fn profiles(&self, cell: Cell) -> Result<Profiles> {
        let (setup, _) = self.setup(cell);
        let trial = setup.settings.options.seed.map_or(0, |_| cell.trial);
        let mut open = setup.profiles.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(profiles) = open.get(&trial) {
            return Ok(profiles.clone());
        }
        let profiles = self.fresh_profiles(&setup.settings(trial).options)?;
        Ok(open.entry(trial).or_insert(profiles).clone())
    }

    pub(super) fn fresh_profiles(&self, options: &Options) -> Result<Profiles> {
        models::open_with(self.models.clone(), options)
    }

    pub(super) fn has_runs(&self) -> bool {
        self.setups.iter().flatten().any(|setup| setup.evaluation.is_none())
    }

    /// A prompt task's rows are no run, so the limit that it sets is the experiment's.
    pub(super) fn prompts_limit(&self) -> Option<f64> {
        let prompts = self.setups.iter().flatten().filter(|setup| setup.evaluation.is_some());
        prompts.filter_map(|setup| setup.settings.options.max_cost).reduce(f64::min)
    }

    pub(super) fn unread_factors(&self) -> Vec<String> {
        let has_prompts = self.setups.iter().flatten().any(|setup| setup.evaluation.is_some());
        self.factors
            .iter()
            .filter(|name| has_prompts && FOR_AGENTS.contains(&name.as_str()))
            .cloned()
            .collect()
    }
}

impl<'a> Planner<'a> {
    /// A condition's factors, each with the number of its value and what that sets.
    fn levels(
        &self,
        condition: usize,
    ) -> impl Iterator<Item = (&'a str, usize, &'a Level)> + use<'a> {
        let factors = self.outline.factors.iter().zip(&self.outline.levels);
        factors
            .zip(self.design.levels(condition))
            .map(|((it, all), level)| (&*it.name, level, &all[level]))
    }

    /// Reads a file under each condition, and adds its cases to the design.
    fn read(&mut self, case: &CaseFile) -> Result<Vec<Setup>> {
        let file =
            tasks::is_task_file(&case.path).then(|| SettingsFile::read(&case.path)).transpose()?;
        let (mut setups, mut dataset) = (Vec::<Setup>::new(), None);
        for condition in 0..self.design.conditions() {
            let (input, options, evaluation) = match &file {
                Some(file) => self.read_task(file, condition, dataset.clone())?,
                None => tasks::read(&case.path).map(|(input, options)| (input, options, None))?,
            };
            dataset = evaluation.as_ref().map(|it| Arc::clone(&it.dataset));
            if condition == 0 {
                self.add_cases(case, &input, dataset.as_deref())?;
            }
            let mut options =
                self.project.options(&self.flags, &self.outline.options.over(&options)?)?;
            for (name, _, level) in self.levels(condition) {
                let is_key = file.is_some() && input.kind.keys().contains(&name);
                if let Some(own) = level.options.as_ref().filter(|_| !is_key) {
                    options = own.over(&options)?;
                }
            }
            let Plan { input, mut settings, .. } = Plan::new(self.project, input, options);
            settings.experiment = Some(self.outline.id(self.project));
            let (options, blank) = (in_force(&settings.options)?, Digest::of(""));
            setups.push(Setup {
                fingerprint: Fingerprint::new(),
                model: String::new(),
                keys: Keys { work: blank, scoring: blank },
                profiles: Mutex::default(),
                rows: Vec::new(),
                files: Vec::new(),
                input,
                settings,
                evaluation,
                options,
            });
        }
        Ok(setups)
    }

    fn read_task(
        &mut self,
        file: &SettingsFile,
        condition: usize,
        dataset: Option<Arc<Dataset>>,
    ) -> Result<(Input, Options, Option<Evaluation>)> {
        let (kind, options) = tasks::head(file)?;
        let mut file = file.clone();
        for (name, index, level) in
            self.levels(condition).filter(|(name, ..)| kind.keys().contains(name))
        {
            let place = self.outline.file.place(&["factors", name, &index.to_string()]);
            file = file.with(name, &level.value, place)?;
            self.used_keys.insert(name);
        }
        if kind.name() == prompt::NAME {
            let (input, evaluation) = prompt::read(&file, dataset)?;
            return Ok((input, options, Some(evaluation)));
        }
        Ok((kind.read(&file)?, options, None))
    }

    fn add_cases(
        &mut self,
        case: &CaseFile,
        input: &Input,
        dataset: Option<&Dataset>,
    ) -> Result<()> {
        let best = input.kind.best();
        if let Some(dataset) = dataset {
            let identities = numbered(
                (0..dataset.rows().len()).map(|row| hash(&(&case.id, dataset.digest(row)))),
            );
            let id = |row| format!("{}#{}", case.id, dataset.name(row));
            let cases = identities.into_iter().enumerate().map(|(row, identity)| Case {
                id: id(row),
                identity,
                best,
            });
            self.design.cases.extend(cases);
        } else {
            let identity =
                hash(&(&case.id, self.contents.all(input.files.values().chain(&input.hidden))?));
            self.design.cases.push(Case { id: case.id.clone(), identity, best });
        }
        if self.design.size() > MOST_CELLS {
            let message = format!("cases × conditions × trials comes to more than {MOST_CELLS}");
            return Err(Problem::bad_input(message).at(self.outline.file.place(&["trials"])));
        }
        Ok(())
    }

    fn check_factors(&self) -> Result<()> {
        let is_unknown = |(name, _, level): &(&str, _, &Level)| {
            level.options.is_none() && !self.used_keys.contains(name)
        };
        let Some((name, ..)) = self.levels(0).find(is_unknown) else { return Ok(()) };
        let known = Options::default().to_json()?;
        let known = known.as_object().into_iter().flatten().map(|(name, _)| name.as_str());
        let help = crate::settings_file::suggestion(name, known).unwrap_or(
            "a factor is an option of `veri run`, or a key of the cases' task files".into(),
        );
        Err(Problem::bad_input(format!("unknown factor {name:?}"))
            .at(self.outline.file.place(&["factors", name]))
            .help(help))
    }

    /// Opens a setup's models and its task, and works out its keys.
    async fn complete(
        &mut self,
        case: &CaseFile,
        condition: usize,
        setup: &mut Setup,
    ) -> Result<()> {
        let (options, key) = (&setup.settings.options, hash(&setup.options));
        let profiles = match self.profiles.get(&key) {
            Some(known) => known.clone(),
            None => self.open_models(options)?,
        };
        self.profiles.insert(key, profiles.clone());
        // Conditions that come to the same for this case are still run apart.
        let outline = self.outline;
        let factors = outline.factors.iter().zip(self.design.levels(condition));
        let factors =
            factors.filter(|(it, _)| !ASKING.contains(&&*it.name) || setup.evaluation.is_none());
        let factors = factors
            .filter(|(it, _)| setup.evaluation.is_some() || setup.options.get(&it.name).is_none());
        let factors: Vec<_> = factors.map(|(it, level)| (&it.name, &it.values[level])).collect();
        let effort = options.effort.as_ref().map(|it| format!(" ({it})")).unwrap_or_default();
        setup.model =
            options.using.as_ref().map_or("a command".into(), |using| format!("{using}{effort}"));

        if let Some(evaluation) = &setup.evaluation {
            let (_, judge) = prompt::models(evaluation, &profiles)?;
            let row = |(index, row): (usize, &veri_prompt::Row)| {
                hash(&(evaluation.question(index).ok(), row.target(), &row.id))
            };
            setup.rows = numbered(evaluation.dataset.rows().iter().enumerate().map(row));
            setup.fingerprint = prompt::fingerprint(evaluation);
            let (asking, definition) =
                (ASKING.map(|name| &setup.options[name]), &evaluation.definition);
            setup.keys = Keys {
                work: hash(&(&case.id, asking, &definition.prompt, &definition.system, factors)),
                scoring: hash(&(evaluation.scoring(), judge.as_ref().map(|it| it.spec()))),
            };
        } else {
            let agent = self.open_task(setup, &profiles).await?;
            if let Some(model) =
                agent["model"].as_str().filter(|model| !setup.model.contains(model))
            {
                setup.model += &format!(" with {model}");
            }
            let Setup { input, settings, options, fingerprint, .. } = &*setup;
            let command = settings.options.agent_command.as_deref().unwrap_or_default();
            let programs = self.contents.command(command, &settings.project)?;
            let files = self.contents.all(input.files.values())?;
            let task = json!([case.id, input.kind.name(), input.definition, files, fingerprint]);
            setup.keys = Keys {
                work: hash(&(task, options, factors, &agent["model"], programs)),
                scoring: hash(&(
                    &input.truth,
                    self.contents.all(&input.hidden)?,
                    env!("CARGO_PKG_VERSION"),
                )),
            };
            setup.files = files;
        }
        setup.profiles = Mutex::new([(0, profiles)].into());
        Ok(())
    }

    fn open_models(&self, options: &Options) -> Result<Profiles> {
        if let max_cost @ Some(_) = self.outline.max_cost {
            if options.agent_command.is_some() {
                return Err(Problem::bad_input(
                    "the cost of a command agent is not known, so it cannot be limited",
                )
                .help("leave max_cost out"));
            }
            // This refuses a model that has no price.
            models::open_with(self.models.clone(), &Options { max_cost, ..options.clone() })?;
        }
        models::open_with(self.models.clone(), options)
    }

    /// Finds what would keep a run from starting, and returns how its agent describes itself.
    async fn open_task(&mut self, setup: &mut Setup, profiles: &Profiles) -> Result<Value> {
        let (Setup { input, settings, .. }, store) = (&*setup, &self.project.store);
        let context = settings.context(store, profiles);
        let work = input.kind.open(input, context).await?;
        let neutral =
            Options { gate: None, policy: None, epochs: None, ..settings.options.clone() };
        let neutral = hash(&in_force(&neutral)?);
        let task =
            hash(&(neutral, input.kind.name(), &input.definition, &input.files, &settings.project));
        let mut fingerprint = match self.fingerprints.get(&task) {
            Some(known) => known.clone(),
            None => input.kind.fingerprint(input, context).await?,
        };
        self.fingerprints.insert(task, fingerprint.clone());
        let agent = match work {
            Work::Looped(_) => Value::Null,
            Work::Gated(work) => {
                if let Entry::Vacant(place) = self.agents.entry(neutral) {
                    let (sandbox, files) = (settings.sandboxes(store).await?.agent, work.files());
                    let agent =
                        agent::choose(&settings.options, &sandbox, &files, profiles).await?;
                    place.insert(agent.describe());
                }
                fingerprint.extend(super::configuration::gate_prompts(&settings.options, profiles));
                self.agents[&neutral].clone()
            }
        };
        setup.fingerprint = fingerprint;
        Ok(agent)
    }
}

/// Whether a run's evaluator may call a model.
pub(super) fn has_judge(options: &Options) -> bool {
    options
        .profiles
        .iter()
        .any(|(profile, _)| matches!(profile, Profile::Judge | Profile::VisionPrimary))
}
