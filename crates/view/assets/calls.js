// Isolated calls: what each model saw, what it said, and whether that was admitted.

import { blob, dataBlob, figure, gallery } from "./content.js";
import { h } from "./dom.js";
import { badge, card, empty, facts, fold, later, notice, paged } from "./parts.js";
import { cost, dotted, spaced } from "./words.js";

/** @import { Call, Happening, Tone } from "./documents.js" */

/** @type {Record<string, [string, Tone]>} */
const ADMISSIONS = {
  admitted: ["admitted", "good"],
  insufficient: ["not admitted", "unsure"],
  artifact: ["an image, never evidence", "plain"],
  failed: ["failed", "bad"],
};

/** @param {Call} call */
export const admission = (call) => badge(ADMISSIONS[call.result.status]);

/** @param {Call} call */
export const callTitle = ({ capability, caller }) =>
  `${capability === "custom" ? "a question" : spaced(capability)}, by ${caller === "agent" ? "the agent" : "a verifier"}`;

/** @param {Call["inputs"][number]} input */
function seen({ label, digest, size, sent_size }) {
  if (!size) return h("div", "text-input", h("div", "faint", label), later(blob(digest, label)));
  const shrunk = sent_size && `${sent_size}` !== `${size}` ? `, sent as ${sent_size.join("×")}` : "";
  return figure(digest, `${label}, ${size.join("×")}${shrunk}`, "lazy");
}

/** @param {Call} call @param {string} key */
export function callBody(call, key) {
  const { answer, image, reason, error } = call.result;
  const why = reason ?? error;
  const model = dotted([call.model, call.profile, call.agents_model && "the agent's own model", cost(call.usage)]);
  return [
    why && notice("unsure", "It supports nothing:", why),
    facts([
      ["model", model],
      ["recipe", call.recipe],
      ["reused", call.reused && `the answer of ${call.reused}; nothing was sent`],
      ["saw", gallery(call.inputs.map(seen)) || "no input"],
      ["answer", (answer && dataBlob(answer, `${key}/answer`)) || (image && gallery([figure(image, "generated")]))],
    ]),
    fold(`${key}/request`, "The request", () => dataBlob(call.request, `${key}/request/`)),
    fold(`${key}/replies`, "The replies", () => dataBlob(call.replies, `${key}/replies/`), !answer && !image),
  ];
}

/** @param {Happening[]} events @param {string} id The run's. */
export function callsTab(events, id) {
  const calls = events.filter((event) => event.type === "model_call");
  if (!calls.length) return empty("No isolated calls", h("p", {}, "Neither the agent nor a verifier made one."));
  const holder = h("div", "stack");
  const draw = (/** @type {Call & {seq: number}} */ call) =>
    card(
      callTitle(call),
      [h("code", {}, call.id), admission(call)],
      h("div", "padded", callBody(call, `${id}/${call.seq}`)),
    );
  return [
    h("p", "faint", "A fresh model saw these inputs and nothing else. The agent's own calls never count for the gate."),
    holder,
    paged(holder, calls, draw, 20),
  ];
}
