// The front of a hosted Temporal: TLS, and an API key on each call. A real server is behind it.
import { readFileSync } from "node:fs";
import { connect, createSecureServer } from "node:http2";

const [port, behind, key] = process.argv.slice(2);
const server = createSecureServer({ key: readFileSync("own.key"), cert: readFileSync("own.pem") });
const temporal = connect(`http://127.0.0.1:${behind}`);

server.on("stream", (stream, headers) => {
  if (headers.authorization !== `Bearer ${key}`) {
    const refusal = { "content-type": "application/grpc", "grpc-status": "16", "grpc-message": "no such key" };
    stream.respond(refusal, { endStream: true });
    return;
  }
  const call = temporal.request({ ...headers, ":scheme": "http" });
  const trailers = {};
  call.on("trailers", (sent) => Object.assign(trailers, sent));
  call.on("response", (sent) => {
    if (stream.closed) return;
    const isWhole = "grpc-status" in sent;
    stream.respond(sent, isWhole ? { endStream: true } : { waitForTrailers: true });
    if (!isWhole) call.pipe(stream);
  });
  stream.on("wantTrailers", () => stream.sendTrailers(trailers));
  stream.on("close", () => call.close());
  for (const side of [stream, call]) side.on("error", () => stream.close());
  stream.pipe(call);
});
server.listen(Number(port), "127.0.0.1", () => console.log("listening"));
