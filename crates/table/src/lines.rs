use std::io::{self, Read};

/// Ends every line with one line feed, the last line too, so that lines can be counted.
pub(crate) struct Lines<R> {
    inner: R,
    last: u8,
    /// Whether the reader has asked for more than there is.
    pub(crate) exhausted: bool,
}

impl<R> Lines<R> {
    pub(crate) fn new(inner: R) -> Self {
        Self { inner, last: b'\n', exhausted: false }
    }
}

impl<R: Read> Read for Lines<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !buffer.is_empty() {
            let read = self.inner.read(buffer)?;
            if read == 0 {
                self.exhausted = matches!(std::mem::replace(&mut self.last, b'\n'), b'\n' | b'\r');
                buffer[0] = b'\n';
                return Ok(usize::from(!self.exhausted));
            }
            if self.last != b'\r' && memchr::memchr(b'\r', &buffer[..read]).is_none() {
                self.last = buffer[read - 1];
                return Ok(read);
            }
            let mut kept = 0;
            for index in 0..read {
                let byte = buffer[index];
                if (std::mem::replace(&mut self.last, byte), byte) != (b'\r', b'\n') {
                    buffer[kept] = if byte == b'\r' { b'\n' } else { byte };
                    kept += 1;
                }
            }
            if kept > 0 {
                return Ok(kept);
            }
        }
        Ok(0)
    }
}
