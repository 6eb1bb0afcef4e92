//! The `veri.toml` of a commit. A change that is held to it cannot edit, add, remove or shadow it.

use std::path::{Component, Path, PathBuf};

use veri_error::phrase::nearby;
use veri_error::{Error, Result};
use veri_git::Repository;
use veri_runner::{Project, SETTINGS, SettingsFile};

/// Links in a row that are followed. More are taken for a circle.
const MOST_LINKS: usize = 8;

/// The settings for a change that is held to `commit`. `notes` gets what the user should know of that.
pub(crate) fn held_to(
    project: &Project,
    repository: &Repository,
    commit: &str,
    notes: &mut Vec<String>,
) -> Result<Option<SettingsFile>> {
    let path = project.root.join(SETTINGS);
    let text = text_at(repository, commit)?;
    // No commit brings a file that git does not track, so that one is the user's own.
    if text.is_none() && path.exists() && !repository.tracks(SETTINGS.as_ref())? {
        return project.settings_file();
    }
    refuse_moved_root(project, repository, commit)?;
    notes.extend(match &text {
        Some(text) => differs(project, text)
            .then(|| format!("{SETTINGS} has changed, and the checks are those of the base")),
        None => {
            path.exists().then(|| format!("the base has no {SETTINGS}, so the new one is not used"))
        }
    });
    Ok(text.map(|text| SettingsFile::with_text(path, text)))
}

/// Whether the working tree's `veri.toml` is not this text.
pub(crate) fn differs(project: &Project, text: &str) -> bool {
    std::fs::read(project.root.join(SETTINGS)).ok().as_deref() != Some(text.as_bytes())
}

/// The text of the project's `veri.toml` in a commit, unless that has no such file.
pub(crate) fn text_at(repository: &Repository, commit: &str) -> Result<Option<String>> {
    let mut path = PathBuf::from(SETTINGS);
    for _ in 0..MOST_LINKS {
        let Some(mode) = mode_at(repository, commit, &path)? else { break };
        let object = format!("{commit}:./{}", path.display());
        let bytes = repository.output(&["cat-file", "blob", &object])?;
        let text = String::from_utf8_lossy(&bytes).into_owned();
        if mode.starts_with("100") {
            return Ok(Some(text));
        }
        path.set_file_name(text);
        if leaves_repository(&Path::new(&repository.prefix()).join(&path)) {
            break;
        }
    }
    Ok(None)
}

/// For a path from the top. The working tree is not asked, since the change can put links there.
fn leaves_repository(path: &Path) -> bool {
    let step = |depth: usize, part: Component<'_>| match part {
        Component::Normal(_) => Some(depth + 1),
        Component::CurDir => Some(depth),
        Component::ParentDir => depth.checked_sub(1),
        Component::RootDir | Component::Prefix(_) => None,
    };
    path.components().try_fold(0, step).is_none()
}

/// The mode of a file or a link in a commit.
fn mode_at(repository: &Repository, commit: &str, path: &Path) -> Result<Option<String>> {
    let path = path.to_string_lossy();
    let listed =
        repository.fields(&["--literal-pathspecs", "ls-tree", "-z", commit, "--", &path])?;
    Ok(listed.first().and_then(|it| it.split_once(" blob ")).map(|(mode, _)| mode.to_owned()))
}

/// The working tree says where the project's root is. A change could so escape the base's settings, by
/// removing the nearest `veri.toml` or by adding a nearer one.
fn refuse_moved_root(project: &Project, repository: &Repository, commit: &str) -> Result<()> {
    let top = repository.at_top();
    let Ok(here) = project.here.strip_prefix(top.top()) else { return Ok(()) };
    for folder in here.ancestors() {
        let file = folder.join(SETTINGS);
        if mode_at(&top, commit, &file)?.is_none() {
            continue;
        } else if top.top().join(folder) == project.root {
            break;
        }
        return Err(Error::bad_input(format!(
            "the base holds this folder to {}, and the project's root is now {}",
            file.display(),
            nearby(&project.root).display()
        ))
        .help(format!(
            "review the change that adds or removes a {SETTINGS}, and check it with no --base"
        )));
    }
    Ok(())
}
