// Stands in for the server that renews Claude's logins, behind a proxy that reaches nothing else. Each
// refresh token works once. Takes a key and a certificate, and prints its port, then a line for each renewal.
import fs from "node:fs";
import http from "node:http";
import https from "node:https";

const [key, cert] = process.argv.slice(2).map((path) => fs.readFileSync(path));
let generation = 1;

const issuer = https.createServer({ key, cert }, async (request, response) => {
  let body = "";
  for await (const chunk of request) body += chunk;
  if (!body.includes("refresh_token")) return response.writeHead(404).end();
  const isValid = body.includes(`"refresh-token-${generation}"`);
  if (isValid) generation += 1;
  console.log(isValid ? "renewed" : "refused");
  const tokens = {
    access_token: `dummy-access-token-${generation}`,
    refresh_token: `refresh-token-${generation}`,
    expires_in: 28800,
    scope: "user:inference",
  };
  response.writeHead(isValid ? 200 : 400, { "content-type": "application/json" });
  response.end(JSON.stringify(isValid ? tokens : { error: "invalid_grant" }));
});

const proxy = http.createServer().on("connect", (request, socket) => {
  socket.on("error", () => socket.destroy());
  if (!request.url?.startsWith("platform.claude.com:")) return socket.end("HTTP/1.1 403 \r\n\r\n");
  socket.write("HTTP/1.1 200 OK\r\n\r\n");
  issuer.emit("connection", socket);
});
proxy.listen(0, "127.0.0.1", () => {
  console.log(/** @type {import("node:net").AddressInfo} */ (proxy.address()).port);
});
