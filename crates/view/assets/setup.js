// What a run was given, and what carried it out.

import { data, isBlank, shortHash } from "./content.js";
import { h } from "./dom.js";
import { card, empty, facts } from "./parts.js";

/** @param {import("./documents.js").Head} head */
export function setupTab({ spec, started, briefed, output }) {
  if (!spec) return empty("No setup", h("p", {}, "The run's first event cannot be read."));
  const part = (/** @type {string} */ title, /** @type {import("./dom.js").Child} */ body) =>
    body && card(title, null, h("div", "padded", body));
  const any = (/** @type {unknown} */ value) => !isBlank(value) && data(value);
  const inputs = Object.entries(spec.task.inputs).map(([name, hash]) => h("div", {}, name, " ", shortHash(hash)));
  const run = facts([
    ["gate", spec.gate ? "on" : "off"],
    ["policy", spec.policy ? "on" : "off"],
    ["most epochs", spec.epochs],
    ["isolation", started?.isolation],
    ["inputs", inputs.length > 0 && inputs],
    ["result", output],
  ]);
  return h(
    "div",
    "sides",
    part("Run", run),
    part("Agent", any(started?.agent)),
    part("Versions", any(started?.versions)),
    part("Profiles", any(briefed?.profiles)),
    part("Task", any(spec.task.definition)),
    part("Settings", any(spec.settings)),
  );
}
