use std::path::PathBuf;

/// Something of the user's, shown inside a workspace and safe from change.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layer {
    /// Relative to the workspace.
    pub path: PathBuf,
    /// Folders, the lowest first; or, without `changes`, one file or folder.
    pub sources: Vec<PathBuf>,
    /// Where writes go instead: a folder that has the folders [`UPPER`](Self::UPPER) and
    /// [`WORK`](Self::WORK). Without it the layer is read-only.
    pub changes: Option<PathBuf>,
}

impl Layer {
    /// Holds what was written.
    pub const UPPER: &str = "upper";
    /// The kernel's own.
    pub const WORK: &str = "work";
}
