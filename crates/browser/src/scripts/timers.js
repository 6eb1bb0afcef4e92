// Runs in the page's own world, before its scripts, and keeps a list of its pending timers. The page can
// change this, and would then only be looked at too early or too late.
(() => {
  /** A timer that so many timers in a row have led to is a clock or a poll, and is not waited for. */
  const DEEPEST = 4;
  /** @type {Map<unknown, { delay: number, due: number, depth: number, fire: () => void }>} */
  const pending = new Map();
  const [set, clear] = [window.setTimeout, window.clearTimeout];
  let running = 0;
  /** @param {number} [id] */
  const cancel = (id) => {
    pending.delete(id);
    clear(id);
  };
  Object.assign(window, {
    clearTimeout: cancel,
    clearInterval: cancel,
    /** @param {TimerHandler} handler @param {number} [time] @param {unknown[]} rest */
    setTimeout(handler, time, ...rest) {
      if (typeof handler !== "function") return set(handler, time, ...rest);
      const [delay, depth] = [Number(time) || 0, running + 1];
      const fire = () => {
        if (!pending.delete(id)) return;
        running = depth;
        // What awaited this timer goes on after the handler, and belongs to the same chain.
        set(() => {
          running = 0;
        });
        handler.apply(window, rest);
      };
      const id = set(fire, delay);
      pending.set(id, { delay, due: performance.now() + delay, depth, fire });
      return id;
    },
  });
  addEventListener("veri-timers", (event) => {
    const longest = /** @type {CustomEvent<number>} */ (event).detail;
    if ([...pending.values()].some((it) => it.delay <= longest && it.depth <= DEEPEST)) event.preventDefault();
  });
  // The browser drops a timer that is due while scripts are stopped.
  addEventListener("veri-thaw", () => {
    for (const { due, fire } of pending.values()) set(fire, Math.max(0, due - performance.now()) + 1);
  });
})();
