// Lets a test do to the page what sleep, throttling, a crash and plain http do.
{
  delete Crypto.prototype.randomUUID;
  Object.defineProperty(window, "isSecureContext", { value: false });

  const [realNow, realInterval, realTimeout, realFetch] = [Date.now, setInterval, setTimeout, fetch];
  let skipped = 0;
  Date.now = () => realNow() + skipped;
  window.skip = (seconds) => (skipped += seconds * 1000);

  // Timers run fast, so that tests need not wait for them. Deadlines go by the clock, which does not.
  window.setTimeout = (action, delay = 0) => realTimeout(action, delay / 15);
  window.realTimeout = realTimeout;
  window.ticks = 0;
  window.setInterval = (tick, period) => realInterval(() => window.throttled || (tick(), window.ticks++), period / 5);

  window.requests = 0;
  window.fetch = (...request) => (window.requests++, realFetch(...request));
  addEventListener("dibs-holder-change", () => (window.firstReading ??= window.requests));

  window.hide = (hidden) => {
    Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
  };

  addEventListener("pagehide", (event) => window.crashed && event.stopImmediatePropagation(), true);

  window.locked = (...controls) => controls.every((control) => control.matches("[data-dibs-locked]"));

  window.states = [];
  addEventListener("dibs-change", (event) => window.states.push(event.detail.state));
  Object.defineProperty(window, "claim", { get: () => document.querySelector("dibs-claim") });
}
