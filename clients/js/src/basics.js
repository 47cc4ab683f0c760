// Small tools that need no document.

/** For what may throw and can be done without, such as storage. @template T @param {() => T} action */
export function attempt(action) {
  try {
    return action();
  } catch {
    return undefined;
  }
}

let [elapsed, wall, steady] = [0, Date.now(), performance.now()];

/** Milliseconds on a clock that never goes back, as Date can, and runs during sleep, as performance may not. */
export function now() {
  const [nextWall, nextSteady] = [Date.now(), performance.now()];
  [elapsed, wall, steady] = [elapsed + Math.max(nextWall - wall, nextSteady - steady), nextWall, nextSteady];
  return elapsed;
}

// crypto.randomUUID is missing on plain http.
export const randomID = () => Array.from(crypto.getRandomValues(new Uint32Array(4)), (n) => n.toString(16).padStart(8, "0")).join("");

/** How long a request may take, beyond any wait. */
export const TIMEOUT = 10_000;
/** The pause before a failed request is made again. */
export const RETRY = 2_000;
/** The pause between readings of other people's holds. */
export const POLL = 3_000;
/** The shortest TTL in a hidden tab, whose timers may fire only once a minute. */
export const HIDDEN_TTL = 180_000;
