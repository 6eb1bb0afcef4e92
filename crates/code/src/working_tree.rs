//! The verifiers on the user's own folder as it stands, with no agent.

use veri_checkout::Checkout;
use veri_error::Result;
use veri_error::phrase::excerpt;
use veri_gate::{EarlierAttempt, Handover, Task};
use veri_git::Repository;
use veri_kernel::SnapshotId;
use veri_runner::{Access, Launcher, Options, Project, SETTINGS, Sandboxes, VerifierSetup, models};
use veri_store::{Run, Snapshot};

use crate::protection::Author;
use crate::settings::Settings;
use crate::{base_settings, suite};

/// What a change is measured from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Base {
    /// The last commit, if there is one. The settings are the working tree's.
    LastCommit,
    /// The settings come from a revision too, since a change does not get to say how it is checked.
    Revision { original: String, settings: String },
    /// The folder is its own original.
    Nothing,
}

/// The settings and the original that the working tree is held to. Later edits and commits change neither.
#[derive(Clone)]
pub struct TreeCheck {
    options: Options,
    commit: Option<String>,
    /// The revision that is checked in place of the working tree.
    subject: Option<String>,
    notes: Vec<String>,
}

impl TreeCheck {
    pub fn new(project: &Project, flags: &Options, base: &Base) -> Result<Self> {
        let repository = Repository::find(&project.root)?;
        let mut notes = Vec::new();
        let commit = match (base, &repository) {
            (Base::Nothing, _) => None,
            (Base::LastCommit, _) => {
                repository.as_ref().map(Repository::head).transpose()?.flatten()
            }
            (Base::Revision { original, .. }, Some(repository)) => {
                Some(repository.commit(original)?)
            }
            (Base::Revision { original: revision, .. }, None) => {
                let message =
                    format!("there is no git repository that has the revision {revision:?}");
                return Err(veri_error::Error::bad_input(message));
            }
        };
        if commit.is_none() && *base == Base::LastCommit {
            notes.push(
                "there is no commit to compare with, so changes to the tests were not looked for"
                    .into(),
            );
        }
        let file = match (base, &repository, &commit) {
            (Base::Revision { settings, .. }, Some(repository), _) => {
                let commit = repository.commit(settings)?;
                base_settings::held_to(project, repository, &commit, &mut notes)?
            }
            (_, Some(repository), Some(commit)) => {
                let text = base_settings::text_at(repository, commit)?;
                let has_changed = text.is_some_and(|it| base_settings::differs(project, &it));
                notes.extend(
                    has_changed.then(|| format!("{SETTINGS} has changed since the last commit")),
                );
                project.settings_file()?
            }
            _ => project.settings_file()?,
        };
        let options = project.options_with(flags, &Options::default(), file.as_ref(), true)?;
        if matches!(base, Base::Revision { .. }) {
            // The change could make a path that the base allows into a link to any other.
            options.allow_read.iter().try_for_each(|it| project.check_links(it, Access::Read))?;
        }
        Ok(Self { options, commit, subject: None, notes })
    }

    /// Checks the files of a revision in place of the working tree's. Ignored files, such as installed
    /// packages, still come from the folder.
    #[must_use]
    pub fn of_revision(self, subject: Option<String>) -> Self {
        Self { subject, ..self }
    }

    /// Records the check as a run. `request` says what the change is meant to do, if that is known.
    pub async fn run(&self, project: &Project, request: Option<&str>) -> Result<Run> {
        let Self { options, commit, subject, notes } = self;
        let occasion = Occasion { options, request, author: Author::Unknown };
        // Bad settings are found before a large project is read.
        occasion
            .task(project)
            .inspect_err(|_| notes.iter().for_each(|it| project.notifier.note(it)))?;
        let current = working_tree(project, options).await?;
        let own = subject.as_ref().map_or(Ok(current.clone()), |it| current.since_revision(it))?;
        let snapshot = own.original_id();
        let checkout = commit.as_ref().map_or(Ok(own), |it| current.since_revision(it))?;
        occasion.check_snapshot(project, checkout, snapshot, &[], notes).await
    }
}

/// The user's folder as it stands.
pub(crate) async fn working_tree(project: &Project, options: &Options) -> Result<Checkout> {
    let sandbox = Sandboxes::new(options, &project.root, &[], &project.store).await?.agent;
    Checkout::take(&project.store, &sandbox, &[]).await
}

/// One check of the user's folder.
pub(crate) struct Occasion<'a> {
    pub(crate) options: &'a Options,
    pub(crate) request: Option<&'a str>,
    pub(crate) author: Author,
}

impl Occasion<'_> {
    /// The task without its project, and a note on each verifier that does not apply.
    pub(crate) fn task(&self, project: &Project) -> Result<(Task, Vec<String>)> {
        let mut task = Task::new(self.request.unwrap_or_default())
            .expecting(self.options.group::<Settings>()?.expect.unwrap_or_default());
        let setup = VerifierSetup { options: self.options, has_request: self.request.is_some() };
        let notes = suite::fill(&mut task.suite, &setup, self.author, project.registry)?;
        Ok((task, notes))
    }

    /// Examines the checkout's current files as a change to its original.
    pub(crate) async fn check(
        &self,
        project: &Project,
        checkout: Checkout,
        earlier: &[EarlierAttempt],
        notes: &[String],
    ) -> Result<Run> {
        let snapshot = checkout.current_id();
        self.check_snapshot(project, checkout, snapshot, earlier, notes).await
    }

    async fn check_snapshot(
        &self,
        project: &Project,
        checkout: Checkout,
        snapshot: SnapshotId,
        earlier: &[EarlierAttempt],
        notes: &[String],
    ) -> Result<Run> {
        let (task, absent) = self.task(project)?;
        // A judged verifier needs a model, a measured one may consult one, and none needs the agent's.
        let is_judged = task.suite.descriptions().any(|it| it.basis == veri_kernel::Basis::Judged);
        let for_models = Options { using: None, max_cost: None, ..self.options.clone() };
        let profiles = match is_judged {
            true => models::open(&for_models)?,
            false if for_models.profiles.is_empty() => Default::default(),
            false => models::open(&for_models).unwrap_or_default(),
        };
        let what = if snapshot == checkout.current_id() { "the working tree" } else { "a commit" };
        let snapshot = Snapshot::load(checkout.blobs(), snapshot)?;
        let sandbox = checkout.sandbox().clone();
        let task = task.in_project(checkout, Handover::default());
        let title = self.request.map_or(what.into(), excerpt);
        let launcher = Launcher { task, sandbox, profiles };
        launcher.check(&project.store, &title, &snapshot, earlier, &[notes, &absent].concat()).await
    }
}
