//! Keeps the keys of the bucket and of Temporal from agents.

/// Variables that name a file with a key in it.
const KEY_FILES: [&str; 2] = ["TEMPORAL_TLS_CLIENT_KEY_PATH", "TEMPORAL_CONFIG_FILE"];

/// From now on no sandbox of this process knows those keys, or shows the files that hold them. An
/// agent CLI that signs in to AWS would otherwise be handed them.
pub(crate) fn withhold_from_agents() {
    let files = KEY_FILES.iter().filter_map(std::env::var_os).map(Into::into);
    veri_runner::withhold_from_sandboxes(is_cluster_key, files.collect());
}

/// Whether this environment variable is for the bucket or for Temporal.
pub(crate) fn is_cluster_key(name: &str) -> bool {
    const BUCKET_VARIABLES: [&str; 6] = [
        crate::bucket_keys::COMMAND,
        "AWS_ACCESS_KEY_ID",
        "AWS_SECRET_ACCESS_KEY",
        "AWS_SESSION_TOKEN",
        "AWS_ENDPOINT_URL",
        "AWS_ENDPOINT_URL_S3",
    ];
    BUCKET_VARIABLES.contains(&name) || name.starts_with("TEMPORAL_")
}
