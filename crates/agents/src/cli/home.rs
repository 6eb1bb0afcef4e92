//! The folder that a CLI takes for its own: the user's login, the run's conversation, and nothing else.
//!
//! It lives in the store, so nothing with a key is written into it. Such files lie elsewhere and are
//! mounted over a placeholder, or linked where there is no sandbox.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use veri_sandbox::{CapReport, Command, Isolation, Sandbox};

use super::relay::Relay;
use super::scratch::Scratch;
use super::setup::Setup;
use crate::AgentError;

const INSIDE: &str = "/run/veri/agent";

pub(super) struct Home {
    sandbox: Sandbox,
    program: PathBuf,
    folder: PathBuf,
    /// Before `scratch`, which holds their copies, so that they are dropped first.
    relays: Vec<Relay>,
    /// For this process alone. The CLI sees it read-only, at the same path.
    scratch: Scratch,
    variables: BTreeMap<String, String>,
    /// Pairs of a path on the host and the path in the sandbox.
    mounts: Vec<(PathBuf, PathBuf)>,
    /// Pairs of a place in `folder` and the user's file that stands there.
    shared: Vec<(PathBuf, PathBuf)>,
    /// The files in which a token that is renewed during a turn appears first.
    pub(super) logins: Vec<PathBuf>,
    /// Set if a process of the CLI is stopped at a cap.
    pub(super) exceeded: CapReport,
}

fn cannot(error: io::Error) -> AgentError {
    AgentError::failed(format!("cannot set up its folder: {error}"))
}

impl Home {
    pub(super) fn open(
        sandbox: &Sandbox,
        program: PathBuf,
        folder: PathBuf,
        setup: &Setup,
    ) -> Result<Self, AgentError> {
        fs::create_dir_all(&folder).map_err(cannot)?;
        let scratch = Scratch::new().map_err(cannot)?;
        let sandbox = setup
            .readable
            .iter()
            .fold(sandbox.clone().with_readable(scratch.path()), Sandbox::with_readable);
        let mut mounts = vec![(folder.clone(), INSIDE.into())];
        mounts.extend(setup.writable.iter().map(|folder| (folder.clone(), folder.clone())));
        let variables = setup.variables.clone();
        let mut home = Self {
            sandbox,
            program,
            folder,
            relays: Vec::new(),
            scratch,
            variables,
            mounts,
            shared: Vec::new(),
            logins: Vec::new(),
            exceeded: CapReport::default(),
        };

        if let Some(variable) = setup.home_variable {
            let path = if home.is_confined() { Path::new(INSIDE) } else { &home.folder };
            home.variables.insert(variable.into(), path.to_string_lossy().into());
        }
        for (name, contents) in &setup.files {
            let file = home.write(&format!("settings/{name}"), contents)?;
            home.place(name, Path::new(&file)).map_err(cannot)?;
        }
        for (name, file) in &setup.shared {
            if setup.saves_by_renaming && home.is_confined() {
                let copy = home.reserve(&format!("login/{name}"))?;
                home.relays.push(Relay::both_ways(file, copy.clone()).map_err(cannot)?);
                home.mounts.extend(copy.parent().map(|folder| (folder.into(), folder.into())));
                symlink(&copy, home.vacate(name).map_err(cannot)?).map_err(cannot)?;
                home.logins.push(copy);
            } else {
                home.place(name, file).map_err(cannot)?;
                home.logins.push(home.folder.join(name));
            }
            home.logins.extend(file.canonicalize());
            home.shared.push((home.folder.join(name), file.clone()));
        }
        for (name, file) in &setup.lent {
            let copy = home.reserve(&format!("lent/{name}"))?;
            home.relays.push(Relay::lending(file.clone(), copy.clone()).map_err(cannot)?);
            symlink(&copy, home.vacate(name).map_err(cannot)?).map_err(cannot)?;
            home.logins.extend(file.canonicalize());
        }
        Ok(home)
    }

    /// A home and an empty workspace, which go when the returned folder is dropped.
    pub(super) fn temporary(
        sandbox: &Sandbox,
        program: PathBuf,
        setup: &Setup,
    ) -> Result<(Scratch, Self), AgentError> {
        let scratch = Scratch::new().map_err(cannot)?;
        let workspace = scratch.path().join("work");
        fs::create_dir(&workspace).map_err(cannot)?;
        let sandbox = sandbox.clone().with_workspace(workspace);
        let home = Self::open(&sandbox, program, scratch.path().join("agent"), setup)?;
        Ok((scratch, home))
    }

    /// Makes a file in the CLI's own folder. That is stored, so it must hold no key.
    pub(super) fn write_inside(&self, name: &str, contents: &str) -> Result<(), AgentError> {
        fs::write(self.vacate(name).map_err(cannot)?, contents).map_err(cannot)
    }

    pub(super) fn sandbox(&self) -> &Sandbox {
        &self.sandbox
    }

    pub(super) fn is_confined(&self) -> bool {
        self.sandbox.isolation() == Isolation::Bubblewrap
    }

    /// The run's agent folder, as the harness sees it.
    pub(super) fn folder(&self) -> &Path {
        &self.folder
    }

    /// The CLI, with its login and the network.
    pub(super) fn command(&self) -> Command {
        let command =
            self.sandbox.command(&self.program).network(true).report_caps_to(self.exceeded.clone());
        let command =
            self.variables.iter().fold(command, |command, (name, value)| command.env(name, value));
        self.mounts.iter().fold(command, |command, (source, inside)| command.mount(source, inside))
    }

    /// Makes a file that the CLI can read, and gives its path.
    pub(super) fn write(
        &self,
        name: &str,
        contents: impl AsRef<[u8]>,
    ) -> Result<String, AgentError> {
        let path = self.reserve(name)?;
        fs::write(&path, contents).map_err(cannot)?;
        Ok(path.to_string_lossy().into())
    }

    /// A free path that the CLI can read.
    pub(super) fn reserve(&self, name: &str) -> Result<PathBuf, AgentError> {
        let path = self.scratch.path().join(name);
        path.parent().map_or(Ok(()), fs::create_dir_all).map_err(cannot)?;
        Ok(path)
    }

    /// Frees a place in the folder. The agent could write there before, so no link in it is followed.
    fn vacate(&self, name: &str) -> io::Result<PathBuf> {
        let mut path = self.folder.clone();
        for part in Path::new(name) {
            fs::create_dir_all(&path)?;
            path.push(part);
            match path.symlink_metadata() {
                Ok(found) if !found.is_dir() => fs::remove_file(&path)?,
                Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
                _ => {}
            }
        }
        Ok(path)
    }

    fn place(&mut self, name: &str, file: &Path) -> io::Result<()> {
        let path = self.vacate(name)?;
        if !self.is_confined() {
            return symlink(file, path);
        }
        fs::File::create_new(path)?;
        self.mounts.push((file.to_owned(), Path::new(INSIDE).join(name)));
        Ok(())
    }
}

impl Drop for Home {
    /// A CLI that saves a renewed token by renaming replaces the link. The old token may be void by
    /// now, so the new one goes back to the user.
    fn drop(&mut self) {
        for (place, original) in self.shared.iter().filter(|_| !self.is_confined()) {
            if place.symlink_metadata().is_ok_and(|found| found.is_file()) {
                let _ = fs::copy(place, original).and_then(|_| fs::remove_file(place));
            }
        }
    }
}
