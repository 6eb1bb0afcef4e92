//! Objects under one prefix of an S3 bucket, with retries that outlast a restart of the server.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use futures_util::{StreamExt, TryStreamExt};
use object_store::aws::{AmazonS3, AmazonS3Builder};
use object_store::buffered::BufWriter;
use object_store::client::SpawnedReqwestConnector;
use object_store::path::Path as Key;
use object_store::{
    ClientOptions, Error as S3Error, ObjectStore, ObjectStoreExt, PutMode, PutPayload, RetryConfig,
    UpdateVersion,
};
use sha2::{Digest as _, Sha256};
use tokio::io::AsyncWriteExt;
use veri_error::{Error, IoContext, Result};
use veri_kernel::Digest;

use crate::bucket_keys::{BucketKeys, odd_character, variable};
use crate::network::{NETWORK, root_cause};

/// How long the first request may take. A wrong address must not keep the user waiting.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(8);
/// How long a later request is tried again: enough for a server to restart.
const RETRY_TIMEOUT: Duration = Duration::from_secs(180);
const PAUSES: [Duration; 2] = [Duration::from_millis(100), Duration::from_secs(3)];
/// Enough for one part on a line of 1 Mbit/s.
const ONE_REQUEST: Duration = Duration::from_secs(90);
/// Bytes. A larger file travels in parts, of which S3 takes 10,000 of at least 5 MiB.
const PART: u64 = 8 << 20;
/// Requests at once, where there are many to make.
pub(crate) const AT_ONCE: usize = 16;

/// Cheap to clone.
#[derive(Clone, Debug)]
pub struct Bucket {
    client: Arc<AmazonS3>,
    prefix: Key,
    /// `s3://BUCKET/PREFIX`, without a slash at its end.
    url: String,
    server: String,
}

/// An object's ETag.
pub(crate) type Version = String;

pub(crate) struct Listed {
    /// Within the prefix.
    pub(crate) key: String,
    pub(crate) version: Version,
    pub(crate) written: SystemTime,
}

pub(crate) fn blob_key(digest: Digest) -> String {
    format!("blobs/{digest}")
}

impl Bucket {
    /// Finds out at once whether the server answers, takes the key and has the bucket.
    pub async fn open(url: &str) -> Result<Self> {
        let bucket = Self::at(url).await?;
        let first = async { bucket.client.list(Some(&bucket.key("probe"))).next().await };
        let unreachable = |cause: String| {
            Error::infrastructure(format!("cannot reach the store at {}: {cause}", bucket.server))
                .help("check AWS_ENDPOINT_URL, and that the server is running")
        };
        let error = match tokio::time::timeout(CONNECT_TIMEOUT, first).await {
            Err(_) => return Err(unreachable(format!("no answer in {CONNECT_TIMEOUT:?}"))),
            Ok(Some(Err(error))) => error,
            Ok(_) => return Ok(bucket),
        };
        let (said, Self { url, server, .. }) = (error.to_string(), &bucket);
        let code = said.split_once("<Code>").and_then(|(_, rest)| rest.split('<').next());
        Err(match code {
            Some("NoSuchBucket") => {
                Error::bad_input(format!("the bucket of {url} does not exist at {server}"))
                    .help("create it first; veri makes no bucket")
            }
            Some("PermanentRedirect" | "AuthorizationHeaderMalformed") => {
                Error::bad_input(format!("the bucket of {url} is not at {server}"))
                    .help("set AWS_REGION to its region")
            }
            Some(code) if said.contains(" 403 ") || said.contains(" 400 ") => Error::bad_input(
                format!("the store at {server} refuses the credentials for {url}: {code}"),
            )
            .help("check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and what the key may do"),
            _ => unreachable(root_cause(&error)),
        })
    }

    async fn at(url: &str) -> Result<Self> {
        let bad = || {
            Error::bad_input(format!("{url:?} is not a bucket's address"))
                .help("write s3://BUCKET/PREFIX")
        };
        let path = url.strip_prefix("s3://").ok_or_else(bad)?.trim_end_matches('/');
        let (name, prefix) = path.split_once('/').unwrap_or((path, ""));
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-._".contains(c);
        if !name.starts_with(|c: char| c.is_ascii_alphanumeric()) || !name.chars().all(is_plain) {
            return Err(bad());
        }
        let prefix = Key::parse(prefix).map_err(|_| bad())?;
        // Without keys of its own, the client would ask the machine's metadata service for some.
        let keys = BucketKeys::from_environment(url).await?;
        let region = variable(&["AWS_REGION", "AWS_DEFAULT_REGION"]).unwrap_or("us-east-1".into());
        let server = variable(&["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"])
            .unwrap_or_else(|| format!("https://s3.{region}.amazonaws.com"));
        let is_web = |it: temporalio_client::Url| ["http", "https"].contains(&it.scheme());
        if !server.parse().is_ok_and(is_web) || !server.chars().all(|c| c.is_ascii_graphic()) {
            let problem = format!("{server:?} is not the address of a server");
            return Err(Error::bad_input(problem).help("set AWS_ENDPOINT_URL to https://HOST:PORT"));
        }
        if !region.chars().all(|c| c.is_ascii_graphic()) {
            return Err(odd_character());
        }
        let is_plain = server.starts_with("http://");
        let options = ClientOptions::new().with_timeout(ONE_REQUEST).with_allow_http(is_plain);
        let client = AmazonS3Builder::new()
            .with_client_options(options.with_no_system_certificates(is_plain))
            .with_http_connector(SpawnedReqwestConnector::new(NETWORK.handle().clone()))
            // Its own retries leave out a conditional write whose answer was lost.
            .with_retry(RetryConfig { max_retries: 0, ..RetryConfig::default() })
            .with_endpoint(&server)
            .with_region(region)
            .with_bucket_name(name)
            .with_credentials(Arc::new(keys))
            .build();
        let client = Arc::new(client.map_err(Error::infrastructure)?);
        Ok(Self { client, prefix, url: format!("s3://{path}"), server })
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// A short name for the store. It is the same on every machine, whichever address the server
    /// has there.
    pub(crate) fn name(&self) -> String {
        format!("{:.12}", Digest::of(&self.url))
    }

    /// Some servers accept a condition and ignore it, and a late worker could then undo a result.
    pub async fn check_conditional_writes(&self) -> Result<()> {
        let key = self.key("probe/conditional-writes");
        let put = |mode: PutMode| self.client.put_opts(&key, "probe".into(), mode.into());
        let tried = async {
            self.retry(&key, || put(PutMode::Overwrite)).await?;
            let stale = UpdateVersion { e_tag: Some("\"0\"".into()), version: None };
            for mode in [PutMode::Create, PutMode::Update(stale)] {
                if put(mode).await.is_ok() {
                    return Err(Error::bad_input(format!(
                        "the store at {} ignores conditional writes",
                        self.server
                    ))
                    .help("use a server that honours If-Match and If-None-Match on a PUT"));
                }
            }
            Ok(())
        };
        let silent =
            || Error::infrastructure(format!("the store at {} takes no writes", self.server));
        tokio::time::timeout(2 * CONNECT_TIMEOUT, tried).await.map_err(|_| silent())?
    }

    fn key(&self, key: &str) -> Key {
        key.split('/').fold(self.prefix.clone(), Key::join)
    }

    /// Tries again while the failure may pass. A refusal is final.
    async fn retry<T, F>(&self, key: &Key, mut request: impl FnMut() -> F) -> Result<T>
    where
        F: Future<Output = object_store::Result<T>>,
    {
        let (began, mut pause) = (Instant::now(), PAUSES[0]);
        loop {
            match request().await {
                Ok(answer) => return Ok(answer),
                Err(S3Error::Generic { .. } | S3Error::AlreadyExists { .. })
                    if began.elapsed() < RETRY_TIMEOUT => {}
                Err(error) => {
                    let (server, cause) = (&self.server, root_cause(&error));
                    let problem = format!("the store at {server} failed for {key}: {cause}");
                    return Err(Error::infrastructure(problem));
                }
            }
            tokio::time::sleep(pause).await;
            pause = PAUSES[1].min(2 * pause);
        }
    }

    pub(crate) async fn get(&self, key: &str) -> Result<Option<(Vec<u8>, Version)>> {
        let key = self.key(key);
        let request = || async {
            let found = match self.client.get(&key).await {
                Err(S3Error::NotFound { .. }) => return Ok(None),
                found => found?,
            };
            let version = found.meta.e_tag.clone().unwrap_or_default();
            Ok(Some((found.bytes().await?.into(), version)))
        };
        self.retry(&key, request).await
    }

    pub(crate) async fn put(&self, key: &str, bytes: Vec<u8>) -> Result<()> {
        let (key, payload) = (self.key(key), PutPayload::from(bytes));
        self.retry(&key, || self.client.put(&key, payload.clone())).await.map(drop)
    }

    /// Writes only if the object is still at version `seen`, or with `None` does not exist. Returns
    /// its new version, or `None` if somebody else wrote first.
    pub(crate) async fn swap(
        &self,
        name: &str,
        bytes: Vec<u8>,
        seen: Option<&Version>,
    ) -> Result<Option<Version>> {
        let (key, payload) = (self.key(name), PutPayload::from(bytes.clone()));
        let mode = seen.map_or(PutMode::Create, |version| {
            PutMode::Update(UpdateVersion { e_tag: Some(version.clone()), version: None })
        });
        let request = || async {
            match self.client.put_opts(&key, payload.clone(), mode.clone().into()).await {
                Err(S3Error::Precondition { .. } | S3Error::AlreadyExists { .. }) => Ok(None),
                written => written.map(|it| it.e_tag),
            }
        };
        let began = Instant::now();
        loop {
            if let Some(version) = self.retry(&key, request).await? {
                return Ok(Some(version));
            }
            match self.get(name).await? {
                // An earlier try went through, and its answer was lost.
                Some((held, version)) if held == bytes => return Ok(Some(version)),
                // S3 answers 409 to a write that met another, even if that one failed too.
                held if held.as_ref().map(|it| &it.1) == seen
                    && began.elapsed() < RETRY_TIMEOUT =>
                {
                    tokio::time::sleep(PAUSES[0]).await
                }
                _ => return Ok(None),
            }
        }
    }

    /// Every object in a folder and below it, in the order of their keys.
    pub(crate) async fn list(&self, folder: &str) -> Result<Vec<Listed>> {
        let key = self.key(folder);
        let found: Vec<_> = self.retry(&key, || self.client.list(Some(&key)).try_collect()).await?;
        let listed = |about: object_store::ObjectMeta| {
            let parts: Vec<_> = about.location.prefix_match(&self.prefix)?.collect();
            let key = parts.iter().map(AsRef::as_ref).collect::<Vec<&str>>().join("/");
            Some(Listed { key, version: about.e_tag?, written: about.last_modified.into() })
        };
        let mut listed: Vec<Listed> = found.into_iter().filter_map(listed).collect();
        listed.sort_by(|a, b| a.key.cmp(&b.key));
        Ok(listed)
    }

    pub(crate) async fn blob(&self, digest: Digest) -> Result<Vec<u8>> {
        match self.get(&blob_key(digest)).await? {
            Some((bytes, _)) if Digest::of(&bytes) == digest => Ok(bytes),
            Some(_) => Err(veri_store::StoreError::DamagedBlob(digest).into()),
            None => Err(Error::infrastructure(format!("{} has no blob {digest}", self.url))),
        }
    }

    pub(crate) async fn put_blob(&self, bytes: Vec<u8>) -> Result<Digest> {
        /// Bytes. For less, asking whether it is there costs as much as sending it.
        const WORTH_ASKING: usize = 64 << 10;
        let digest = Digest::of(&bytes);
        if bytes.len() < WORTH_ASKING || !self.has_blob(digest).await? {
            self.put(&blob_key(digest), bytes).await?;
        }
        Ok(digest)
    }

    async fn has_blob(&self, digest: Digest) -> Result<bool> {
        let key = self.key(&blob_key(digest));
        let request = || async {
            match self.client.head(&key).await {
                Err(S3Error::NotFound { .. }) => Ok(false),
                found => found.map(|_| true),
            }
        };
        self.retry(&key, request).await
    }

    /// Stores a file of any size as a blob, and returns its hash and its size.
    pub(crate) async fn upload(&self, path: &Path) -> Result<(Digest, u64)> {
        if path.metadata().at("read", path)?.len() <= PART {
            let bytes = tokio::fs::read(path).await.at("read", path)?;
            let size = bytes.len() as u64;
            return Ok((self.put_blob(bytes).await?, size));
        }
        let (mut file, mut hasher) = (std::fs::File::open(path).at("read", path)?, Sha256::new());
        let hash = move || std::io::copy(&mut file, &mut hasher).map(|size| (hasher, size));
        let hashed = tokio::task::spawn_blocking(hash).await.at("read", path)?;
        let (hasher, size) = hashed.at("read", path)?;
        let digest = Digest::from(<[u8; 32]>::from(hasher.finalize()));
        if !self.has_blob(digest).await? {
            let key = self.key(&blob_key(digest));
            let part = PART.max(size / 9_000) as usize;
            let request = || async {
                let writer = BufWriter::with_capacity(self.client.clone(), key.clone(), part);
                let mut writer = writer.with_max_concurrency(2);
                let sent = async {
                    let file = tokio::fs::File::open(path).await?;
                    let mut file = tokio::io::BufReader::with_capacity(1 << 20, file);
                    tokio::io::copy_buf(&mut file, &mut writer).await?;
                    writer.shutdown().await
                };
                sent.await.map_err(|cause| S3Error::Generic { store: "S3", source: cause.into() })
            };
            self.retry(&key, request).await?;
        }
        Ok((digest, size))
    }

    /// Writes a blob of any size into `file`, which `path` names, and checks it against its hash.
    pub(crate) async fn download(
        &self,
        (digest, size): (Digest, u64),
        mut file: &std::fs::File,
        path: &Path,
    ) -> Result<()> {
        let (key, mut hasher) = (self.key(&blob_key(digest)), Sha256::new());
        for start in (0..size).step_by(PART as usize) {
            let request = || self.client.get_range(&key, start..size.min(start + PART));
            let part = self.retry(&key, request).await?;
            hasher.update(&part);
            file.write_all(&part).at("write", path)?;
        }
        if Digest::from(<[u8; 32]>::from(hasher.finalize())) != digest {
            return Err(veri_store::StoreError::DamagedBlob(digest).into());
        }
        Ok(())
    }
}
