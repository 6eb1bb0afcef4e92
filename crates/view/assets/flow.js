// What was done to a page, step by step, with its pictures before and after.

import { boxedPicture } from "./comparison.js";
import { prose } from "./content.js";
import { h } from "./dom.js";
import { badge, card, fold } from "./parts.js";
import { count } from "./words.js";

/** @import { Attempt, FlowStep, Tone } from "./documents.js" */

/** @type {Record<FlowStep["result"], [string, Tone]>} */
const RESULTS = {
  passed: ["passed", "good"],
  failed: ["failed", "bad"],
  unknown: ["unknown", "unsure"],
  not_reached: ["not reached", "plain"],
};

/**
 * It opens on the steps that failed or, if none did, on the last.
 * @param {string} title
 * @param {FlowStep[]} steps
 * @param {Attempt} attempt
 * @param {string} key
 * @param {import("./comparison.js").Pick} pick
 */
export function flow(title, steps, attempt, key, pick) {
  const hasFailed = steps.some((it) => it.result === "failed");
  /** @param {FlowStep} step @param {number} index */
  function item({ title, result, message, before, after }, index) {
    const heading = [badge(RESULTS[result] ?? RESULTS.unknown), prose(title)];
    const side = (/** @type {string} */ caption, /** @type {string | null} */ name) =>
      name && h("figure", {}, h("figcaption", {}, caption), boxedPicture(attempt, name, pick));
    const body = () => [message && prose(message), h("div", "pair", side("before", before), side("after", after))];
    const isOpen = hasFailed ? result === "failed" : index === steps.length - 1;
    return h(
      "li",
      {},
      after || message ? fold(`${key}/${index}`, heading, body, isOpen) : h("div", "untaken", heading),
    );
  }
  const passed = steps.filter((it) => it.result === "passed").length;
  return card(title, `${passed} of ${count(steps.length, "step")} passed`, h("ol", "flow comparison", steps.map(item)));
}
