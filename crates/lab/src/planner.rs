//! Builds the matrix: reads every case under every condition, and checks each before any model is called.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use veri_error::{Error, Result};
use veri_kernel::Digest;
use veri_models::{Models, Profiles};
use veri_prompt::{Dataset, Evaluation};
use veri_runner::{
    Fingerprint, Input, Options, Plan, Project, Settings, SettingsFile, Work, agent, is_task_file,
    models, suggestion,
};

use crate::file::{CaseFile, ExperimentFile, Level, Placement, experiment_id};
use crate::identity::{Contents, hash, in_force};
use crate::matrix::{Matrix, Setup};
use crate::{Case, Design, Keys, Pin, configuration};

/// Results in one experiment. Each takes about 500 bytes of memory.
const MOST_CELLS: usize = 10_000_000;
/// All that decides the reply in a prompt task, besides the row.
const REQUEST_KEYS: [&str; 6] = ["using", "effort", "seed", "temperature", "prompt", "system"];

struct Planner<'a> {
    project: &'a Project,
    experiment: &'a ExperimentFile,
    flags: Options,
    design: Design,
    models: Models,
    contents: Contents,
    /// Caches of what is costly to make, keyed by a hash of the options that it depends on.
    profiles: HashMap<Digest, Profiles>,
    agents: HashMap<Digest, Value>,
    fingerprints: HashMap<Digest, Fingerprint>,
    used_keys: BTreeSet<&'a str>,
    /// Workers will do the work, so this machine needs no key and no agent CLI.
    is_remote: bool,
}

/// Makes equal hashes distinct, by hashing each repeat with its number.
fn made_distinct(digests: impl Iterator<Item = Digest>) -> Vec<Digest> {
    let mut seen = HashMap::<Digest, u32>::new();
    let number = |digest| match *seen.entry(digest).and_modify(|count| *count += 1).or_default() {
        0 => digest,
        count => hash(&(digest, count)),
    };
    digests.map(number).collect()
}

impl Matrix {
    pub(crate) async fn new(
        project: &Project,
        experiment: &ExperimentFile,
        flags: &Options,
        pin: Option<&Pin>,
        placement: Placement,
    ) -> Result<(Self, Design)> {
        experiment.check_concurrency(placement)?;
        let is_remote = placement != Placement::Local;
        let mut design = Design {
            factors: experiment.factors.clone(),
            trials: experiment.trials(),
            ..Design::default()
        };
        design.baseline = design.condition(&experiment.baseline(pin)?);
        design.seed = flags.seed.or(experiment.options.seed).map_or(0, u64::from);
        let mut planner = Planner {
            flags: Options { max_cost: None, ..flags.clone() },
            models: match is_remote {
                true => keyless_models()?,
                false => models::for_calls(experiment.concurrency().unwrap_or_default())?,
            },
            contents: Contents::default(),
            profiles: HashMap::new(),
            agents: HashMap::new(),
            fingerprints: HashMap::new(),
            used_keys: BTreeSet::new(),
            project,
            experiment,
            design,
            is_remote,
        };
        let (mut setups, mut starts) = (Vec::new(), Vec::new());
        for case in &experiment.cases {
            starts.push(planner.design.cases.len());
            setups.push(planner.read_setups(case)?);
        }
        planner.check_factors()?;
        let kinds: Vec<_> = setups.iter().flatten().map(|it| it.input.kind).collect();
        flags.refuse_unhonoured(&kinds, None, project.registry)?;
        experiment.options.refuse_unhonoured(&kinds, Some(&experiment.file), project.registry)?;
        if project.trust.is_collected() {
            let (notifier, registry) = (project.notifier.clone(), project.registry);
            return Ok((
                Self::of_one_file(Vec::new(), 0, planner.models, notifier, registry)?,
                planner.design,
            ));
        }
        // One case's truth may be another's too, so every agent is kept from all of it.
        let hidden: BTreeSet<_> =
            setups.iter().flatten().flat_map(|it| it.settings.hidden.clone()).collect();
        for (case, each) in experiment.cases.iter().zip(&mut setups) {
            for (condition, setup) in each.iter_mut().enumerate() {
                setup.settings.hidden = hidden.iter().cloned().collect();
                planner.open_and_hash(case, condition, setup).await.map_err(|error| match error
                    .place
                {
                    None if error.is_bad_input() => error.at(format!("the case {}", case.id)),
                    _ => error,
                })?;
            }
        }
        if setups
            .iter()
            .flatten()
            .any(|it| it.evaluation.is_none() && it.settings.options.no_sandbox == Some(true))
        {
            project
                .notifier
                .warn("there is no sandbox: the agents can read and change all that you can");
        }
        let Planner { mut design, models, profiles, agents, .. } = planner;
        let described = profiles.values().filter_map(|it| it.agent().map(|model| model.describe()));
        let sources =
            described.chain(agents.into_values()).filter_map(|it| configuration::source(&it));
        let sources = sources.collect();
        design.models = setups.iter().map(|each| each[design.baseline].model.clone()).collect();
        let factors = design.factors.iter().map(|factor| factor.name.clone()).collect();
        let (notifier, registry) = (project.notifier.clone(), project.registry);
        Ok((Self { setups, starts, models, factors, sources, notifier, registry }, design))
    }
}

impl<'a> Planner<'a> {
    /// A condition's factors, each with the number of its value and what that sets.
    fn levels(
        &self,
        condition: usize,
    ) -> impl Iterator<Item = (&'a str, usize, &'a Level)> + use<'a> {
        let factors = self.experiment.factors.iter().zip(&self.experiment.levels);
        factors
            .zip(self.design.levels(condition))
            .map(|((it, all), level)| (&*it.name, level, &all[level]))
    }

    /// Reads a file under each condition, and adds its cases to the design.
    fn read_setups(&mut self, case: &CaseFile) -> Result<Vec<Setup>> {
        let file = is_task_file(&case.path).then(|| SettingsFile::read(&case.path)).transpose()?;
        let registry = self.project.registry;
        let (mut setups, mut dataset) = (Vec::<Setup>::new(), None);
        for condition in 0..self.design.conditions() {
            let (input, options, evaluation) = match &file {
                Some(file) => self.read_task(file, condition, dataset.clone())?,
                None => self
                    .project
                    .read_task(&case.path)
                    .map(|(input, options)| (input, options, None))?,
            };
            dataset = evaluation.as_ref().map(|it| Arc::clone(&it.dataset));
            if condition == 0 {
                self.add_cases(case, &input, dataset.as_deref())?;
            }
            let (kind, shared) = (input.kind, self.experiment.options.clone());
            let below = shared.taken_by(kind, registry).over(&options, registry)?;
            let flags = self.flags.clone().taken_by(kind, registry);
            let mut options = self.project.options_for(kind, &flags, &below)?;
            for (name, _, level) in self.levels(condition) {
                let is_key = file.is_some() && input.kind.keys().contains(&name);
                if let Some(own) = level.options.as_ref().filter(|_| !is_key) {
                    options = own.clone().taken_by(kind, registry).over(&options, registry)?;
                }
            }
            let Plan { input, mut settings, .. } = Plan::new(self.project, input, options);
            settings.experiment = Some(experiment_id(self.experiment.file.path(), self.project));
            let options = in_force(&settings.options)?;
            setups.push(Setup { evaluation, ..Setup::new(input, settings, options) });
        }
        Ok(setups)
    }

    fn read_task(
        &mut self,
        file: &SettingsFile,
        condition: usize,
        dataset: Option<Arc<Dataset>>,
    ) -> Result<(Input, Options, Option<Evaluation>)> {
        let kind = self.project.registry.kind_of(file)?;
        let options = self.project.task_options(file, kind)?;
        let mut file = file.clone();
        for (name, index, level) in
            self.levels(condition).filter(|(name, ..)| kind.keys().contains(name))
        {
            let place = self.experiment.file.place(&["factors", name, &index.to_string()]);
            file = file.with(name, &level.value, place)?;
            self.used_keys.insert(name);
        }
        let (input, evaluation) = match kind.name() {
            veri_prompt::NAME => {
                veri_prompt::read_task(&file, dataset).map(|(input, it)| (input, Some(it)))?
            }
            _ => (kind.read(&file)?, None),
        };
        self.project.require_for_input(&file, &input)?;
        Ok((input, options, evaluation))
    }

    fn add_cases(
        &mut self,
        case: &CaseFile,
        input: &Input,
        dataset: Option<&Dataset>,
    ) -> Result<()> {
        let best = input.kind.best();
        if let Some(dataset) = dataset {
            let identities = made_distinct(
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
            return Err(Error::bad_input(message).at(self.experiment.file.place(&["trials"])));
        }
        Ok(())
    }

    fn check_factors(&self) -> Result<()> {
        let is_unknown = |(name, _, level): &(&str, _, &Level)| {
            level.options.is_none() && !self.used_keys.contains(name)
        };
        let Some((name, ..)) = self.levels(0).find(is_unknown) else { return Ok(()) };
        let known = Options::names(self.project.registry)?;
        let help = suggestion(name, known.iter().map(String::as_str)).unwrap_or(
            "a factor is an option of `veri run`, or a key of the cases' task files".into(),
        );
        Err(Error::bad_input(format!("unknown factor {name:?}"))
            .at(self.experiment.file.place(&["factors", name]))
            .help(help))
    }

    /// Opens a setup's models and its task, and works out its keys.
    async fn open_and_hash(
        &mut self,
        case: &CaseFile,
        condition: usize,
        setup: &mut Setup,
    ) -> Result<()> {
        let agents = self.options_by_agent(setup)?;
        let (options, profiles) = (&setup.settings.options, self.profiles_for(&agents[0])?);
        // A factor that the options do not show goes into the key itself, so that two conditions
        // never share a result.
        let experiment = self.experiment;
        let factors = experiment.factors.iter().zip(self.design.levels(condition));
        let factors = factors
            .filter(|(it, _)| !REQUEST_KEYS.contains(&&*it.name) || setup.evaluation.is_none());
        let factors = factors
            .filter(|(it, _)| setup.evaluation.is_some() || setup.options.get(&it.name).is_none());
        let factors: Vec<_> = factors.map(|(it, level)| (&it.name, &it.values[level])).collect();
        let effort = options.effort.as_ref().map(|it| format!(" ({it})")).unwrap_or_default();
        setup.model =
            options.using.as_ref().map_or("a command".into(), |using| format!("{using}{effort}"));

        if let Some(evaluation) = &setup.evaluation {
            let (_, judge) = veri_prompt::models(evaluation, &profiles)?;
            let row = |(index, row): (usize, &veri_prompt::Row)| {
                hash(&(evaluation.question(index).ok(), row.target(), &row.id))
            };
            setup.rows = made_distinct(evaluation.dataset.rows().iter().enumerate().map(row));
            setup.fingerprint = veri_prompt::fingerprint(evaluation);
            let (request, definition) =
                (REQUEST_KEYS.map(|name| &setup.options[name]), &evaluation.definition);
            setup.keys = Keys {
                work: hash(&(&case.id, request, &definition.prompt, &definition.system, factors)),
                scoring: hash(&(evaluation.scoring(), judge.as_ref().map(|it| it.spec()))),
            };
        } else {
            let mut models = Vec::new();
            for options in agents {
                let profiles = self.profiles_for(&options)?;
                let agent = self.open_task(setup, options, &profiles).await?;
                if let Some(model) =
                    agent["model"].as_str().filter(|model| !setup.model.contains(model))
                {
                    setup.model += &format!(" with {model}");
                }
                models.push(agent["model"].clone());
            }
            let model = if models.len() == 1 { models.remove(0) } else { Value::Array(models) };
            let Setup { input, settings, options, fingerprint, .. } = &*setup;
            let command = settings.options.agent_command.as_deref().unwrap_or_default();
            let programs = self.contents.command(command, &settings.project)?;
            let files = self.contents.all(input.files.values())?;
            let task = json!([case.id, input.kind.name(), input.definition, files, fingerprint]);
            setup.keys = Keys {
                work: hash(&(task, options, factors, model, programs)),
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

    /// The options of one run for each agent that a setup names. There is at least one.
    fn options_by_agent(&self, setup: &Setup) -> Result<Vec<Options>> {
        let options = &setup.settings.options;
        match options.candidates(setup.input.kind)? {
            None => Ok(vec![options.clone()]),
            Some(_) if self.is_remote => Err(Error::bad_input("workers cannot honour best_of")
                .help("run this experiment on one machine")),
            Some(each) => Ok(each.into_iter().take(options.agents().len().max(1)).collect()),
        }
    }

    fn profiles_for(&mut self, options: &Options) -> Result<Profiles> {
        let key = hash(&in_force(options)?);
        if !self.profiles.contains_key(&key) {
            let profiles = self.open_models(options)?;
            self.profiles.insert(key, profiles);
        }
        Ok(self.profiles[&key].clone())
    }

    fn open_models(&self, options: &Options) -> Result<Profiles> {
        if let max_cost @ Some(_) = self.experiment.max_cost {
            if options.agent_command.is_some() {
                return Err(Error::bad_input(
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
    async fn open_task(
        &mut self,
        setup: &mut Setup,
        options: Options,
        profiles: &Profiles,
    ) -> Result<Value> {
        let (Setup { input, settings, .. }, store) = (&*setup, &self.project.store);
        let mut settings = Settings { options, ..settings.clone() };
        // The variables that are handed on are the worker's.
        settings.options.pass_env.retain(|_| !self.is_remote);
        let context =
            settings.context(store, profiles, &self.project.notifier, self.project.registry);
        let work = input.kind.open(input, context).await?;
        if !self.is_remote {
            work.check_models(profiles).await?;
        }
        let shared_options =
            Options { gate: None, policy: None, epochs: None, ..settings.options.clone() };
        let shared_options = hash(&in_force(&shared_options)?);
        let task = hash(&(
            shared_options,
            input.kind.name(),
            &input.definition,
            &input.files,
            &settings.project,
        ));
        let mut fingerprint = match self.fingerprints.get(&task) {
            Some(known) => known.clone(),
            None => input.kind.fingerprint(input, context).await?,
        };
        self.fingerprints.insert(task, fingerprint.clone());
        let agent = match work {
            Work::Looped(_) => Value::Null,
            Work::Gated(work) => {
                let using = settings.options.using.as_deref();
                if let Some(cli) = using.filter(|it| self.is_remote && !models::is_api(it)) {
                    agent::check_name(cli)?;
                    let named = agent::named_cli(cli).and_then(|(kind, model)| {
                        model.or(settings.options.models.get(kind.name()).map(String::as_str))
                    });
                    self.agents.insert(shared_options, json!({"model": named}));
                } else if let Entry::Vacant(place) = self.agents.entry(shared_options) {
                    let (sandbox, files) = (settings.sandboxes(store).await?.agent, work.files());
                    let agent =
                        agent::choose(&settings.options, &sandbox, &files, profiles).await?;
                    place.insert(agent.describe());
                }
                fingerprint.extend(configuration::gate_prompts(&settings.options, profiles));
                self.agents[&shared_options].clone()
            }
        };
        setup.fingerprint = fingerprint;
        Ok(agent)
    }
}

/// Models that are only described, and so open without a key.
fn keyless_models() -> Result<Models> {
    let placeholder = |name: &str| name.ends_with("_API_KEY").then(|| "none".to_owned());
    Ok(Models::new(move |name| placeholder(name).or_else(|| std::env::var(name).ok()))?)
}
