// Notices that someone is using the page.

const EVENTS = ["input", "keydown", "pointerdown", "click", "wheel"];

/** Finds frames at any depth, also in a shadow tree that has the focus.
 * @param {ParentNode | null | undefined} root @returns {HTMLIFrameElement[]} */
export function framesIn(root) {
  if (!root) return [];
  const frames = /** @type {HTMLIFrameElement[]} */ ([...(root instanceof Element ? Element.prototype.querySelectorAll.call(root, "iframe") : root.querySelectorAll("iframe"))]);
  return [...frames, ...frames.flatMap((frame) => framesIn(frame.contentDocument)), ...framesIn(/** @type {Document} */ (root).activeElement?.shadowRoot)];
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
