//! The commands that install what a machine lacks. Nothing is run here.

use std::path::Path;

const CHROME: &str = "https://dl.google.com/linux/direct/google-chrome-stable_current_amd64.deb";
/// Ubuntu's own profile for bubblewrap, and its place among those that are loaded at every boot.
const SHIPPED_PROFILE: &str = "/usr/share/apparmor/extra-profiles/bwrap-userns-restrict";
pub(super) const PROFILE: &str = "/etc/apparmor.d/bwrap-userns-restrict";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Manager {
    Apt,
    Dnf,
    Brew,
}

impl Manager {
    pub(super) fn program(self) -> &'static str {
        match self {
            Self::Apt => "apt-get",
            Self::Dnf => "dnf",
            Self::Brew => "brew",
        }
    }
}

#[derive(Default, PartialEq, Eq)]
pub(super) struct Lacks {
    pub(super) bubblewrap: bool,
    /// AppArmor denies bubblewrap its user namespaces.
    pub(super) profile: bool,
    pub(super) browser: bool,
    pub(super) tesseract: bool,
    /// Tesseract's codes.
    pub(super) languages: Vec<String>,
}

pub(super) struct Machine {
    pub(super) manager: Manager,
    pub(super) is_ubuntu: bool,
    pub(super) has_curl: bool,
    pub(super) has_profile_file: bool,
}

pub(super) struct Step {
    pub(super) words: Vec<String>,
    pub(super) needs_root: bool,
}

#[derive(Default)]
pub(super) struct Remedy {
    pub(super) steps: Vec<Step>,
    /// What the user should know before agreeing, or must do by hand.
    pub(super) remarks: Vec<&'static str>,
}

impl Remedy {
    /// `downloads` is an empty folder.
    pub(super) fn plan(lacks: &Lacks, machine: &Machine, downloads: &Path) -> Self {
        let mut remedy = Self::default();
        match machine.manager {
            Manager::Apt => remedy.add_apt(lacks, machine, downloads),
            Manager::Dnf => remedy.add_dnf(lacks),
            Manager::Brew => remedy.add_brew(lacks),
        }
        remedy
    }

    fn add(&mut self, needs_root: bool, command: &str, operands: &[impl ToString]) {
        let words = command.split(' ').map(String::from);
        let words = words.chain(operands.iter().map(ToString::to_string)).collect();
        self.steps.push(Step { words, needs_root });
    }

    fn add_apt(&mut self, lacks: &Lacks, machine: &Machine, downloads: &Path) {
        const INSTALL: &str =
            "env DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends";
        // Ubuntu has Chromium only as a snap, which cannot start inside another sandbox.
        let needs_chrome = lacks.browser && machine.is_ubuntu;
        let gets_chrome = needs_chrome && cfg!(target_arch = "x86_64");
        let copies_profile = lacks.profile && !machine.has_profile_file;
        let mut packages = wanted(&[
            (lacks.bubblewrap, "bubblewrap"),
            (copies_profile, "apparmor-profiles"),
            (lacks.browser && !machine.is_ubuntu, "chromium"),
            (lacks.browser, "fonts-liberation fonts-dejavu-core"),
            (gets_chrome && !machine.has_curl, "curl ca-certificates"),
            (lacks.tesseract, "tesseract-ocr"),
        ]);
        let language = |code: &String| format!("tesseract-ocr-{}", code.replace('_', "-"));
        packages.extend(lacks.languages.iter().map(language));
        if !packages.is_empty() {
            self.add(true, "apt-get", &["update"]);
            self.add(true, INSTALL, &packages);
        }
        if copies_profile {
            self.add(true, "install -m 644", &[SHIPPED_PROFILE, PROFILE]);
        }
        if lacks.profile {
            self.add(true, "apparmor_parser --replace", &[PROFILE]);
            self.remarks.push(
                "The AppArmor profile lets bubblewrap make user namespaces, and is loaded at every boot.",
            );
        }
        if gets_chrome {
            let package = downloads.join("google-chrome.deb").display().to_string();
            self.add(false, "curl --proto =https -fSL --output", &[package.as_str(), CHROME]);
            self.add(true, INSTALL, &[package]);
            self.remarks.push(
                "Ubuntu's Chromium is a snap, so this installs Google Chrome, which adds Google's repository for its updates.",
            );
        } else if needs_chrome {
            self.remarks.push(
                "Ubuntu's Chromium is a snap. On this processor, install another build and name it in VERI_CHROMIUM.",
            );
        }
    }

    fn add_dnf(&mut self, lacks: &Lacks) {
        let mut packages = wanted(&[
            (lacks.bubblewrap, "bubblewrap"),
            (lacks.browser, "chromium liberation-fonts dejavu-sans-fonts"),
            (lacks.tesseract, "tesseract"),
        ]);
        packages.extend(lacks.languages.iter().map(|code| format!("tesseract-langpack-{code}")));
        if !packages.is_empty() {
            self.add(true, "dnf install --assumeyes", &packages);
        }
    }

    fn add_brew(&mut self, lacks: &Lacks) {
        let needs_languages = lacks.languages.iter().any(|code| code != "eng");
        let packages =
            wanted(&[(lacks.tesseract, "tesseract"), (needs_languages, "tesseract-lang")]);
        if !packages.is_empty() {
            self.add(false, "brew install", &packages);
        }
        if lacks.browser {
            self.add(false, "brew install --cask", &["google-chrome"]);
        }
    }
}

fn wanted(packages: &[(bool, &str)]) -> Vec<String> {
    packages.iter().filter(|it| it.0).flat_map(|it| it.1.split(' ')).map(String::from).collect()
}
