/**
 * Runs in the page's own world. Its clock starts at a given time, and its random numbers are always the same.
 * @param {number} startMs
 */
// biome-ignore lint/correctness/noUnusedVariables: called by the harness
function pinChance(startMs) {
  let state = 1;
  Math.random = () => {
    state = (state * 48271) % 2147483647;
    return state / 2147483647;
  };
  const now = () => startMs + Math.floor(performance.now());
  globalThis.Date = new Proxy(Date, {
    construct: (real, given, made) => Reflect.construct(real, given.length ? given : [now()], made),
    get: (real, name) => (name === "now" ? now : Reflect.get(real, name)),
  });
}
