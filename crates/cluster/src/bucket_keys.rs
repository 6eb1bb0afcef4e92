//! The keys to the bucket. Temporary ones come from a command, which is run again before they expire.

use std::process::Stdio;
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use jiff::Timestamp;
use object_store::CredentialProvider;
use object_store::aws::AwsCredential;
use serde::Deserialize;
use tokio::sync::Mutex;
use veri_error::{Error, Result};

/// A command that prints keys as AWS's `credential_process` does.
pub(crate) const COMMAND: &str = "VERI_AWS_CREDENTIAL_PROCESS";
/// Keys are renewed this long before they expire, which covers one request with all its retries.
const MARGIN: Duration = Duration::from_secs(5 * 60);
/// A command that keeps its own cache may give the same keys until they are nearer to their end.
const LEAST_BETWEEN_RUNS: Duration = Duration::from_secs(10);
const COMMAND_TIME: Duration = Duration::from_secs(60);

pub(crate) fn variable(names: &[&str]) -> Option<String> {
    names.iter().flat_map(std::env::var).find(|value| !value.is_empty())
}

pub(crate) fn odd_character() -> Error {
    Error::bad_input("an AWS variable has a space, a line break or another odd character")
        .help("set the key, the token and the region again")
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Printed {
    access_key_id: String,
    secret_access_key: String,
    session_token: Option<String>,
    expiration: Option<Timestamp>,
}

struct Keys {
    credential: Arc<AwsCredential>,
    expiration: Option<Timestamp>,
    asked: Instant,
}

impl Keys {
    fn new(printed: Printed) -> Result<Self> {
        let Printed {
            access_key_id: key_id,
            secret_access_key: secret_key,
            session_token: token,
            expiration,
        } = printed;
        if !token.iter().chain([&key_id]).all(|it| it.chars().all(|c| c.is_ascii_graphic())) {
            return Err(odd_character());
        }
        Ok(Self {
            credential: Arc::new(AwsCredential { key_id, secret_key, token }),
            expiration,
            asked: Instant::now(),
        })
    }

    async fn printed_by(command: &str) -> Result<Self> {
        let failed = |why: &str| {
            Error::bad_input(format!("the command in {COMMAND} {why}")).help(
                "run it yourself: it must print JSON, as `aws configure export-credentials` does",
            )
        };
        let mut shell = tokio::process::Command::new("sh");
        let output = shell.args(["-c", command]).stdin(Stdio::null()).kill_on_drop(true).output();
        let output = tokio::time::timeout(COMMAND_TIME, output)
            .await
            .map_err(|_| failed("took over a minute"))?;
        let output = output.map_err(|error| failed(&format!("did not start: {error}")))?;
        if !output.status.success() {
            return Err(failed(&format!("failed ({})", output.status)));
        }
        // The parser's error could quote a key.
        Self::new(serde_json::from_slice(&output.stdout).map_err(|_| failed("printed no keys"))?)
    }

    fn expire_within(&self, time: Duration) -> bool {
        self.expiration.is_some_and(|end| end <= Timestamp::now() + time)
    }
}

pub(crate) struct BucketKeys {
    command: Option<String>,
    keys: Mutex<Keys>,
}

impl BucketKeys {
    pub(crate) async fn from_environment(url: &str) -> Result<Self> {
        if let Some(command) = variable(&[COMMAND]) {
            return Self::printed_by(command).await;
        }
        let key = variable(&["AWS_ACCESS_KEY_ID"]).zip(variable(&["AWS_SECRET_ACCESS_KEY"]));
        let (access_key_id, secret_access_key) = key.ok_or_else(|| {
            Error::bad_input(format!("there are no credentials for {url}")).help(format!(
                "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY; or, for a profile, a role or SSO, \
                 set {COMMAND}='aws configure export-credentials'"
            ))
        })?;
        let session_token = variable(&["AWS_SESSION_TOKEN"]);
        let keys = Keys::new(Printed {
            access_key_id,
            secret_access_key,
            session_token,
            expiration: None,
        })?;
        Ok(Self { command: None, keys: Mutex::new(keys) })
    }

    async fn printed_by(command: String) -> Result<Self> {
        Ok(Self { keys: Mutex::new(Keys::printed_by(&command).await?), command: Some(command) })
    }
}

impl std::fmt::Debug for BucketKeys {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("BucketKeys").finish_non_exhaustive()
    }
}

#[async_trait]
impl CredentialProvider for BucketKeys {
    type Credential = AwsCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<AwsCredential>> {
        let mut keys = self.keys.lock().await;
        let has_expired = keys.expire_within(Duration::ZERO);
        let is_due =
            has_expired || keys.expire_within(MARGIN) && keys.asked.elapsed() > LEAST_BETWEEN_RUNS;
        if let Some(command) = self.command.as_ref().filter(|_| is_due) {
            match Keys::printed_by(command).await {
                Ok(renewed) => *keys = renewed,
                Err(error) if has_expired => {
                    return Err(object_store::Error::Generic {
                        store: "S3",
                        source: error.message.into(),
                    });
                }
                Err(_) => keys.asked = Instant::now(),
            }
        }
        Ok(Arc::clone(&keys.credential))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn keys_are_asked_for_again_when_they_have_expired_and_not_before() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let issue = |id: &str, year: u32| {
            let keys = serde_json::json!({
                "Version": 1, "AccessKeyId": id, "SecretAccessKey": "s", "SessionToken": "t",
                "Expiration": format!("{year}-01-01T00:00:00+00:00"),
            });
            std::fs::write(file.path(), keys.to_string()).unwrap();
        };
        issue("first", 2001);
        let keys = BucketKeys::printed_by(format!("cat {}", file.path().display())).await.unwrap();
        issue("second", 2999);
        assert_eq!(keys.get_credential().await.unwrap().key_id, "second");
        issue("third", 2999);
        assert_eq!(keys.get_credential().await.unwrap().key_id, "second");

        let error = BucketKeys::printed_by("echo hunter2".into()).await.unwrap_err();
        assert!(error.message.contains("printed no keys") && !error.message.contains("hunter2"));
    }
}
