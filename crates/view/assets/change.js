// What has become of a change to the user's project, and how to get it.

import { fill, h } from "./dom.js";
import { badge, complaint } from "./parts.js";
import { load } from "./source.js";

/** @import { Head, Patch, Tone } from "./documents.js" */

/** @type {Record<string, [string, Tone]>} */
const APPLICATIONS = {
  applied: ["applied", "good"],
  pending: ["not applied", "unsure"],
  undone: ["taken back", "plain"],
};

/** By the run's outcome. @type {Record<string, string>} */
const INVITATIONS = { accepted: "To apply it:", unknown: "To apply it after your review:" };

/** A command that is safe to paste into a shell. @param {string[]} words */
export function shellCommand(words) {
  const quoted = words.map((it) => (/^[\w./-]+$/.test(it) ? it : `'${it.replaceAll("'", "'\\''")}'`));
  // A line may break between words, and not after the dashes of a flag.
  return h("code", "command", ...quoted.map((it, index) => [index > 0 && " ", h("span", {}, it)]));
}

/** @param {string} id The run's. */
async function downloadPatch(id) {
  /** @type {Patch | null} */
  const patch = await load(`runs/${id}/patch`);
  if (!patch) throw new Error("The patch file is no longer there.");
  if ("withheld" in patch) throw new Error(`This export leaves the patch out, since ${patch.withheld}.`);
  const href = URL.createObjectURL(new Blob([Uint8Array.from(atob(patch.base64), (it) => it.charCodeAt(0))]));
  h("a", { href, download: `${id}.patch` }).click();
}

/** @param {Head} head */
export function changeOffer({ row, apply, has_patch }) {
  if (!apply && !has_patch) return null;
  const isApplied = row.application === "applied";
  const fault = h("span", { class: "faint", role: "alert" });
  const onclick = () => downloadPatch(row.id).catch((error) => fill(fault, complaint(error)));
  const use = isApplied ? "To take it back:" : (INVITATIONS[row.outcome ?? ""] ?? "To apply it anyway:");
  return h(
    "div",
    "line change",
    badge(APPLICATIONS[row.application ?? ""] ?? ["not applied", "plain"]),
    apply && [h("span", "faint", use), shellCommand(isApplied ? [...apply, "--undo"] : apply)],
    has_patch && [h("button", { type: "button", class: "action", onclick }, "Download the patch"), fault],
  );
}
