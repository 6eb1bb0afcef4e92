//! Where the user's compilers and interpreters live, so that hiding the home does not break them.

use std::fs;
use std::path::{Path, PathBuf};

use crate::host::Host;

/// Variables that say where a toolchain is.
#[rustfmt::skip]
pub(crate) const LOCATIONS: &[&str] = &[
    "RUSTUP_HOME", "CARGO_HOME", "PYENV_ROOT", "VIRTUAL_ENV", "CONDA_PREFIX", "MAMBA_ROOT_PREFIX", "NVM_DIR",
    "NODE_PATH", "VOLTA_HOME", "PNPM_HOME", "BUN_INSTALL", "GOROOT", "GOMODCACHE", "JAVA_HOME", "RBENV_ROOT",
    "GEM_HOME", "ASDF_DATA_DIR", "MISE_DATA_DIR", "SDKMAN_DIR", "DOTNET_ROOT", "TESSDATA_PREFIX",
    "PLAYWRIGHT_BROWSERS_PATH",
];

/// Variables that choose among a toolchain's versions.
pub(crate) const SELECTORS: &[&str] = &[
    "RUSTUP_TOOLCHAIN",
    "PYENV_VERSION",
    "RBENV_VERSION",
    "CONDA_DEFAULT_ENV",
    "GOPATH",
    "GOFLAGS",
];

/// Where toolchains and their caches are under the home when no variable says otherwise.
#[rustfmt::skip]
const IN_HOME: &[&str] = &[
    ".rustup", ".cargo", ".pyenv", ".nvm", ".volta", ".bun", ".deno", ".rbenv", ".asdf", ".tool-versions", ".sdkman",
    "miniconda3", "anaconda3", "miniforge3", "micromamba", ".conda/envs", "go/pkg", ".m2/repository", ".local/lib",
    ".local/share/uv/python", ".local/share/uv/tools", ".local/share/pipx", ".local/share/mise", ".local/share/fnm",
    ".local/share/pnpm", ".cache/ms-playwright",
];

/// These hold thousands of links, all into the system, which is visible anyway.
const SYSTEM_PROGRAMS: &[&str] = &["/usr/bin", "/usr/sbin", "/bin", "/sbin"];

/// Every path that the programs on `PATH` need.
pub(crate) fn find(host: &Host) -> Vec<PathBuf> {
    let mut found: Vec<PathBuf> = LOCATIONS.iter().flat_map(|name| host.paths_in(name)).collect();
    found.extend(host.home.iter().flat_map(|home| IN_HOME.iter().map(|path| home.join(path))));
    found.extend(host.paths_in("LD_LIBRARY_PATH"));
    for folder in host.paths_in("PATH") {
        if SYSTEM_PROGRAMS.iter().any(|system| folder == Path::new(system)) {
            continue;
        }
        let entries = fs::read_dir(&folder).into_iter().flatten().flatten();
        let links = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()));
        found.extend(
            links.filter(|link| link.path().is_file()).flat_map(|link| installation(&link.path())),
        );
        found.extend(prefix(&folder));
        found.push(folder);
    }
    found.retain(|path| path.exists());
    found.sort();
    found.dedup();
    found
}

/// A program, and the tree that it was installed with.
pub(crate) fn installation(program: &Path) -> Vec<PathBuf> {
    let real = program.canonicalize().ok();
    let tree = real.as_deref().and_then(Path::parent).and_then(prefix);
    tree.into_iter().chain([program.to_owned()]).collect()
}

/// The installed tree around a folder of programs, if it is part of one.
fn prefix(folder: &Path) -> Option<PathBuf> {
    if let Some(packages) = folder.ancestors().filter(|path| path.ends_with("node_modules")).last()
    {
        return Some(packages.to_owned());
    }
    // Bundles of Node.js and of Chromium keep their parts beside the program.
    if ["node", "icudtl.dat"].iter().any(|part| folder.join(part).is_file())
        && !folder.ends_with("bin")
    {
        return Some(folder.to_owned());
    }
    // `~/.local` looks like a prefix, but its `share` holds keyrings and other programs' data.
    let parent =
        folder.parent().filter(|parent| folder.ends_with("bin") && !parent.ends_with(".local"))?;
    ["lib", "libexec", "pyvenv.cfg"]
        .iter()
        .any(|part| parent.join(part).exists())
        .then(|| parent.to_owned())
}
