// Where documents come from: the server, or in an export the page itself.

/** @import { Content, Hash, Head } from "./documents.js" */

/** @param {string} key */
const embedded = (key) => JSON.parse(document.getElementById(key)?.textContent ?? "null");

/** @type {{name: string | null, start: string | null}} */
export const ABOUT = embedded("about");
export const IS_EXPORT = ABOUT.start !== null;
const TOKEN = new URLSearchParams(location.search).get("token") ?? "";

/** @param {string} path @param {Record<string, string>} parameters */
const served = (path, parameters) => `${path}?${new URLSearchParams({ token: TOKEN, ...parameters })}`;

/**
 * Gives null for what is not there.
 * @param {string} key
 * @param {Record<string, string>} parameters
 * @returns {Promise<any>}
 */
export async function load(key, parameters = {}) {
  if (IS_EXPORT) return embedded(key);
  const response = await fetch(served("document", { key, ...parameters })).catch(() => {
    throw new Error("The viewer does not answer. Start `veri view` again, and open its new address.");
  });
  if (response.status === 404) return null;
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** What was being followed is no longer in the store. */
export class Deleted extends Error {}

/** The document, if it has changed since that stamp. @param {string} key @param {string} known */
export async function loadChanged(key, known) {
  const latest = await load(key, { known });
  if (!latest) throw new Deleted("It has been deleted from the store.");
  return latest.stamp === known ? null : latest;
}

/** A run by its id, or by a start or an end that no other id has. @param {string} id @returns {Promise<Head | null>} */
export function loadRun(id) {
  /** @type {{id: string}[]} */
  const rows = IS_EXPORT ? embedded("runs").rows : [];
  const alike = rows.filter((row) => row.id.startsWith(id) || row.id.endsWith(id));
  return load(`runs/${alike.length === 1 ? alike[0].id : id}`);
}

/** A blob never changes, and a live view that is drawn again must not wait for it. @type {Map<Hash, Content>} */
const BLOBS = new Map();

/** @param {Hash} hash @returns {Promise<Content>} */
export async function loadBlob(hash) {
  const content = BLOBS.get(hash) ?? (await load(`blobs/${hash}`));
  if (content && content.kind !== "absent") BLOBS.set(hash, content);
  return content ?? { kind: "absent", why: "This file does not have it.", missing: true };
}

/** @param {Hash} hash @returns {string | undefined} */
export const pictureAddress = (hash) => (IS_EXPORT ? embedded(`blobs/${hash}`)?.url : served("picture", { key: hash }));

/** An address that holds the picture itself, and so no token. @param {Hash} hash @returns {Promise<string>} */
export async function pictureData(hash) {
  const address = pictureAddress(hash) ?? "";
  if (IS_EXPORT) return address;
  const reader = new FileReader();
  reader.readAsDataURL(await (await fetch(address)).blob());
  return new Promise((resolve) => reader.addEventListener("loadend", () => resolve(String(reader.result))));
}
