//! Tests of the check on plain Markdown, in repositories in temporary folders.

mod false_alarms;
mod guides;
mod history;
mod pages;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;
use veri_docs::{Report, Selection, Tree};

struct Repository(TempDir);

impl Repository {
    /// With the files in its first commit.
    fn with(files: &[(&str, &str)]) -> Self {
        let repository = Self(TempDir::new().unwrap());
        repository.git("init -q");
        repository.commit(files);
        repository
    }

    fn path(&self, path: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(path)
    }

    fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), content).unwrap();
    }

    fn git(&self, arguments: &str) -> String {
        let settings = ["user.name=a", "user.email=a@example.com", "commit.gpgsign=false"];
        let mut git = Command::new("git");
        git.current_dir(self.0.path()).args(settings.iter().flat_map(|it| ["-c", it]));
        let output = git.args(arguments.split(' ')).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap().trim().into()
    }

    /// Gives the commit's id.
    fn commit(&self, files: &[(&str, &str)]) -> String {
        files.iter().for_each(|(path, text)| self.write(path, text));
        self.git("add -A");
        self.git("commit -q --allow-empty -m change");
        self.git("rev-parse HEAD")
    }

    fn cloned(&self, flags: &str) -> Self {
        let clone = Self(TempDir::new().unwrap());
        clone.git(&format!("clone -q{flags} file://{} .", self.0.path().display()));
        clone
    }

    fn check(&self) -> Report {
        let tree = Tree::on_disk(&self.0.path().canonicalize().unwrap()).unwrap();
        veri_docs::check(&Selection::new(&tree, &[]).unwrap(), &tree).unwrap()
    }

    /// Each finding's line and message.
    fn findings(&self) -> Vec<String> {
        self.check().findings.iter().map(|it| format!("{}: {}", it.place(), it.message)).collect()
    }
}
