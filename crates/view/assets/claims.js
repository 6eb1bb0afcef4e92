// An attempt's own bank, with the evidence on each claim.

import { fill, h } from "./dom.js";
import { loadAttempt } from "./evidence.js";
import { badge, card, notice, switcher, table, tag } from "./parts.js";
import { choice, remember } from "./place.js";
import { search, sought, valuesIn } from "./search.js";
import { count, STANDINGS } from "./words.js";

/** @import { Attempt, Claim, Evidence, Head } from "./documents.js" */

/** @param {Evidence} evidence */
function testimony({ verifier, observation, refusal, fresh }) {
  return h(
    "div",
    "testimony",
    h("span", "faint", h("code", {}, verifier.id), ` ${verifier.basis}: ${observation.result}`),
    !fresh && badge(["about another snapshot", "unsure"]),
    refusal && [badge(["not admitted", "unsure"]), h("div", "prose", refusal)],
    observation.finding && h("div", "prose", observation.finding.message),
  );
}

/** @param {Claim} claim */
const claimCells = (claim) => [
  badge(STANDINGS[claim.standing]),
  [h("div", "prose", claim.statement), h("code", "faint", claim.id), " ", claim.new && tag("new")],
  claim.evidence.length ? claim.evidence.map(testimony) : h("span", "faint", "none"),
];

/** @param {Head} head @param {Attempt} attempt */
export async function claimsTab(head, attempt) {
  const { claims, damage } = await loadAttempt(head, attempt);
  if (damage) return notice("unsure", "This bank or its evidence is damaged.", damage);
  const order = Object.keys(STANDINGS);
  const ordered = claims.toSorted((a, b) => order.indexOf(a.standing) - order.indexOf(b.standing));
  const having = (/** @type {string | null} */ only) =>
    ordered.filter((claim) => !only || claim.standing === only || (only === "new" && claim.new));

  const body = h("div");
  function show() {
    const matches = sought();
    const shown = having(choice("only")).filter((claim) => matches(() => valuesIn(claim).join("\n")));
    const none = h("p", "faint padded", "No claim matches.");
    fill(body, shown.length ? table(["standing", "claim", "evidence"], shown, claimCells, "claims") : none);
  }
  show();
  const offered = ["", ...order, "new"].filter((only) => !only || only === "new" || having(only).length);
  /** @type {[string, import("./dom.js").Child][]} */
  const options = offered.map((only) => [only, [only || "all", h("small", {}, having(only).length)]]);
  const filter = switcher("Claims", options, choice("only") ?? "", (only) => {
    remember({ only });
    show();
  });
  const size = claims.filter((claim) => claim.standing !== "outside").length;
  return card(`A bank of ${count(size, "claim")}`, [search("Search the claims", show), filter], body);
}
