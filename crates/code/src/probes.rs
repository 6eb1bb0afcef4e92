//! Gets each test's result from the runners that a check starts, however deep in its scripts. The
//! probes come in through the environment, so the project's files and the command stay as they are.

use std::ffi::OsString;
use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use veri_sandbox::{Command, Isolation, Sandbox};

use crate::pattern;
use crate::reach::Reach;

/// Where a confined check finds the probes.
const INSIDE: &str = "/run/veri/probes";
pub(crate) const REPORTS: &str = "reports";
/// A folder of the copy for Go's build cache, since the home is empty.
pub(crate) const GO_CACHE: &str = ".veri-cache";

macro_rules! files {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../probes/", $name)))),*] };
}

#[rustfmt::skip]
const FILES: &[(&str, &str)] = files![
    "check.sh", "python/sitecustomize.py", "report.cjs", "preload.cjs", "jest.cjs", "vitest.mjs", "node-test.mjs",
    "bin/veri-libtest", "bin/veri-gotest"
];
const SHIM: &str = include_str!("../probes/shim.sh");
const SYSTEMS: &[&str] = &["UNKNOWN_LINUX_GNU", "UNKNOWN_LINUX_MUSL", "APPLE_DARWIN"];

/// Whether a runner that stops at its first failure is made to go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Extent {
    AsWritten,
    /// Failures then need not show in the exit code.
    Exhaustive,
}

/// Writes the probes into the empty `folder`, and returns the command that runs `check` with them.
pub(crate) fn command(
    sandbox: &Sandbox,
    folder: &Path,
    check: &str,
    reach: &Reach,
    extent: Extent,
) -> io::Result<Command> {
    install(folder, sandbox, reach)?;
    let is_confined = sandbox.isolation() == Isolation::Bubblewrap;
    let home = if is_confined { Path::new(INSIDE) } else { folder };
    let root = sandbox.working_folder();
    let inherited = |name| sandbox.inherited(name).map(|it| it.to_string_lossy().into_owned());
    let joined = |own: String, name, separator| match inherited(name) {
        Some(theirs) => format!("{own}{separator}{theirs}"),
        None => own,
    };
    let at = home.display();
    // An editable install leads to the user's own folder, unless the copy is mounted there.
    let copy = if is_confined { String::new() } else { format!(":{0}/src:{0}", root.display()) };
    let node = node_options(home, &reach.text);
    let mut variables: Vec<(String, OsString)> = [
        ("VERI_PROBES", home.into()),
        ("VERI_REPORTS", home.join(REPORTS).into()),
        ("VERI_ROOT", root.into()),
        ("VERI_PRIVATE_TMP", if is_confined { "1" } else { "" }.into()),
        ("VERI_EXHAUSTIVE", if extent == Extent::Exhaustive { "1" } else { "" }.into()),
        ("PATH", joined(format!("{at}/bin"), "PATH", ':').into()),
        ("PYTHONPATH", joined(format!("{at}/python{copy}"), "PYTHONPATH", ':').into()),
        ("NODE_OPTIONS", joined(node.clone(), "NODE_OPTIONS", ' ').into()),
        ("VERI_NODE_OPTIONS", node.into()),
        ("GOFLAGS", joined("-exec=veri-gotest".into(), "GOFLAGS", ' ').into()),
        ("GOCACHE", root.join(GO_CACHE).into()),
    ]
    .map(|(name, value)| (name.to_owned(), value))
    .into();
    let processor = std::env::consts::ARCH.to_uppercase();
    let runner =
        |system| (format!("CARGO_TARGET_{processor}_{system}_RUNNER"), "veri-libtest".into());
    variables.extend(SYSTEMS.iter().map(runner));
    // A script that sets PYTHONPATH and names its interpreter by path escapes even the shim.
    if reach.text.contains("PYTHONPATH")
        && reach.mentions("pytest")
        && !reach.text.contains("junit")
    {
        let flag = format!("'--junitxml={at}/{REPORTS}/pytest.xml'");
        variables.push(("PYTEST_ADDOPTS".into(), joined(flag, "PYTEST_ADDOPTS", ' ').into()));
    }
    let check = pattern!(r"(^|[\s;&(])PYTHONPATH=")
        .replace_all(check, r#"${1}PYTHONPATH="$$VERI_PROBES/python":"#);
    let command =
        sandbox.command("/bin/sh").arg(home.join("check.sh")).arg(&*check).mount(folder, INSIDE);
    Ok(variables.into_iter().fold(command, |command, (name, value)| command.env(name, value)))
}

fn install(folder: &Path, sandbox: &Sandbox, reach: &Reach) -> io::Result<()> {
    for inner in ["bin", "python", REPORTS] {
        fs::create_dir_all(folder.join(inner))?;
    }
    let shimmed =
        [("PYTHONPATH", &["python", "python3", "pytest"][..]), ("NODE_OPTIONS", &["node"])];
    let shims =
        shimmed.into_iter().filter(|(name, _)| reach.text.contains(name)).flat_map(|it| it.1);
    let shims =
        shims.filter(|name| sandbox.find(name).is_ok()).map(|name| (format!("bin/{name}"), SHIM));
    for (name, text) in FILES.iter().map(|(name, text)| ((*name).to_owned(), *text)).chain(shims) {
        let mut options = OpenOptions::new();
        options.write(true).create_new(true).mode(0o755);
        options.open(folder.join(name))?.write_all(text.as_bytes())?;
    }
    Ok(())
}

fn node_options(home: &Path, script: &str) -> String {
    let quoted = |name| format!("{:?}", home.join(name).to_string_lossy());
    let mut options = format!("--require {}", quoted("preload.cjs"));
    // Versions before 18.19 refuse these flags, so they are only given where they may be needed.
    if !pattern!(r"--test\b|\b(node|tsx) ").is_match(script) {
        return options;
    }
    // Node.js pairs reporters with destinations by their order, and wants one for each.
    options +=
        &format!(" --test-reporter={} --test-reporter-destination=stderr", quoted("node-test.mjs"));
    if !script.contains("--test-reporter") {
        options += " --test-reporter=spec";
    }
    if !script.contains("--test-reporter-destination") {
        options += " --test-reporter-destination=stdout";
    }
    options
}
