// Notices that someone is using the page.

const EVENTS = ["input", "keydown", "click", "wheel"];

/** Finds frames at any depth, also in a shadow tree that has the focus.
 * @param {Document | ShadowRoot | null | undefined} root @returns {HTMLIFrameElement[]} */
function framesIn(root) {
  if (!root) return [];
  const frames = [...root.querySelectorAll("iframe")];
  return [...frames, ...frames.flatMap((frame) => framesIn(frame.contentDocument)), ...framesIn(root.activeElement?.shadowRoot)];
}

/**
 * Calls `used` at each key, click and turn of the wheel, until the signal aborts. Events stay inside
 * a frame, and an editor may make or rewrite its frame at any time, so call the result now and then.
 * @param {Node} root @param {(event?: Event) => void} used @param {AbortSignal} signal
 */
export function watchActivity(root, used, signal) {
  /** @param {Node} target */
  const listen = (target) => EVENTS.forEach((type) => target.addEventListener(type, used, { capture: true, passive: true, signal }));
  listen(root);
  return () => {
    for (const frame of framesIn(document)) {
      if (frame.contentDocument) listen(frame.contentDocument);
      // Another origin's keys cannot be seen, so the focus has to do.
      else if (/** @type {Document} */ (frame.getRootNode()).activeElement === frame && frame.ownerDocument.hasFocus()) used();
    }
  };
}
