//! `veri samples`: the process behind the Python package. Each line of stdin and stdout is JSON.
//!
//! It first prints `{"protocol", "workers", "scratch"}`. Each `{"id", "sample"}` is then answered by
//! `{"id", "result"}` or `{"id", "error"}`. Samples start in their order, and end in any. A line with an
//! `id` and no sample cancels that sample. When stdin ends, all work is dropped and the scratch folder
//! is removed. The package and the binary ship together, so this is no public interface.

mod recent;
mod reply;
mod warm;

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};

use serde::Deserialize;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::runtime::Handle;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::oneshot;
use veri_error::{Error, Result};

use self::warm::{Sample, Warm};
use crate::exit::Exit;
use crate::terminal;

/// `_connection.py` has the same number.
const PROTOCOL: u32 = 1;
/// Each worker may hold a browser of 0.7 GiB, and a training job has one such process for each GPU.
const MOST_USUAL_WORKERS: usize = 8;
/// Bytes. The parsers recurse as deeply as a sample's code is nested.
const STACK: usize = 256 << 20;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// How many samples are checked at once [default: one for each core, up to 8]
    #[arg(long, value_name = "N")]
    workers: Option<NonZeroUsize>,
}

#[derive(Deserialize)]
struct Request {
    id: u64,
    sample: Option<Sample>,
}

struct Queued {
    id: u64,
    sample: Sample,
    cancelled: oneshot::Receiver<()>,
}

struct Shared {
    warm: Warm,
    queue: Mutex<mpsc::Receiver<Queued>>,
    /// The samples that have no answer yet. Removing one cancels it.
    open: Mutex<HashMap<u64, oneshot::Sender<()>>>,
}

fn hold<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) async fn serve(Arguments { workers }: Arguments) -> Result<Exit> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let workers = workers.map_or(cores.min(MOST_USUAL_WORKERS), usize::from);
    let mut terminate = signal(SignalKind::terminate()).map_err(Error::infrastructure)?;
    let (sender, queue) = mpsc::channel();
    let shared =
        Arc::new(Shared { warm: Warm::new(workers)?, queue: queue.into(), open: Mutex::default() });
    // Threads of their own, since a check blocks while it copies and parses files.
    let start = |_| {
        let (shared, runtime) = (shared.clone(), Handle::current());
        std::thread::Builder::new().stack_size(STACK).spawn(move || work(&shared, &runtime))
    };
    let threads: std::io::Result<Vec<_>> = (0..workers).map(start).collect();
    let threads = threads.map_err(Error::infrastructure)?;
    let scratch = shared.warm.scratch().to_string_lossy();
    terminal::json_line(&json!({"protocol": PROTOCOL, "workers": workers, "scratch": scratch}));

    let ending = tokio::select! {
        ending = read_requests(&shared, sender) => ending,
        _ = terminate.recv() => Ok(()),
    };
    hold(&shared.open).clear();
    let join = move || threads.into_iter().for_each(|thread| drop(thread.join()));
    tokio::task::spawn_blocking(join).await.map_err(Error::infrastructure)?;
    ending.map(|()| Exit::Success)
}

async fn read_requests(shared: &Shared, queue: mpsc::Sender<Queued>) -> Result<()> {
    let mut lines = BufReader::new(tokio::io::stdin()).lines();
    while let Some(line) = lines.next_line().await.map_err(Error::infrastructure)? {
        let Request { id, sample } = serde_json::from_str(&line).map_err(|cause| {
            Error::bad_input(format!("a line of stdin is no request: {cause}"))
                .help("this command is for the Python package veriharness")
        })?;
        let Some(sample) = sample else {
            hold(&shared.open).remove(&id);
            continue;
        };
        let (cancel, cancelled) = oneshot::channel();
        hold(&shared.open).insert(id, cancel);
        queue.send(Queued { id, sample, cancelled }).map_err(Error::infrastructure)?;
    }
    Ok(())
}

fn work(shared: &Shared, runtime: &Handle) {
    let next = || hold(&shared.queue).recv().ok();
    while let Some(Queued { id, sample, cancelled }) = next() {
        let check = async {
            tokio::select! {
                biased;
                _ = cancelled => None,
                checked = shared.warm.check(&sample) => Some(checked),
            }
        };
        // After a panic nothing warm is trusted. The package starts a new process, and finds the cause.
        let Ok(checked) = catch_unwind(AssertUnwindSafe(|| runtime.block_on(check))) else {
            std::process::exit(Exit::Infrastructure as i32);
        };
        hold(&shared.open).remove(&id);
        match checked {
            Some(Ok(result)) => terminal::json_line(&json!({"id": id, "result": result})),
            Some(Err(failure)) => terminal::json_line(&json!({"id": id, "error": failure})),
            None => {}
        }
    }
}
