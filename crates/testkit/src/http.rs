//! As much of HTTP/1.1 as the clients need: one request on each connection.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;

/// The path without its query, the headers by their names in lower case, and the body.
pub(crate) fn read(stream: &TcpStream) -> io::Result<(String, BTreeMap<String, String>, Vec<u8>)> {
    let mut reader = BufReader::new(stream);
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        if reader.read_until(b'\n', &mut head)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    let mut slots = [httparse::EMPTY_HEADER; 96];
    let mut parsed = httparse::Request::new(&mut slots);
    parsed.parse(&head).map_err(io::Error::other)?;
    let headers: BTreeMap<String, String> = (parsed.headers.iter())
        .map(|h| (h.name.to_lowercase(), String::from_utf8_lossy(h.value).into_owned()))
        .collect();
    let length = headers.get("content-length").and_then(|length| length.parse().ok());
    let mut bytes = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut bytes)?;
    let path = parsed.path.and_then(|path| path.split('?').next()).unwrap_or_default();
    Ok((path.to_owned(), headers, bytes))
}

/// With no `length`, the body follows in chunks.
pub(crate) fn head(
    status: u16,
    content_type: &str,
    length: Option<usize>,
    more: &[(String, String)],
) -> String {
    let more: String = more.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let framing =
        length.map_or("transfer-encoding: chunked".into(), |it| format!("content-length: {it}"));
    format!(
        "HTTP/1.1 {status} \r\ncontent-type: {content_type}\r\n{framing}\r\n{more}connection: close\r\n\r\n"
    )
}

/// An empty chunk ends the body.
pub(crate) fn write_chunk(mut stream: &TcpStream, text: &str) -> io::Result<()> {
    stream.write_all(format!("{:x}\r\n{text}\r\n", text.len()).as_bytes())
}

pub(crate) fn wait_until_closed(mut stream: &TcpStream) -> io::Result<()> {
    io::copy(&mut stream, &mut io::sink()).map(drop)
}
