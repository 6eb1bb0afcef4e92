//! Servers that are missing or refuse, what a worker lacks, and a Temporal behind TLS.

use super::*;

#[test]
fn each_fault_of_the_setup_is_named() {
    let cluster = Cluster::start(7, with_rows(1));
    let (address, closed) = (cluster.address(), format!("127.0.0.1:{}", cluster.port + 9));
    let closed_url = format!("http://{closed}");
    for (temporal, store, variable, code, words) in [
        (&*closed, STORE, None, 4, "cannot reach Temporal"),
        ("localhost", STORE, None, 2, "HOST:PORT"),
        (&address, "s3://absent/lab", None, 2, "does not exist"),
        (&address, "folder", None, 2, "needs a bucket"),
        (&address, STORE, Some(("AWS_ENDPOINT_URL", &*closed_url)), 4, "cannot reach the store"),
        (&address, STORE, Some(("AWS_SECRET_ACCESS_KEY", "wrong")), 2, "refuses the credentials"),
        (&address, STORE, Some(("AWS_SECRET_ACCESS_KEY", "")), 2, "no credentials"),
        (&address, STORE, Some(("TEMPORAL_NAMESPACE", "absent")), 2, "has no namespace"),
    ] {
        for start in [&["worker"][..], &["experiment", "exp.toml"]] {
            let mut command = cluster.project.command(start);
            command.args(["--temporal", temporal, "--store", store]);
            Ran::of(cluster.admit(&mut command).envs(variable)).exits(code).says(words);
        }
    }

    let place = Project::new();
    let mut command = place.command(&["worker", "--temporal", &address, "--store", STORE]);
    let mut bare =
        Daemon::start(place, cluster.admit(&mut command).env("VERI_CHROMIUM", "/absent"));
    for words in ["can take no page task", "OPENAI_API_KEY", "Worker ready"] {
        bare.says(words);
    }
    let mut submitter = Daemon::start(Project::new(), &mut cluster.submission(&[]));
    submitter.says("OPENAI_API_KEY");
    bare.signal(Signal::TERM);
    let server = ModelServer::answering(right);
    let _worker = cluster.worker("a", &server, 1);
    assert!(submitter.process.wait().unwrap().success());
}

#[test]
fn a_temporal_behind_tls_takes_its_api_key() {
    let (cluster, server) = (Cluster::start(8, with_rows(2)), ModelServer::answering(right));
    let place = Project::new();
    let new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";
    let certificates = format!(
        "{new} -subj /CN=ca -keyout ca.key -out ca.pem && {new} -subj /CN=own -keyout own.key \
         -out own.pem -CA ca.pem -CAkey ca.key -addext basicConstraints=CA:false \
         -addext subjectAltName=IP:127.0.0.1"
    );
    Ran::of(place.program("sh").args(["-c", &certificates])).exits(0);
    let (ca, port) = (place.path("ca.pem"), cluster.port + 8);
    let mut command = place.program("node");
    command.arg(place.write("gateway.mjs", include_str!("gateway.mjs")));
    command.args([port, cluster.port].map(|it| it.to_string())).arg("the-api-key");
    let mut gateway = Daemon::start(place, &mut command);
    gateway.says("listening");

    let hosted = |project: &Project, start: &[&str], key: &str| {
        let mut command = project.command(start);
        command.args(["--temporal", &format!("127.0.0.1:{port}"), "--store", STORE, "--json"]);
        cluster.admit(&mut command).env("TEMPORAL_API_KEY", key).envs(server.env());
        command.env("TEMPORAL_TLS_SERVER_CA_CERT_PATH", &ca);
        command
    };
    let submit = |key| hosted(&cluster.project, &["experiment", "exp.toml"], key);
    Ran::of(&mut submit("wrong")).exits(2).says("refuses the credentials");
    let mut distrustful = submit("the-api-key");
    Ran::of(distrustful.env_remove("TEMPORAL_TLS_SERVER_CA_CERT_PATH"))
        .exits(4)
        .says("certificate");

    let place = Project::new();
    let mut command = hosted(&place, &["worker"], "the-api-key");
    let _worker = Daemon::start(place, &mut command);
    assert_eq!(Ran::of(&mut submit("the-api-key")).exits(0).json()["conditions"][0]["passed"], 2);
}
