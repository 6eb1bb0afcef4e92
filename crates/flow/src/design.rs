//! A picture that a page should look like.

use async_trait::async_trait;
use veri_browser::{BrowserError, Tab, Viewport};
use veri_error::Result;
use veri_kernel::Finding;

/// The page job implements this. That job uses flows itself, so this crate cannot name its types.
#[async_trait]
pub trait Design: Send + Sync {
    /// The window that the picture fills.
    fn window(&self) -> Viewport;

    /// Compares the page in a tab, which is afterwards as it was but for its size. `element` is the
    /// box that the picture shows, if not the whole page: left, top, width and height, in CSS pixels
    /// from the page's corner. The inner error is the page's doing.
    async fn compare(
        &self,
        tab: &mut Tab,
        element: Option<[f64; 4]>,
    ) -> Result<Result<Compared, BrowserError>>;
}

pub struct Compared {
    /// Their boxes are in the pictures `source` and `render`.
    pub findings: Vec<Finding>,
    /// Why the content could not be checked, if so.
    pub doubt: Option<String>,
    /// The differences that are too slight to count.
    pub notes: Vec<String>,
    /// From 0 to 1.
    pub similarity: f64,
    /// PNG images: the design, the page, and both with the findings marked.
    pub source: Vec<u8>,
    pub render: Vec<u8>,
    pub marked: Vec<u8>,
}
