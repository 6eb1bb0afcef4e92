//! `veri doctor --fix`. The package managers, sudo and AppArmor's tools are stand-ins that log their
//! arguments, and the programs that they "install" are links to this machine's real ones.

use std::fs::File;
use std::path::PathBuf;

use crate::project::{Project, Ran};

const INSTALL: &str = "apt-get install --yes --no-install-recommends";

fn real(program: &str) -> PathBuf {
    let path = std::env::var_os("PATH").unwrap();
    std::env::split_paths(&path).map(|it| it.join(program)).find(|it| it.exists()).unwrap()
}

/// A machine with nothing that veri needs, and a user who is not root.
fn machine(system: &str, manager: &str) -> Project {
    let project = Project::new();
    let (log, bin) = (project.write("log", ""), project.path("bin"));
    let (log, bin) = (log.display(), bin.display());
    let link = format!("{} -s {} {bin}", real("ln").display(), real("bwrap").display());
    let install = format!("case \"$*\" in *bubblewrap*) {link} ;; esac");
    let stand_ins = [(manager, &*install), ("curl", ""), ("install", ""), ("apparmor_parser", "")];
    for (name, body) in stand_ins {
        project
            .script(&format!("bin/{name}"), &format!("echo {name} \"$@\" | tee -a {log}\n{body}"));
    }
    project.script("bin/sudo", &format!("printf 'sudo ' >>{log}; exec \"$@\""));
    project.script("bin/id", "echo 1000");
    for name in ["env", "tee"] {
        std::os::unix::fs::symlink(real(name), project.path("bin").join(name)).unwrap();
    }
    project.write("os-release", format!("ID={system}\n"));
    project
}

/// `veri doctor --fix` on that machine, with `answer` on its stdin.
fn fix(project: &Project, answer: &str, more: &[&str]) -> Ran {
    let mut command = project.program(real("bwrap").to_str().unwrap());
    let release = std::fs::canonicalize("/etc/os-release").unwrap();
    command
        .args(["--dev-bind", "/", "/", "--ro-bind"])
        .arg(project.path("os-release"))
        .arg(release);
    if std::fs::exists("/etc/apparmor.d").unwrap() {
        command.args(["--tmpfs", "/etc/apparmor.d"]);
    }
    command.args([env!("CARGO_BIN_EXE_veri"), "doctor", "--fix"]).args(more);
    command
        .env("PATH", project.path("bin"))
        .env_remove("VERI_CHROMIUM")
        .env_remove("VERI_TESSERACT");
    Ran::of(command.stdin(File::open(project.write("answer", answer)).unwrap()))
}

#[test]
fn nothing_is_installed_without_a_yes() {
    let project = machine("debian", "apt-get");
    fix(&project, "n\n", &[]).exits(4).says("bubblewrap chromium").says("Nothing was installed");
    fix(&project, "", &[]).exits(2).says("pass --yes");
    std::fs::remove_file(project.path("bin/sudo")).unwrap();
    fix(&project, "", &["--yes"]).exits(4).says("there is no sudo");
    assert_eq!(project.read("log"), "");
}

#[test]
fn the_code_job_gets_a_sandbox_and_no_browser() {
    let project = machine("debian", "apt-get");
    let report = fix(&project, "y\n", &["--job", "code", "--json"]).exits(0).json();
    let names = report["checks"].as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap());
    assert_eq!(names.collect::<Vec<_>>(), ["sandbox", "store", "agent"]);
    let installed = format!("sudo apt-get update\nsudo {INSTALL} bubblewrap\n");
    assert_eq!(project.read("log"), installed);
    fix(&project, "", &["--job", "code"]).exits(0).says("nothing to install");
    assert_eq!(project.read("log"), installed);
}

#[test]
fn ubuntu_gets_a_lasting_profile_and_no_snap() {
    let project = machine("ubuntu", "apt-get");
    project.script("bin/sysctl", "echo 1");
    project.script("bin/chromium-browser", "exec /snap/bin/chromium \"$@\"");
    // The stand-ins bring no browser, and the checks afterwards say so.
    fix(&project, "", &["--yes"]).exits(4).says("but for a snap");
    let (log, profile) = (project.read("log"), "/etc/apparmor.d/bwrap-userns-restrict");
    let lines: Vec<&str> = log.lines().collect();
    assert!(
        lines[1].contains(" bubblewrap apparmor-profiles ") && !log.contains("chromium"),
        "{log}"
    );
    assert!(lines[2].starts_with("sudo install ") && lines[2].ends_with(profile), "{log}");
    assert_eq!(lines[3], format!("sudo apparmor_parser --replace {profile}"));
    if cfg!(target_arch = "x86_64") {
        assert!(
            lines[4].starts_with("curl ") && lines[4].contains("https://dl.google.com/"),
            "{log}"
        );
        assert!(lines[5].contains(INSTALL) && lines[5].ends_with("/google-chrome.deb"), "{log}");
    }
}

#[test]
fn a_projects_languages_name_only_language_packages() {
    let project = machine("fedora", "dnf");
    project.script("bin/id", "echo 0");
    project.write("veri.toml", "lang = \"chi_sim+eng openssh-server+*\"");
    fix(&project, "", &["--yes"]).exits(4);
    let log = project.read("log");
    assert!(log.starts_with("dnf install ") && log.lines().count() == 1, "{log}");
    assert!(log.ends_with(" tesseract tesseract-langpack-chi_sim\n"), "{log}");
}

#[test]
fn a_command_that_fails_stops_the_rest() {
    let project = machine("ubuntu", "apt-get");
    project.script("bin/apt-get", "exit 100");
    fix(&project, "", &["--yes"]).exits(4).says("`sudo apt-get update` failed");
    assert_eq!(project.read("log"), "sudo ");
}
