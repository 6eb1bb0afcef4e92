//! `veri check` on a change that is not trusted: its base, the formats for CI, the Action and the hook.

mod formats;
mod scripts;

use crate::project::{Project, Ran};

const STRICT: &str = "checks = ['grep -qx right value']";
const WEAK: &str = "checks = ['true']";

#[test]
fn a_change_cannot_bring_its_own_settings() {
    let project = Project::new();
    project.write("value", "right\n");
    project.commit();
    project.write("veri.toml", format!("{WEAK}\npass_env = ['HOME']"));
    project.trust();
    // A file that git does not track is the user's own.
    project.veri(&["check", "--base=HEAD"]).exits(0);
    project.commit();
    project.veri(&["check", "--base=HEAD~"]).exits(2).says("the new one is not used");
    let mut check = project.command(&["check", "--base=HEAD~", "--check=test -z \"$TOKEN\""]);
    project.write("veri.toml", "pass_env = ['TOKEN']");
    Ran::of(check.env("TOKEN", "secret").env("VERI_TRUST", "1")).exits(0);
}

#[test]
fn a_change_cannot_escape_the_bases_settings_by_a_link_or_by_moving_the_root() {
    let project = Project::new();
    project.write("veri.toml", WEAK);
    project.write("config/strict.toml", format!("{STRICT}\nallow_read = ['data']"));
    project.write("app/value", "wrong\n");
    project.write("app/data", "");
    project.shell("ln -s ../config/strict.toml app/veri.toml");
    project.commit();
    let check = || {
        let mut command = project.command(&["check", "--base=HEAD"]);
        Ran::of(command.current_dir(project.path("app")).env("VERI_TRUST", "1"))
    };
    project.write("config/strict.toml", WEAK);
    check().exits(1).says("those of the base");
    project.shell("ln -sf \"$HOME\" app/data");
    check().exits(2).says("leads out of the project");
    project.shell("git rm -q app/veri.toml; rm -r app/.veri");
    check().exits(2).says("holds this folder to app/veri.toml");
}
