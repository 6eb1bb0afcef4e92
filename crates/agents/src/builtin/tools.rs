//! The tools that agent CLIs bring themselves: a shell, and reading and writing files.

use std::time::Duration;

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::{Value, json};
use veri_sandbox::{Limits, Sandbox};

use crate::{Image, ToolOutput, ToolSpec, Toolbox, Workspace, arguments};

pub(super) const SHELL: &str = "shell";

/// Time for a test suite or a build. The output is about 5,000 tokens for each stream.
const SHELL_LIMITS: Limits = Limits { time: Duration::from_secs(600), output_bytes: 16_000 };
/// Bytes, about 20,000 tokens: a large page whole, and a fifth of the context.
const LONGEST_TEXT: usize = 60_000;

pub(super) struct WorkspaceTools {
    sandbox: Sandbox,
    workspace: Workspace,
}

#[derive(Deserialize)]
struct Shell {
    command: String,
}

#[derive(Deserialize)]
struct WriteFile {
    path: String,
    content: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ReadFile {
    path: String,
}

impl WorkspaceTools {
    pub(super) fn new(sandbox: &Sandbox) -> Self {
        Self { sandbox: sandbox.clone(), workspace: Workspace::of(sandbox) }
    }

    async fn shell(&self, Shell { command }: Shell) -> Result<ToolOutput, String> {
        // Models write for bash, whatever they are told.
        let shell = match self.sandbox.find("bash") {
            Ok(bash) => self.sandbox.command(bash).args(["-c", "--", &command]),
            Err(_) => self.sandbox.shell(&command),
        };
        let output = shell.run(&[], SHELL_LIMITS).await.map_err(|error| error.to_string())?;
        let mut text = format!("The command {}.", output.exit);
        for (name, stream) in [("stdout", output.stdout.text()), ("stderr", output.stderr.text())] {
            if !stream.is_empty() {
                text += &format!("\n{name}:\n{}", stream.trim_end());
            }
        }
        Ok(ToolOutput { is_error: !output.succeeded(), ..ToolOutput::text(text) })
    }

    fn write(&self, WriteFile { path, content }: WriteFile) -> Result<ToolOutput, String> {
        self.workspace.write(&path, content.as_bytes())?;
        Ok(ToolOutput::text(format!("Wrote {} bytes to {path}.", content.len())))
    }

    fn read(&self, ReadFile { path }: ReadFile) -> Result<ToolOutput, String> {
        let bytes = self.workspace.read(&path)?;
        if veri_models::Image::is_one(&bytes) {
            let image = veri_models::Image::new(bytes)
                .map_err(|error| format!("Cannot show {path:?}: {error}."))?;
            return Ok(
                ToolOutput::text(format!("{path} is an image.")).with_image(Image::from(&image))
            );
        }
        if bytes.contains(&0) {
            return Err(format!("{path:?} is neither UTF-8 text nor a PNG, JPEG or WebP image."));
        }
        let text = String::from_utf8_lossy(&bytes);
        let shown = &text[..text.floor_char_boundary(LONGEST_TEXT)];
        Ok(ToolOutput::text(match text.len() - shown.len() {
            _ if text.is_empty() => "[The file is empty.]".into(),
            0 => shown.into(),
            rest => format!("{shown}\n[{rest} more bytes. Read them with the shell.]"),
        }))
    }
}

#[async_trait]
impl Toolbox for WorkspaceTools {
    fn specs(&self) -> Vec<ToolSpec> {
        let path = json!({"type": "string", "description": "Relative to the workspace."});
        let shell = format!(
            "Runs a shell command in the workspace, with no network, for up to {} seconds. Only \
             files in the workspace last from one command to the next: no variable, working \
             folder, background process or file in /tmp does.",
            SHELL_LIMITS.time.as_secs()
        );
        vec![
            ToolSpec::new(SHELL, &shell, json!({"command": {"type": "string"}}), &["command"]),
            ToolSpec::new(
                "write_file",
                "Writes a whole text file, making its folders.",
                json!({"path": path, "content": {"type": "string"}}),
                &["path", "content"],
            ),
            ToolSpec::new(
                "read_file",
                "Shows a text file, or a PNG, JPEG or WebP image.",
                json!({"path": path}),
                &["path"],
            ),
        ]
    }

    async fn call(&self, name: &str, input: Value) -> ToolOutput {
        let output = async {
            match name {
                SHELL => self.shell(arguments(input)?).await,
                "write_file" => self.write(arguments(input)?),
                _ => self.read(arguments(input)?),
            }
        };
        output.await.unwrap_or_else(ToolOutput::error)
    }
}
