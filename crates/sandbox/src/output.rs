use std::collections::VecDeque;
use std::fmt;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt};

use crate::Exceeded;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// 128 + N after signal N, as in a shell.
    Code(i32),
    TimedOut(Duration),
    OverCap(Exceeded),
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Code(code) => write!(f, "exited with code {code}"),
            Self::TimedOut(limit) => write!(f, "was stopped at its time limit of {limit:?}"),
            Self::OverCap(cap) => cap.fmt(f),
        }
    }
}

#[derive(Debug)]
pub struct Output {
    pub exit: Exit,
    pub stdout: Captured,
    pub stderr: Captured,
}

impl Output {
    pub fn succeeded(&self) -> bool {
        self.exit == Exit::Code(0)
    }
}

/// The start and the end of a stream, within a limit.
#[derive(Debug)]
pub struct Captured {
    limit: usize,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    omitted: u64,
}

impl Captured {
    pub fn new(limit_bytes: usize) -> Self {
        Self { limit: limit_bytes, head: Vec::new(), tail: VecDeque::new(), omitted: 0 }
    }

    /// Reads to the end of the stream, so that its writer never blocks. What was read survives cancellation.
    pub async fn read(&mut self, mut stream: impl AsyncRead + Unpin) {
        let mut buffer = vec![0; 64 * 1024];
        while let Ok(count @ 1..) = stream.read(&mut buffer).await {
            self.add(&buffer[..count]);
        }
    }

    pub fn add(&mut self, bytes: &[u8]) {
        let (head, tail) = bytes.split_at(bytes.len().min(self.limit / 2 - self.head.len()));
        self.head.extend_from_slice(head);
        self.tail.extend(tail);
        let excess = (self.head.len() + self.tail.len()).saturating_sub(self.limit);
        self.tail.drain(..excess);
        self.omitted += excess as u64;
    }

    /// How many bytes from the middle were not kept.
    pub fn omitted(&self) -> u64 {
        self.omitted
    }

    /// What was kept, with a note where something was left out.
    pub fn bytes(&self) -> Vec<u8> {
        let mut bytes = self.head.clone();
        if self.omitted > 0 {
            bytes.extend(format!("\n[{} bytes left out]\n", self.omitted).bytes());
        }
        bytes.extend(&self.tail);
        bytes
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes()).into_owned()
    }
}
