// Subjects that pass through stages: a lane for each, and the pictures of one frame.

import { figure, gallery, picture, prose } from "./content.js";
import { fill, h, keepingFocus } from "./dom.js";
import { badge, card, facts, tag } from "./parts.js";
import { choice, remember } from "./place.js";
import { count, dotted } from "./words.js";

/** @import { Moment, Track } from "./documents.js" */

/** Frames in the strip around the one that is shown. */
const STRIP = 9;

/** A task that knows the truth says so in a remark with this label. @param {Moment} frame */
const isWrong = ({ remarks }) => remarks.some(([label]) => label === "wrong");

/** Later stages lie further along one ramp of colours. @param {string[]} stages @param {string | null} stage */
function stageLook(stages, stage) {
  if (stage === null) return { class: "stretch unanswered" };
  return { class: "stretch", style: `--hue:${290 - (190 * stages.indexOf(stage)) / Math.max(1, stages.length - 1)}` };
}

/** Each stretch of frames in one stage. @param {Moment[]} frames */
function stretches(frames) {
  /** @type {{stage: string | null, from: number, length: number}[]} */
  const found = [];
  for (const [from, { stage }] of frames.entries()) {
    const last = found.at(-1);
    if (last?.stage === stage) last.length++;
    else found.push({ stage, from, length: 1 });
  }
  return found;
}

/** @param {string} title @param {string[]} stages @param {Track[]} all */
export function timeline(title, stages, all) {
  const tracks = all.filter((track) => track.frames.length);
  const longest = Math.max(1, ...tracks.map((track) => track.frames.length));
  const [detail, cursor] = [h("div", "frame"), h("div", "cursor")];
  const span = (/** @type {number} */ from, length = 1) =>
    `left:${(100 * from) / longest}%;width:${(100 * length) / longest}%`;

  const lanes = tracks.map((track, lane) => {
    const bands = stretches(track.frames).map(({ stage, from, length }) => {
      const look = stageLook(stages, stage);
      return h("div", { ...look, style: `${look.style ?? ""};${span(from, length)}` }, h("span", {}, stage));
    });
    const overruled = track.frames.map((it, at) => it.overruled && h("div", { class: "overruled", style: span(at) }));
    const wrong = track.frames.map((it, at) => isWrong(it) && h("div", { class: "wrong", style: span(at) }));
    const range = h("input", {
      type: "range",
      max: longest - 1,
      value: 0,
      "aria-label": `The frame of ${track.name}`,
      "data-key": `lane/${track.name}`,
    });
    for (const event of ["input", "click"]) range.addEventListener(event, () => go(lane, range.valueAsNumber));
    return {
      range,
      element: h("div", { class: "lane", style: `--frames:${longest}` }, bands, wrong, overruled, range),
    };
  });

  /** @param {number} lane @param {number} wanted */
  function show(lane, wanted) {
    const { name, frames } = tracks[lane];
    const at = Math.min(wanted, frames.length - 1);
    const frame = frames[at];
    cursor.style.cssText = span(at);
    lanes[lane].element.append(cursor);
    lanes[lane].range.valueAsNumber = at;
    lanes[lane].range.ariaValueText = `frame ${frame.number}, ${frame.stage ?? "no answer"}`;
    const first = Math.max(0, Math.min(at - Math.floor(STRIP / 2), frames.length - STRIP));
    const strip = frames.slice(first, first + STRIP).map((it, index) => {
      const state = { "aria-pressed": String(it === frame), "data-key": `frame/${it.number}` };
      return h(
        "button",
        { type: "button", onclick: () => go(lane, first + index), ...state },
        h("div", "still", it.pictures.length > 0 && picture(it.pictures[0][1], `frame ${it.number}`)),
        h("div", stageLook(stages, it.stage), h("span", {}, `${it.number} · ${it.stage ?? "no answer"}`)),
        isWrong(it) && badge(["wrong", "bad"]),
      );
    });
    const words = [
      h("h3", {}, `${name}, frame ${frame.number} `, frame.stage ? tag(frame.stage) : badge(["no answer", "unsure"])),
      frame.overruled && h("p", {}, badge([`${frame.overruled} was overruled`, "unsure"])),
      facts(frame.remarks.map(([label, text]) => [label, prose(text)])),
    ];
    const pictures = gallery(frame.pictures.map(([caption, hash]) => figure(hash, caption)));
    keepingFocus(() => fill(detail, h("div", "strip", strip), h("div", "moment", pictures, h("div", {}, words))));
    return { subject: name, frame: frame.number };
  }
  /** @param {number} lane @param {number} at */
  const go = (lane, at) => remember(show(lane, at));

  const asked = tracks.findIndex((track) => track.name === choice("subject"));
  const lane = Math.max(0, asked);
  const at = tracks[lane]?.frames.findIndex((frame) => `${frame.number}` === choice("frame"));
  if (tracks.length) show(lane, Math.max(0, at));

  const legend = [
    stages.map((stage) => h("span", {}, h("i", stageLook(stages, stage)), stage)),
    h("span", {}, h("i", "stretch unanswered"), "no answer"),
    h("span", {}, h("i", "dot"), "overruled"),
    tracks.some((it) => it.frames.some(isWrong)) && h("span", {}, h("i", "wrong"), "wrong"),
  ];
  const rows = tracks.map(({ name, frames }, index) => [
    h(
      "div",
      "subject",
      name,
      h(
        "small",
        {},
        dotted([count(frames.length, "frame"), frames.some(isWrong) && `${frames.filter(isWrong).length} wrong`]),
      ),
    ),
    lanes[index].element,
  ]);
  return card(title, h("div", "legend", legend), h("div", "lanes", rows), detail);
}
