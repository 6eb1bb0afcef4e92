// Seeded choices, used both by Node and inside pages.

/** @typedef {ReturnType<typeof seeded>} Random */

/** The same seed always gives the same choices (FNV-1a into Mulberry32). @param {string} seed */
export function seeded(seed) {
  let state = 0x811c9dc5;
  for (let i = 0; i < seed.length; i++) state = Math.imul(state ^ seed.charCodeAt(i), 0x01000193);

  function fraction() {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  }

  return {
    /** @template T @param {readonly T[]} items @returns {T | undefined} */
    pick: (items) => items[Math.floor(fraction() * items.length)],

    /** @template T @param {readonly T[]} items @returns {T[]} */
    shuffle: (items) =>
      items
        .map((item) => ({ item, order: fraction() }))
        .sort((a, b) => a.order - b.order)
        .map(({ item }) => item),
  };
}
