// Lets a test do to the page what sleep, throttling, a crash and plain http do.
{
  delete Crypto.prototype.randomUUID;

  const [realNow, realInterval] = [Date.now, setInterval];
  let skipped = 0;
  Date.now = () => realNow() + skipped;
  window.skip = (seconds) => (skipped += seconds * 1000);

  window.ticks = 0;
  window.setInterval = (tick, period) => realInterval(() => window.throttled || (tick(), window.ticks++), period);

  window.hide = (hidden) => {
    Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
  };

  addEventListener("pagehide", (event) => window.crashed && event.stopImmediatePropagation(), true);

  window.states = [];
  addEventListener("dibs-change", (event) => window.states.push(event.detail.state));
  Object.defineProperty(window, "claim", { get: () => document.querySelector("dibs-claim") });
}
