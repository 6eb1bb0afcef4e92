//! `veri doctor --fix`: finds what is missing, shows the commands that install it, asks, and runs them.

use std::path::Path;
use std::process::Stdio;

use tokio::process::Command;
use veri_error::{Error, IoContext, Result};
use veri_runner::{Options, bare_sandbox};
use veri_sandbox::{Isolation, Sandbox};

use super::remedies::{Lacks, Machine, Manager, PROFILE, Remedy, Step};
use crate::terminal::{confirm, note};

/// The doctor's checks come afterwards, and say what is still wrong.
pub(super) async fn install_missing(options: &Options, shows_pages: bool, yes: bool) -> Result<()> {
    let host = Sandbox::start(Isolation::None).await?;
    let lacks = lacks(options, &host, shows_pages).await?;
    if lacks == Lacks::default() {
        note("There is nothing to install.");
        return Ok(());
    }
    let Some(machine) = machine(&host) else {
        note("Nothing was installed: --fix needs apt-get or dnf, or Homebrew on macOS.");
        return Ok(());
    };
    let downloads = tempfile::tempdir().at("write in", &std::env::temp_dir())?;
    let Remedy { steps, remarks } = Remedy::plan(&lacks, &machine, downloads.path());
    let is_root = output_of("id", &["-u"]).await == "0";
    let needs_sudo = |step: &Step| step.needs_root && !is_root;
    let lacks_sudo = steps.iter().any(needs_sudo) && host.find("sudo").is_err();
    let with_sudo = |step: &Step| -> Vec<String> {
        let sudo = (needs_sudo(step) && !lacks_sudo).then(|| "sudo".into());
        sudo.into_iter().chain(step.words.clone()).collect()
    };
    let commands: Vec<_> = steps.iter().map(with_sudo).collect();
    remarks.iter().for_each(note);
    if commands.is_empty() {
        return Ok(());
    }
    note("These commands install what is missing:");
    commands.iter().for_each(|words| note(format!("  {}", words.join(" "))));
    if lacks_sudo {
        note("Nothing was installed, since there is no sudo. Run `veri doctor --fix` as root.");
    } else if yes || agrees().await? {
        for words in &commands {
            run(words).await?;
        }
    } else {
        note("Nothing was installed.");
    }
    Ok(())
}

async fn lacks(options: &Options, host: &Sandbox, shows_pages: bool) -> Result<Lacks> {
    let mut lacks = Lacks::default();
    if cfg!(target_os = "linux") && bare_sandbox(options).await.is_err() {
        let restriction = ["-n", "kernel.apparmor_restrict_unprivileged_userns"];
        lacks.bubblewrap = host.find("bwrap").is_err();
        lacks.profile = output_of("sysctl", &restriction).await == "1";
    }
    if !shows_pages {
        return Ok(lacks);
    }
    let page: veri_page::Settings = options.group()?;
    let instruments = page.instruments(host, None);
    // No package mends a program that the settings name.
    lacks.browser = page.chromium.is_none() && instruments.browser().is_err();
    if page.tesseract.is_none() {
        let installed = instruments.languages().await;
        lacks.tesseract = installed.is_err();
        let installed = installed.unwrap_or_default();
        // A project's settings may name the languages, and each becomes a word of a command for root.
        let is_code = |code: &&str| {
            let mut parts = code.split('_');
            parts.all(|it| it.len() >= 3 && it.bytes().all(|byte| byte.is_ascii_lowercase()))
        };
        let codes = page.lang.as_deref().unwrap_or("eng").split('+').filter(is_code);
        lacks.languages = codes.map(String::from).filter(|it| !installed.contains(it)).collect();
    }
    Ok(lacks)
}

fn machine(host: &Sandbox) -> Option<Machine> {
    let managers: &[Manager] =
        if cfg!(target_os = "macos") { &[Manager::Brew] } else { &[Manager::Apt, Manager::Dnf] };
    let release = std::fs::read_to_string("/etc/os-release").unwrap_or_default();
    Some(Machine {
        manager: *managers.iter().find(|it| host.find(it.program()).is_ok())?,
        is_ubuntu: release.lines().any(|line| line.replace('"', "") == "ID=ubuntu"),
        has_curl: host.find("curl").is_ok(),
        has_profile_file: Path::new(PROFILE).exists(),
    })
}

/// Empty if the program cannot be run.
async fn output_of(program: &str, arguments: &[&str]) -> String {
    let output = Command::new(program).args(arguments).stdin(Stdio::null()).output().await;
    output.map(|it| String::from_utf8_lossy(&it.stdout).trim().to_owned()).unwrap_or_default()
}

async fn agrees() -> Result<bool> {
    // On a thread of its own, so that Ctrl-C ends the wait.
    let answer = tokio::task::spawn_blocking(|| confirm("Run them?")).await;
    answer.map_err(Error::infrastructure)?.ok_or_else(|| {
        Error::bad_input("there was no answer, so nothing was installed").help("pass --yes")
    })
}

async fn run(words: &[String]) -> Result<()> {
    let line = words.join(" ");
    note(format!("$ {line}"));
    // Stdout is for the doctor's own result.
    let status = Command::new(&words[0]).args(&words[1..]).stdout(std::io::stderr()).status().await;
    let cause = match status {
        Ok(status) if status.success() => return Ok(()),
        Ok(status) => status.to_string(),
        Err(cause) => cause.to_string(),
    };
    Err(Error::infrastructure(format!("`{line}` failed ({cause}), and no later command was run"))
        .help("mend what it reports, then run `veri doctor --fix` again"))
}
