//! From a copy of the project to a site that a browser can show.

use std::io;
use std::time::Duration;

use veri_browser::{Browser, Files, LARGEST_FILE_BYTES, Site};
use veri_error::Result;
use veri_gate::WorkingCopy;
use veri_sandbox::{Command, Limits, Sandbox, View};
use veri_store::{Item, Items};

use crate::failure::{Failure, FailureKind};
use crate::server::Server;

/// What is kept of a build's or a server's output.
pub(crate) const OUTPUT_BYTES: usize = 64 << 10;
/// Empties the folder `$1`, unless a link leads from it out of the copy.
const EMPTY: &str = r#"top=$(pwd -P); cd -P "./$1" || exit 0; case $PWD in "$top"/*) find . -mindepth 1 -delete ;; esac"#;

#[derive(Clone)]
pub(crate) struct Recipe {
    pub(crate) build: Option<String>,
    pub(crate) serving: Serving,
    pub(crate) build_time: Duration,
    pub(crate) start_time: Duration,
}

#[derive(Clone)]
pub(crate) enum Serving {
    /// From the project's root, which is itself empty.
    Folder(String),
    Command {
        command: String,
        port: Option<u16>,
    },
}

/// One version of the app. Its parts end in this order, the copy last.
pub(crate) struct Running {
    host: Host,
    copy: WorkingCopy,
}

enum Host {
    Folder(Box<ServedFolder>),
    Server(Box<(Browser, Server)>),
}

struct ServedFolder {
    view: View,
    root: String,
}

impl Files for ServedFolder {
    fn read(&self, path: &str) -> io::Result<Option<Vec<u8>>> {
        if path.split('/').any(|name| name == ".." || name == ".git") {
            return Ok(None);
        }
        self.view.read(&format!("./{}/{path}", self.root), LARGEST_FILE_BYTES as u64 + 1)
    }
}

/// Its output comes in one stream, in order, and it neither opens a browser nor calls home.
pub(crate) fn shell(sandbox: &Sandbox, command: &str) -> Command {
    #[rustfmt::skip]
    const VARIABLES: [(&str, &str); 5] = [
        ("BROWSER", "none"), ("NO_COLOR", "1"), ("PYTHONUNBUFFERED", "1"), ("NEXT_TELEMETRY_DISABLED", "1"),
        ("npm_config_update_notifier", "false"),
    ];
    let shell = sandbox.shell(&format!("exec 2>&1; {command}"));
    VARIABLES.into_iter().fold(shell, |shell, (name, value)| shell.env(name, value))
}

impl Recipe {
    /// The folder that is served, if it is no part of `items` and so must be built.
    pub(crate) fn built_folder(&self, items: &Items) -> Option<&str> {
        let Serving::Folder(root) = &self.serving else { return None };
        let inside = format!("{root}/");
        let is_part =
            items.iter().any(|(path, item)| path.starts_with(&inside) && *item != Item::Folder);
        (!root.is_empty() && !is_part).then_some(root)
    }

    /// `copy` holds `items`.
    pub(crate) async fn launch(
        &self,
        copy: WorkingCopy,
        items: &Items,
        browser: &Browser,
    ) -> Result<Result<Running, Failure>> {
        if let Some(failure) = self.build(&copy, items).await? {
            return Ok(Err(failure));
        }
        let host = match &self.serving {
            Serving::Folder(root) => {
                let view = View::of(&copy.sandbox).await?;
                if !view.has_folder(&format!("./{root}")) {
                    let what = match &self.build {
                        Some(build) => {
                            format!("`{build}` succeeded, but there is no folder {root} to serve")
                        }
                        None => format!("There is no folder {root} to serve, which `root` names"),
                    };
                    let help =
                        "give `root` the folder that the build writes, from the project's root";
                    return Ok(Err(Failure::new(
                        FailureKind::NoSite,
                        what,
                        "",
                        self.build.as_ref().map(|_| help),
                    )));
                }
                Host::Folder(ServedFolder { view, root: root.clone() }.into())
            }
            Serving::Command { command, port } => {
                match Server::start(&copy.sandbox, command, *port, self.start_time).await? {
                    Ok(server) => {
                        Host::Server((browser.in_network(&server.network), server).into())
                    }
                    Err(failure) => return copy.check_intact().map(|()| Err(failure)),
                }
            }
        };
        Ok(Ok(Running { host, copy }))
    }

    async fn build(&self, copy: &WorkingCopy, items: &Items) -> Result<Option<Failure>> {
        let Some(build) = &self.build else { return Ok(None) };
        let limits = Limits { time: self.build_time, output_bytes: OUTPUT_BYTES };
        // The copy has the user's last build, which must not be served for one that writes elsewhere.
        if let Some(root) = self.built_folder(items) {
            copy.sandbox.shell(EMPTY).args(["sh", root]).run(b"", limits).await?;
        }
        let ran = shell(&copy.sandbox, build).run(b"", limits).await?;
        copy.check_intact()?;
        let what = format!("The build `{build}` {}", ran.exit);
        Ok((!ran.succeeded()).then(|| {
            Failure::of_command(FailureKind::BuildFailed, what, ran.exit, &ran.stdout.text())
        }))
    }

    /// Completes "the harness …".
    pub(crate) fn in_words(&self) -> String {
        let build = self.build.as_ref().map(|it| format!("runs `{it}` and ")).unwrap_or_default();
        match &self.serving {
            Serving::Folder(root) if root.is_empty() => {
                format!("{build}serves the project's folder")
            }
            Serving::Folder(root) => {
                format!("{build}serves the folder `{root}` as the site's root")
            }
            Serving::Command { command, .. } => format!("{build}starts `{command}`"),
        }
    }
}

impl Running {
    /// The browser that can reach it, which is `usual` unless it has a network of its own.
    pub(crate) fn site<'a>(&'a self, usual: &'a Browser) -> (&'a Browser, Site<'a>) {
        match &self.host {
            Host::Folder(folder) => (usual, Site::Folder(&**folder)),
            Host::Server(both) => (&both.0, Site::Server { port: both.1.port }),
        }
    }

    /// Ends it. Returns its server's output, and how that had died if it had.
    pub(crate) async fn end(mut self) -> Result<(String, Option<Failure>)> {
        self.copy.check_intact()?;
        let Host::Server(both) = &mut self.host else { return Ok(Default::default()) };
        let death = both.1.death().await?;
        Ok((both.1.output(), death))
    }
}
