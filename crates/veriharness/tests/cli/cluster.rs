//! Workers, on a real Temporal and a real S3 server. `scripts/test-cluster` installs those.

mod control;
mod faults;
mod kinds;
mod setup;

use std::fs::{self, File};
use std::net::TcpStream;
use std::process::{Child, Command};

use rustix::process::Signal;
use serde_json::{Value, json};
use veri_testkit::{ModelServer, Reply, Request};

use crate::manual::repository;
use crate::processes::{Tree, send, wait_until};
use crate::project::{Project, Ran};

const STORE: &str = "s3://veri/lab";
const SECRET: &str = "local-secret-key";

/// A process with a folder of its own, which has all that it prints in `log`.
struct Daemon {
    process: Child,
    place: Project,
}

impl Daemon {
    fn start(place: Project, command: &mut Command) -> Self {
        let log = File::create(place.path("log")).unwrap();
        Self {
            process: command.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap(),
            place,
        }
    }

    #[track_caller]
    fn says(&mut self, words: &str) {
        wait_until(words, || {
            let (ended, log) = (self.process.try_wait().unwrap(), self.place.read("log"));
            assert!(
                ended.is_none() || log.contains(words),
                "it ended ({ended:?}), and {words:?} is not in:\n{log}"
            );
            log.contains(words)
        });
    }

    fn signal(&self, signal: Signal) {
        send(signal, self.process.id());
    }

    fn kill(&mut self) {
        if self.process.try_wait().unwrap().is_none() {
            Tree::of(self.process.id()).kill_those_named("");
            self.process.wait().unwrap();
        }
    }
}

impl Drop for Daemon {
    #[expect(clippy::print_stderr, reason = "a failed test shows what its workers said")]
    fn drop(&mut self) {
        self.kill();
        eprintln!("{}", self.place.read("log"));
    }
}

/// Both servers, and the project that submits to them.
struct Cluster {
    store: Daemon,
    _temporal: Daemon,
    /// Its home has the servers' data.
    servers: Project,
    port: u16,
    project: Project,
}

impl Cluster {
    /// Each test has a `slot` of its own, which gives its ports.
    fn start(slot: u16, project: Project) -> Self {
        let (servers, port) = (Project::new(), 7_000 + 10 * slot);
        let [mut store, _temporal] = ["store", "temporal"].map(|it| server(&servers, port, it));
        store.says("ready");
        wait_until("Temporal listens", || TcpStream::connect(("127.0.0.1", port)).is_ok());
        let cluster = Self { store, _temporal, servers, port, project };
        let namespace = ["operator", "namespace", "describe", "--namespace", "default"];
        wait_until("Temporal is ready", || cluster.temporal(&namespace).code == Some(0));
        cluster
    }

    fn address(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    /// Temporal's own command.
    fn temporal(&self, arguments: &[&str]) -> Ran {
        Ran::of(
            self.servers.program("temporal").args(arguments).args(["--address", &self.address()]),
        )
    }

    fn restart_store(&mut self) {
        self.store.kill();
        self.store = server(&self.servers, self.port, "store");
        self.store.says("ready");
    }

    fn admit<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command.env("AWS_ENDPOINT_URL", format!("http://127.0.0.1:{}", self.port + 1));
        command.env("AWS_ACCESS_KEY_ID", "veri").env("AWS_SECRET_ACCESS_KEY", SECRET)
    }

    /// A worker that cannot see the submitter's files. Its `name` is its key to the model.
    fn worker(&self, name: &str, server: &ModelServer, concurrency: u8) -> Daemon {
        let place = Project::new();
        let mut command = place.program("unshare");
        // A worker that a test has stopped can get SIGHUP, as when the tests run in an orphaned process group.
        command.args(["-rm", "sh", "-c", r#"trap '' HUP; mount -t tmpfs none "$0" && exec "$@""#]);
        command.arg(self.project.root().parent().unwrap()).arg(env!("CARGO_BIN_EXE_veri"));
        command.args(["worker", "--temporal", &self.address(), "--store", STORE, "--concurrency"]);
        command.arg(concurrency.to_string()).envs(server.env()).env("OPENAI_API_KEY", key(name));
        let mut worker = Daemon::start(place, self.admit(&mut command));
        worker.says("Worker ready");
        worker
    }

    /// `veri experiment exp.toml --json` on the workers. The submitter has no key to a model.
    fn submission(&self, more: &[&str]) -> Command {
        let mut command = self.project.command(&["experiment", "exp.toml", "--json"]);
        self.admit(command.args(["--temporal", &self.address(), "--store", STORE]).args(more));
        command
    }

    fn experiment(&self, more: &[&str]) -> Ran {
        Ran::of(&mut self.submission(more))
    }

    /// The same experiment, with no servers.
    fn local(&self, server: &ModelServer) -> Value {
        let mut command = self.project.command(&["experiment", "exp.toml", "--json"]);
        Ran::of(command.envs(server.env())).exits(0).json()
    }

    /// A command that reads the bucket, from a machine that has never seen it.
    fn read(&self, arguments: &[&str]) -> Ran {
        let reader = Project::new();
        Ran::of(self.admit(reader.command(arguments).args(["--store", STORE])))
    }

    fn runs(&self) -> Vec<Value> {
        serde_json::from_value(self.read(&["jobs", "list", "--json"]).exits(0).json()).unwrap()
    }
}

fn server(servers: &Project, port: u16, which: &str) -> Daemon {
    let mut command = servers.program(repository().join("scripts/local-cluster").to_str().unwrap());
    command.arg(which).env("CLUSTER_DATA", servers.home());
    command.env("TEMPORAL_PORT", port.to_string()).env("S3_PORT", (port + 1).to_string());
    Daemon::start(Project::new(), &mut command)
}

fn key(worker: &str) -> String {
    format!("sk-the-key-of-worker-{worker}")
}

fn is_from(request: &Request, worker: &str) -> bool {
    request.key() == Some(&key(worker))
}

/// All of a report that does not depend on where and when it ran.
fn table(report: &Value) -> Value {
    let figures =
        ["factors", "n", "scored", "unavailable", "passed", "mean", "bounds", "behaviour"];
    let conditions = report["conditions"].as_array().unwrap().iter();
    let conditions: Vec<_> = conditions.map(|it| figures.map(|name| &it[name])).collect();
    let comparisons = report["comparisons"].as_array().unwrap().iter();
    let comparisons: Vec<_> = comparisons.map(|it| [&it["difference"], &it["paired"]]).collect();
    json!([conditions, comparisons, report["warnings"]])
}

/// A project whose dataset asks `q0`, `q1`… and wants `a0`, `a1`….
fn with_rows(rows: usize) -> Project {
    let project = Project::new();
    let rows: String = (0..rows).map(|row| format!("q{row},a{row}\n")).collect();
    project.write("rows.csv", format!("input,target\n{rows}"));
    project.write("task.toml", "kind = 'prompt'\ndataset = 'rows.csv'\nscorer = 'exact'");
    project.write("exp.toml", "cases = ['task.toml']\nusing = 'openai/m'\ntrials = 1");
    project
}

fn right(request: &Request) -> Reply {
    Reply::text(request.last_text().trim().replace('q', "a"))
}

fn write(path: &str, content: &str) -> Reply {
    Reply::tool("write_file", json!({"path": path, "content": content}))
}

fn finish() -> Reply {
    Reply::tool("propose_finish", json!({}))
}
