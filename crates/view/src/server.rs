//! The server. Agents can reach loopback too, so every request needs the token.

use std::io;
use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::Router;
use axum::extract::{Query, Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use veri_error::Result;
use veri_kernel::Digest;
use veri_lab::Overview;
use veri_store::Run;

use crate::experiment::{self, ExperimentView};
use crate::listing::{self, Listing};
use crate::record::Record;
use crate::search::Search;
use crate::{Subject, Viewer, blob, page};

/// Any port will do, so that the viewer works through a forwarded one.
const HOSTS: [&str; 3] = ["127.0.0.1", "localhost", "[::1]"];

const HEADERS: [(&str, &str); 5] = [
    ("cache-control", "no-store"),
    ("content-security-policy", "frame-ancestors 'none'"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "no-referrer"),
    ("x-content-type-options", "nosniff"),
];

/// A viewer that listens, and answers once it is [served](Self::serve).
pub struct Server {
    listener: TcpListener,
    port: u16,
    shared: Arc<Shared>,
}

struct Shared {
    viewer: Viewer,
    token: String,
    listing: Mutex<Listing>,
    /// The experiment that was looked at last.
    experiment_view: Mutex<Option<Arc<ExperimentView>>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Parameters {
    token: String,
    /// Which document, such as `runs/ID/transcript`.
    key: String,
    /// The version of the list, or the stamp of the document, that the page already has.
    since: u64,
    known: Option<String>,
    /// What the list is searched for, and the version up to which the page has the passages.
    q: String,
    searched: u64,
}

impl Server {
    /// Port 0 is any that is free.
    pub async fn bind(viewer: Viewer, port: u16) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
        let (listing, experiment_view) = Default::default();
        let shared = Arc::new(Shared { viewer, token: page::secret(), listing, experiment_view });
        Ok(Self { port: listener.local_addr()?.port(), listener, shared })
    }

    pub fn address(&self, subject: &Subject) -> String {
        format!("http://127.0.0.1:{}/?token={}{}", self.port, self.shared.token, subject.fragment())
    }

    pub async fn serve(self) -> io::Result<()> {
        let routes = Router::new()
            .route("/", get(front))
            .route("/document", get(document))
            .route("/picture", get(picture))
            .layer(middleware::from_fn_with_state(Arc::clone(&self.shared), guard))
            .with_state(self.shared);
        axum::serve(self.listener, routes).await
    }
}

/// A page elsewhere can point its own name at loopback, but it cannot change the name that is sent.
fn is_loopback(host: &str) -> bool {
    let name = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
    HOSTS.contains(&name.map_or(host, |(name, _)| name).to_ascii_lowercase().as_str())
}

async fn guard(State(shared): State<Arc<Shared>>, request: Request, next: Next) -> Response {
    let host = request.headers().get(header::HOST).and_then(|host| host.to_str().ok());
    let given = Query::<Parameters>::try_from_uri(request.uri()).map(|it| it.0).unwrap_or_default();
    // Comparing hashes takes a time that says nothing about the token.
    let refusal = if !host.is_some_and(is_loopback) {
        Some("The viewer answers only as 127.0.0.1 or localhost.\n")
    } else if Digest::of(given.token) != Digest::of(&shared.token) {
        Some("Open the whole address that `veri view` printed. Its token is new at each start.\n")
    } else {
        None
    };
    let mut response = match refusal {
        Some(why) => (StatusCode::FORBIDDEN, why).into_response(),
        None => next.run(request).await,
    };
    for (name, value) in HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

async fn front(State(shared): State<Arc<Shared>>) -> Html<String> {
    Html(page::around(&shared.viewer.store, None).concat())
}

async fn off_thread(work: impl FnOnce() -> Response + Send + 'static) -> Response {
    let failed = |_| StatusCode::INTERNAL_SERVER_ERROR.into_response();
    tokio::task::spawn_blocking(work).await.unwrap_or_else(failed)
}

async fn picture(State(shared): State<Arc<Shared>>, Query(asked): Query<Parameters>) -> Response {
    off_thread(move || {
        let bytes = asked.key.parse().ok().and_then(|it| shared.viewer.store.blobs().get(it).ok());
        match bytes.and_then(|bytes| Some((blob::picture_type(&bytes)?, bytes))) {
            Some((kind, bytes)) => {
                let headers = [("content-type", kind), ("cache-control", "private, max-age=3600")];
                (headers, bytes).into_response()
            }
            None => StatusCode::NOT_FOUND.into_response(),
        }
    })
    .await
}

async fn document(State(shared): State<Arc<Shared>>, Query(asked): Query<Parameters>) -> Response {
    off_thread(move || match shared.find(&asked) {
        Ok(Some(document)) => ([("content-type", "application/json")], document).into_response(),
        Ok(None) => StatusCode::NOT_FOUND.into_response(),
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response(),
    })
    .await
}

fn hold<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The answer to a page that already has the document of this stamp.
fn unchanged(stamp: &str, known: Option<&str>) -> Option<Value> {
    (known == Some(stamp)).then(|| json!({"stamp": stamp}))
}

impl Shared {
    fn find(&self, asked: &Parameters) -> Result<Option<String>> {
        let Parameters { key, since, known, q, searched, .. } = asked;
        let (store, known) = (&self.viewer.store, known.as_deref());
        let document = match key.split('/').collect::<Vec<_>>()[..] {
            ["alive"] => Some(true.into()),
            ["runs"] => {
                let search = Search::new(q);
                return hold(&self.listing).changes(store, *since, &search, *searched).map(Some);
            }
            ["runs", id, ref part @ ..] => {
                self.run(id)?.and_then(|run| self.of_run(run, part, known))
            }
            ["experiments"] => Some(Overview::all(store)?.iter().map(experiment::row).collect()),
            ["experiments", id, ref part @ ..] => {
                let overview = Overview::all(store)?.into_iter().find(|it| it.id == id);
                overview.and_then(|overview| self.of_experiment(&overview, part, known))
            }
            ["blobs", hash] => hash.parse().ok().map(|it| blob::document(store.blobs(), it)),
            _ => None,
        };
        Ok(document.map(|json| json.to_string()))
    }

    /// A run whose first line is cut short does not exist for the store, but it is listed here.
    /// The start or the end of an id will do, as on the command line.
    fn run(&self, id: &str) -> Result<Option<Run>> {
        let store = &self.viewer.store;
        match serde_json::from_value(id.into()).ok().and_then(|id| store.existing(&id)) {
            None => {
                let exact = store.run_folders()?.into_iter().find(|run| run.id().as_str() == id);
                Ok(exact.or_else(|| store.run(id).ok()))
            }
            found => Ok(found),
        }
    }

    fn of_run(&self, run: Run, part: &[&str], known: Option<&str>) -> Option<Value> {
        unchanged(&listing::stamp(&run)?, known).or_else(|| {
            let record = Record::read(run);
            let round = |number: &str| {
                record.rounds().into_iter().find(|it| number.parse() == Ok(it.number))
            };
            let document = match part {
                [] => record.head(self.viewer.presenter),
                ["transcript"] => record.transcript(self.viewer.presenter),
                ["attempts", number] => record.attempt(round(number)?.attempt?),
                ["files", number] => record.files(round(number)?.snapshot?),
                ["files", from, to] => {
                    record.compared([round(from)?.snapshot?, round(to)?.snapshot?])
                }
                ["patch"] => return record.patch(None),
                _ => return None,
            };
            Some(document.json)
        })
    }

    fn of_experiment(&self, it: &Overview, part: &[&str], known: Option<&str>) -> Option<Value> {
        unchanged(&experiment::stamp(it), known).or_else(|| match part {
            [] => Some(self.experiment_view(it).head()),
            ["exchanges", page] => self.experiment_view(it).exchanges(page.parse().ok()?),
            _ => None,
        })
    }

    fn experiment_view(&self, overview: &Overview) -> Arc<ExperimentView> {
        let mut last = hold(&self.experiment_view);
        last.take_if(|it| it.id != overview.id || it.stamp != experiment::stamp(overview));
        Arc::clone(last.get_or_insert_with(|| Arc::new(ExperimentView::read(overview))))
    }
}
