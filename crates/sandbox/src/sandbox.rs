use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::credentials::{self, ProjectCredentials, Withheld};
use crate::host::{CERTIFICATES, Host, Variables};
use crate::mounts::Mounts;
use crate::replacements::Replacements;
use crate::{Caps, Command, Exit, Layer, Limits, Network, SandboxError, toolchains};

/// The same in every run, so that a path in a conversation is still right after a resume or a fork.
const WORKSPACE: &str = "/run/veri/workspace";
const SPARE_HOME: &str = "/run/veri/home";
const PRIVATE_FOLDERS: &[&str] = &["/tmp", "/var/tmp", "/run"];

/// An empty command takes milliseconds; a minute allows for an overloaded machine.
const PROBE: Limits = Limits { time: Duration::from_secs(60), output_bytes: 4096 };

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Isolation {
    Bubblewrap,
    /// Only a filtered environment and a process group of its own.
    None,
}

/// What confined processes may see. Cheap to clone; each `with_…` narrows or widens one copy.
#[derive(Clone)]
pub struct Sandbox {
    pub(crate) host: Arc<Host>,
    pub(crate) bubblewrap: Option<PathBuf>,
    toolchains: Arc<[PathBuf]>,
    /// What is withheld outside any project.
    machine: Arc<Withheld>,
    /// Folders that are empty, except for what is shown in them again.
    private: Arc<[PathBuf]>,
    replacements: Arc<Replacements>,
    pub(crate) caps: Caps,
    /// Bubblewrap before 0.7 cannot.
    pub(crate) can_size_folders: bool,
    project: Option<PathBuf>,
    /// The latest walk of the project.
    credentials: Arc<Mutex<Option<Arc<ProjectCredentials>>>>,
    workspace: Option<PathBuf>,
    /// Present when the workspace stands in for the project.
    layers: Option<Arc<[Layer]>>,
    /// Layers outside the project, with absolute paths.
    caches: Vec<Layer>,
    readable: Vec<PathBuf>,
    hidden: Vec<PathBuf>,
    passed: Vec<String>,
    /// In place of an empty network for each process.
    pub(crate) shared_network: Option<Network>,
}

impl Sandbox {
    /// Checks that the isolation really works on this machine.
    pub async fn start(isolation: Isolation) -> Result<Self, SandboxError> {
        Self::start_with(isolation, std::env::vars_os().collect::<Vec<_>>()).await
    }

    /// Like [`Sandbox::start`], for a user whose environment is `variables`.
    pub async fn start_with(
        isolation: Isolation,
        variables: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
    ) -> Result<Self, SandboxError> {
        let host = Host::new(
            variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect(),
        );
        let bubblewrap = match isolation {
            Isolation::Bubblewrap => {
                Some(host.find(Path::new("bwrap")).map_err(|_| SandboxError::NotInstalled)?)
            }
            Isolation::None => None,
        };
        let toolchains = toolchains::find(&host);
        let mut machine = Withheld::on_machine(&host, &toolchains);
        let (mut private, files): (Vec<_>, Vec<_>) =
            credentials::moved_from_home(&host).partition(|it| it.is_dir());
        machine.hidden.extend(files);
        private.extend(toolchains::projects_on_path(&host, &toolchains));
        let mut sandbox = Self {
            toolchains: toolchains.into(),
            machine: machine.into(),
            private: private.into(),
            replacements: Arc::default(),
            caps: Caps::default(),
            can_size_folders: true,
            credentials: Arc::default(),
            host: Arc::new(host),
            bubblewrap,
            project: None,
            workspace: None,
            layers: None,
            caches: Vec::new(),
            readable: Vec::new(),
            hidden: Vec::new(),
            passed: Vec::new(),
            shared_network: None,
        };
        let mut probe = sandbox.shell(":").run(b"", PROBE).await;
        if matches!(probe, Err(SandboxError::CannotConfine(_))) {
            sandbox.can_size_folders = false;
            probe = sandbox.shell(":").run(b"", PROBE).await;
        }
        let probe = probe?;
        match probe.exit {
            Exit::Code(0) => Ok(sandbox),
            exit => Err(SandboxError::CannotConfine(format!(
                "an empty command {exit}. {}",
                probe.stderr.text()
            ))),
        }
    }

    /// In place of the default caps. Without isolation there are none.
    pub fn with_caps(self, caps: Caps) -> Self {
        Self { caps, ..self }
    }

    /// The one folder that processes may change, and the one that they start in.
    pub fn with_workspace(mut self, folder: impl AsRef<Path>) -> Self {
        self.workspace = Some(absolute(folder.as_ref()));
        self.layers = None;
        self
    }

    /// A workspace that takes the project's place, at the project's own path, with `layers` inside
    /// it. Without isolation it is a workspace like any other, and has no layers.
    pub fn with_copy_of_project(self, folder: impl AsRef<Path>, layers: Vec<Layer>) -> Self {
        Self { layers: Some(layers.into()), ..self.with_workspace(folder) }
    }

    /// Lets processes write to a folder outside the project, such as a package manager's cache. The
    /// layer's path is absolute, and what is written goes to its `changes`.
    pub fn with_cache(mut self, layer: Layer) -> Self {
        self.caches.push(layer);
        self
    }

    /// Whether layers can take changes here. That needs bubblewrap 0.11, Linux 5.11, and a file
    /// system at the empty folder `scratch` that can hold them.
    pub async fn can_overlay(&self, scratch: &Path) -> bool {
        let [project, copy, changes] = ["project", "copy", "changes"].map(|it| scratch.join(it));
        let folders = [&project, &copy, &changes.join(Layer::UPPER), &changes.join(Layer::WORK)];
        if self.bubblewrap.is_none()
            || folders.into_iter().try_for_each(std::fs::create_dir_all).is_err()
        {
            return false;
        }
        let layer =
            Layer { path: "layer".into(), sources: vec![project.clone()], changes: Some(changes) };
        let probe = Self { hidden: Vec::new(), ..self.clone() }.with_project(project);
        let probe = probe.with_copy_of_project(copy, vec![layer]).shell(": >layer/file");
        probe.run(b"", PROBE).await.is_ok_and(|output| output.succeeded())
    }

    /// The project's real path.
    pub fn project(&self) -> Option<&Path> {
        self.project.as_deref()
    }

    /// The real paths of what was hidden by name.
    pub fn hidden(&self) -> impl Iterator<Item = PathBuf> {
        self.hidden.iter().flat_map(|path| path.canonicalize())
    }

    /// The project's credential files, except those that were asked for.
    pub fn credentials(&self) -> Result<Vec<PathBuf>, SandboxError> {
        let Some(found) = self.project_credentials()? else { return Ok(Vec::new()) };
        let asked_for = self.asked_for();
        Ok(found.withheld.hidden.iter().filter(|it| !is_among(it, &asked_for)).cloned().collect())
    }

    /// The project's git files that hold tokens, each with what a process sees in its place.
    pub fn scrubbed(&self) -> Result<Vec<(PathBuf, Vec<u8>)>, SandboxError> {
        let (found, asked_for) = (self.project_credentials()?, self.asked_for());
        let files = found.iter().flat_map(|it| &it.withheld.scrubbed);
        Ok(files.filter(|it| !is_among(&it.0, &asked_for)).cloned().collect())
    }

    /// All credential files and git folders of the project, shown or not.
    pub fn survey(&self) -> Result<veri_secrets::Survey, SandboxError> {
        Ok(self.project_credentials()?.map(|it| it.survey.clone()).unwrap_or_default())
    }

    fn project_credentials(&self) -> Result<Option<Arc<ProjectCredentials>>, SandboxError> {
        let Some(project) = &self.project else { return Ok(None) };
        let latest = &mut *self.credentials.lock().unwrap_or_else(PoisonError::into_inner);
        if !latest.as_ref().is_some_and(|it| it.is_current()) {
            let private: Vec<PathBuf> =
                self.private_folders().flat_map(Path::canonicalize).collect();
            let is_shown = |folder: &Path| !private.iter().any(|it| folder.starts_with(it));
            *latest = Some(ProjectCredentials::find(project, is_shown)?.into());
        }
        Ok(latest.clone())
    }

    fn asked_for(&self) -> Vec<PathBuf> {
        self.readable.iter().flat_map(|path| path.canonicalize()).collect()
    }

    /// Shows the user's project read-only, without its credential files, and names it in `VERI_PROJECT`.
    /// A home or `/tmp` itself is no project, and stays hidden.
    pub fn with_project(mut self, folder: impl AsRef<Path>) -> Self {
        self.project = folder.as_ref().canonicalize().ok().filter(|real| {
            real.parent().is_some()
                && !self
                    .private_folders()
                    .any(|own| own.canonicalize().is_ok_and(|own| own == *real))
        });
        self.credentials = Arc::default();
        self
    }

    /// Shows a file or folder read-only.
    pub fn with_readable(mut self, path: impl AsRef<Path>) -> Self {
        self.readable.push(absolute(path.as_ref()));
        self
    }

    /// Hides a file or folder, whatever else would show it.
    pub fn with_hidden(mut self, path: impl AsRef<Path>) -> Self {
        self.hidden.push(absolute(path.as_ref()));
        self
    }

    /// Lets processes reach the ports of other sandboxes that have this network.
    pub fn with_network(self, network: &Network) -> Self {
        Self { shared_network: Some(network.clone()), ..self }
    }

    /// Hands on one of the user's variables.
    pub fn with_variable(mut self, name: impl Into<String>) -> Self {
        self.passed.push(name.into());
        self
    }

    /// `program` is a path, or a name on the user's `PATH`. It is shown wherever it is installed.
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        Command::new(self.clone(), program.as_ref())
    }

    /// `sh -c script`.
    pub fn shell(&self, script: &str) -> Command {
        self.command("/bin/sh").args(["-c", "--", script])
    }

    pub fn isolation(&self) -> Isolation {
        if self.bubblewrap.is_some() { Isolation::Bubblewrap } else { Isolation::None }
    }

    /// The workspace as the harness sees it.
    pub fn workspace(&self) -> Option<&Path> {
        self.workspace.as_deref()
    }

    /// The folder that a process starts in, as the process sees it: the workspace, if there is one.
    pub fn working_folder(&self) -> &Path {
        match (&self.workspace, &self.bubblewrap) {
            (Some(_), Some(_)) => {
                self.layers.as_ref().and(self.project()).unwrap_or(Path::new(WORKSPACE))
            }
            (Some(workspace), None) => workspace,
            (None, _) => Path::new("/tmp"),
        }
    }

    /// The user's home. A confined process has an empty one at the same path.
    pub fn home(&self) -> &Path {
        self.host.home.as_deref().unwrap_or(Path::new(SPARE_HOME))
    }

    /// One of the user's variables, whether or not processes inherit it. An empty one counts as unset.
    pub fn user_variable(&self, name: &str) -> Option<&OsStr> {
        self.host.variable(name)
    }

    /// The value that a process gets for a variable.
    pub fn inherited(&self, name: &str) -> Option<OsString> {
        self.environment(false).remove(OsStr::new(name)).filter(|value| !value.is_empty())
    }

    /// Differs between two sandboxes whose processes would get other variables or see other files.
    /// It may hold a key, so only its hash may be stored.
    pub fn description(&self) -> String {
        let hidden: std::collections::BTreeSet<_> = self.hidden.iter().collect();
        let is_outside = |path: &&PathBuf| self.project.iter().all(|it| !path.starts_with(it));
        let readable: Vec<_> = self.readable.iter().filter(is_outside).collect();
        format!("{:?}", (self.isolation(), self.environment(false), readable, hidden))
    }

    /// All of the user's variables that are text and not empty.
    pub fn user_variables(&self) -> impl Iterator<Item = (&str, &str)> {
        let all = self.host.variables.iter().filter(|(_, value)| !value.is_empty());
        all.filter_map(|(name, value)| name.to_str().zip(value.to_str()))
    }

    /// Where a program is on the user's `PATH`.
    pub fn find(&self, program: impl AsRef<Path>) -> Result<PathBuf, SandboxError> {
        self.host.find(program.as_ref())
    }

    pub(crate) fn environment(&self, network: bool) -> Variables {
        let mut variables = self.host.inherited(network);
        variables.insert("HOME".into(), self.home().into());
        variables
            .extend(self.project.iter().map(|project| ("VERI_PROJECT".into(), project.into())));
        variables
            .extend(self.host.matching(|name| self.passed.iter().any(|passed| passed == name)));
        variables
    }

    /// Worked out for each process, since files come and go during a run.
    pub(crate) fn mounts(&self, program: &Path, network: bool) -> Result<Mounts, SandboxError> {
        let mut mounts = Mounts::default();
        self.private_folders().for_each(|folder| mounts.blank(folder));
        let is_project =
            |folder: &Path| self.project.as_ref().is_some_and(|it| folder.starts_with(it));
        self.private.iter().filter(|it| !is_project(it)).for_each(|folder| mounts.blank(folder));
        mounts.create(Path::new("/dev/shm"));
        if self.host.home.is_none() {
            mounts.create(Path::new(SPARE_HOME));
        }
        let installation = toolchains::installation(program, &self.host);
        let programs = || self.toolchains.iter().chain(&installation);
        self.project.iter().chain(programs()).for_each(|path| mounts.restore(path));
        if network {
            // With systemd-resolved this is a link into /run.
            mounts.restore(Path::new("/etc/resolv.conf"));
            CERTIFICATES
                .iter()
                .flat_map(|name| self.host.paths_in(name))
                .for_each(|path| mounts.restore(&path));
        }
        self.caches.iter().for_each(|layer| mounts.cache(layer));
        self.readable.iter().for_each(|path| mounts.read(path));

        let mut of_program = Withheld::default();
        installation
            .iter()
            .filter(|it| !self.toolchains.contains(it))
            .for_each(|it| of_program.add_toolchain(it));
        let (of_project, asked_for) = (self.project_credentials()?, self.asked_for());
        let withheld = [&*self.machine, &of_program]
            .into_iter()
            .chain(of_project.as_deref().map(|it| &it.withheld));
        // A link with a credential's name may lead to any folder, such as the project itself.
        let may_be_hidden =
            |path: &&PathBuf| !(path.is_symlink() && path.is_dir() || is_among(path, &asked_for));
        for Withheld { hidden, scrubbed } in withheld {
            for path in hidden.iter().filter(may_be_hidden) {
                // A blank folder still shows what was asked for in it.
                let holds_asked_for = asked_for.iter().any(|it| it.starts_with(path));
                if holds_asked_for { mounts.blank(path) } else { mounts.mask(path) }
            }
            for (file, contents) in scrubbed.iter().filter(|it| !is_among(&it.0, &asked_for)) {
                mounts.replace(file, self.replacements.file_with(contents)?);
            }
        }
        self.hidden.iter().for_each(|path| mounts.mask(path));
        if let Some(workspace) = &self.workspace {
            mounts.workspace(
                workspace,
                self.working_folder(),
                self.layers.as_deref().unwrap_or(&[]),
            )?;
        }
        Ok(mounts)
    }

    fn private_folders(&self) -> impl Iterator<Item = &Path> {
        PRIVATE_FOLDERS.iter().map(Path::new).chain(self.host.home.as_deref())
    }
}

fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or_else(|_| path.to_owned())
}

fn is_among(path: &Path, real_paths: &[PathBuf]) -> bool {
    !real_paths.is_empty() && path.canonicalize().is_ok_and(|real| real_paths.contains(&real))
}
