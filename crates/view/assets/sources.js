// The sources of an answer's claims. An exhibit whose title starts with a claim's id and a colon is about that claim.

import { verbatim } from "./content.js";
import { every, h } from "./dom.js";
import { badge, card, table } from "./parts.js";
import { choice, remember } from "./place.js";
import { STANDINGS } from "./words.js";

/** @import { Claim, Exhibit, Span } from "./documents.js" */

/** Spans count UTF-8 bytes, and may lie within each other. @param {string} text @param {Span[]} spans */
export function highlighted(text, spans) {
  const bytes = new TextEncoder().encode(text);
  const cuts = [...new Set([0, bytes.length, ...spans.flatMap((it) => [it.start, it.end])])].sort((a, b) => a - b);
  return cuts.slice(1).map((end, index) => {
    const start = cuts[index];
    const over = spans.filter((it) => it.start <= start && end <= it.end);
    const part = new TextDecoder().decode(bytes.subarray(start, end));
    const look = { class: over.length === spans.length ? "core" : null, title: over.map((it) => it.label).join(", ") };
    return over.length ? h("mark", look, part) : part;
  });
}

/** @param {[string, Exhibit]} titled @param {Claim[]} claims */
export const claimOf = ([title, { kind }], claims) =>
  kind === "text" || kind === "table" ? claims.find((claim) => title.startsWith(`${claim.id}: `)) : undefined;

/** The ids of the claims that have a source to show. @param {[string, Exhibit][]} all @param {Claim[]} claims */
export const sourced = (all, claims) => new Set(all.flatMap((it) => claimOf(it, claims)?.id ?? []));

/** A button that leads to a claim's source. @param {string} id */
export function claimLink(id) {
  /** @param {{currentTarget: HTMLElement}} event */
  function onclick({ currentTarget }) {
    const side = currentTarget.closest(".side");
    if (!side) remember({ claim: id });
    for (const source of every("[data-claim]", side ?? document)) {
      if (!source.classList.toggle("picked", source.dataset.claim === id)) continue;
      source.scrollIntoView({ block: "center" });
      source.querySelector("td mark")?.scrollIntoView({ block: "nearest", inline: "nearest" });
    }
  }
  return h("button", { type: "button", class: "claim-link", title: "Show its source", onclick }, id);
}

/**
 * A cell's row under its headings.
 * @param {{columns: string[], rows: string[][]}} exhibit
 * @param {Record<string, string>} cited The claim's row in the table of claims, which names the column and the value.
 */
function citedRow({ columns, rows }, { column, value }) {
  const places = columns.map((_, index) => index);
  const holding = places.filter((index) => value && rows[0]?.[index]?.includes(value));
  const named = (holding.length ? holding : places).filter((index) => column && columns[index] === column);
  const own = [named, holding].find((it) => it.length === 1)?.[0];
  const marked = (/** @type {string[]} */ cells) =>
    cells.map((text, index) => (index === own ? h("mark", {}, text) : text));
  return table(marked(columns), rows, marked, "wraps cited");
}

/** One card for each claim that has a source. @param {[string, Exhibit][]} all @param {Claim[]} claims */
export function sourceCards(all, claims) {
  const listing = all.flatMap(([, it]) => (it.kind === "table" && it.columns[0] === "claim" ? [it] : []))[0];
  const cards = [...Map.groupBy(all, (it) => claimOf(it, claims))].flatMap(([claim, own]) => {
    if (!claim) return [];
    const cells = listing?.rows.find(([id]) => id === claim.id) ?? [];
    const cited = Object.fromEntries(cells.map((text, index) => [listing.columns[index], text]));
    const tables = own.map(([, it]) => it.kind === "table" && citedRow(it, cited));
    const texts = own.map(([, it]) => it.kind === "text" && verbatim(highlighted(it.text, it.spans ?? [])));
    const title = [h("code", {}, claim.id), own[0][0].slice(claim.id.length)];
    const made = card(title, badge(STANDINGS[claim.standing]), h("p", "statement", claim.statement), tables, texts);
    made.dataset.claim = claim.id;
    made.classList.toggle("picked", choice("claim") === claim.id);
    return [made];
  });
  return cards.length > 0 && h("div", "sources", cards);
}
