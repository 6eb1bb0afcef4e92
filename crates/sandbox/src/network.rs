//! A network with only loopback, which several sandboxes can share while they share nothing else.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, File};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, TcpStream};
use std::os::fd::AsRawFd;
use std::path::PathBuf;
use std::sync::Arc;

use veri_error::Error;

use crate::child::STATUS_FD;
use crate::holder::{Holder, WAIT};
use crate::{Child, Sandbox, SandboxError};

/// Nothing else listens in a new network. Browsers refuse some ports, and this is not among those.
const FIRST_PORT: u16 = 4600;
/// The state of a listening socket in `/proc/net/tcp`.
const LISTENING: &str = "0A";

/// Without isolation it is the machine's own network. It is cheap to clone.
#[derive(Clone)]
pub struct Network(Option<Arc<Namespace>>);

struct Namespace {
    holder: Holder,
    nsenter: PathBuf,
    /// Open files name the namespaces even if the holder's process id should pass to another process.
    user: File,
    net: File,
}

impl Network {
    pub async fn new(sandbox: &Sandbox) -> Result<Self, SandboxError> {
        let Some(bubblewrap) = &sandbox.bubblewrap else { return Ok(Self(None)) };
        let nsenter = sandbox.find("nsenter").map_err(|_| {
            Error::bad_input("nsenter, which lets a browser reach a server, is not installed")
                .help("install it (`sudo apt install util-linux`)")
        })?;
        // With --dev, bubblewrap would add a second user namespace, which does not own the network.
        let options = format!(
            "--json-status-fd {STATUS_FD} --unshare-user --unshare-net --die-with-parent --dev-bind / / -- /bin/sh -c"
        );
        let line: Vec<OsString> = std::iter::once(bubblewrap.into())
            .chain(options.split(' ').chain([WAIT]).map(OsString::from))
            .collect();
        let spawned = Child::spawn(&line, &Default::default(), "/".as_ref(), None, Arc::default())?;
        let holder = Holder::when_ready(spawned).await?;
        let [user, net] = ["ns/user", "ns/net"].map(|name| File::open(holder.in_proc(name)));
        Ok(Self(Some(Arc::new(Namespace { holder, nsenter, user: user?, net: net? }))))
    }

    /// A port on which nothing listens.
    pub fn free_port(&self) -> Result<u16, SandboxError> {
        match self.0 {
            Some(_) => Ok(FIRST_PORT),
            None => Ok(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port()),
        }
    }

    pub fn is_listening(&self, port: u16) -> bool {
        let loopback: [SocketAddr; 2] =
            [(Ipv4Addr::LOCALHOST, port).into(), (Ipv6Addr::LOCALHOST, port).into()];
        match self.0 {
            Some(_) => self.open_ports().contains(&port),
            None => TcpStream::connect(&loopback[..]).is_ok(),
        }
    }

    /// The TCP ports that the sandboxes listen on. Without isolation none are known.
    pub fn open_ports(&self) -> BTreeSet<u16> {
        let Some(namespace) = &self.0 else { return BTreeSet::new() };
        let tables = ["net/tcp", "net/tcp6"]
            .map(|name| fs::read_to_string(namespace.holder.in_proc(name)).unwrap_or_default());
        let port = |row: &str| match row.split_whitespace().collect::<Vec<_>>()[..] {
            [_, local, _, LISTENING, ..] => u16::from_str_radix(local.rsplit(':').next()?, 16).ok(),
            _ => None,
        };
        tables.iter().flat_map(|table| table.lines()).filter_map(port).collect()
    }

    /// What goes before a command line to start it in this network.
    pub(crate) fn entrance(&self) -> Vec<OsString> {
        let Some(namespace) = &self.0 else { return Vec::new() };
        let option = |name: &str, file: &File| {
            format!("--{name}=/proc/{}/fd/{}", std::process::id(), file.as_raw_fd()).into()
        };
        vec![
            namespace.nsenter.clone().into(),
            option("user", &namespace.user),
            option("net", &namespace.net),
            "--preserve-credentials".into(),
            "--".into(),
        ]
    }
}
