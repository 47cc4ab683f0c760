// Dialogs, and the notices that report what came of them.

import { Problem } from "./api.js";
import { make, patch } from "./dom.js";
import { say } from "./language.js";
import { explain } from "./words.js";

/** @import {Child} from "./dom.js" */
/** @import {Session} from "./session.js" */

/**
 * @typedef {object} Question
 * @property {string} id
 * @property {string} title
 * @property {Child[]} body
 * @property {HTMLElement} confirm its button
 * @property {(form: HTMLFormElement) => string} [check] gives what is wrong with the fields, or ""
 * @property {(field: (name: string) => string) => string} describe names the action, for a report after the dialog has closed
 * @property {(field: (name: string) => string) => Promise<string>} act gives what to tell the user, or ""
 */

/**
 * Shows a dialog, which stays open if its action is refused. Each has elements of its
 * own, so that a slow answer never lands in a later one.
 * @param {Session} session
 * @param {Question} question
 * @returns {HTMLDialogElement}
 */
export function ask(session, { id, title, body, confirm, check, describe, act }) {
  const error = make("p.error", { role: "alert" });
  const cancel = make("button", { type: "button", "data-close": true, onclick: () => dialog.close() }, say("cancel"));
  const form = /** @type {HTMLFormElement} */ (make("form", { onsubmit: submit },
    make("h2", { id: `${id}-title` }, title), ...body, error, make("div.buttons", {}, cancel, confirm)));
  const dialog = /** @type {HTMLDialogElement} */ (make("dialog", { id, "aria-labelledby": `${id}-title`, onclose: closed }, form));
  const surroundings = /** @type {HTMLElement | null | undefined} */ (document.activeElement?.closest("table, main"));
  let action = "";
  /** @type {HTMLElement | undefined} */
  let progress;

  /** @param {SubmitEvent} event */
  async function submit(event) {
    event.preventDefault();
    if (form.ariaBusy) return;
    const fault = check?.(form);
    if (fault) return patch(error, fault);
    const data = new FormData(form);
    /** @type {(name: string) => string} */
    const field = (name) => String(data.get(name));
    action = describe(field);
    form.ariaBusy = "true";
    patch(error);
    patch(cancel, say("close")); // what was sent cannot be called back
    try {
      await session.confirmUser();
      const report = await act(field);
      if (report) notify(session, "done", report);
      dialog.close();
    } catch (problem) {
      if (session.signal.aborted) return;
      if (!(problem instanceof Problem)) throw problem;
      if (dialog.open) patch(error, explain(problem));
      else notify(session, "failed", say("reportOn", { action, report: explain(problem) }));
    } finally {
      form.ariaBusy = null;
      progress?.remove();
      patch(cancel, say("cancel"));
      void session.refresh();
    }
  }

  function closed() {
    if (form.ariaBusy) progress = notify(session, "pending", say("reportOn", { action, report: say("pending") }));
    const lost = dialog.contains(document.activeElement) || document.activeElement === document.body; // the opener has gone
    dialog.remove();
    if (lost) (surroundings?.isConnected ? surroundings : session.main).focus({ preventScroll: true });
  }

  session.root.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * A failure stays until it is dismissed, since the user has turned to something else.
 * @param {Session} session
 * @param {"done" | "pending" | "failed"} kind
 * @param {string} text
 * @returns {HTMLElement}
 */
export function notify(session, kind, text) {
  const dismiss = () => {
    notice.remove();
    session.main.focus({ preventScroll: true });
  };
  const notice = make(`p.${kind}`, {}, make("span", {}, text), kind === "failed" && make("button.quiet", { onclick: dismiss }, say("close")));
  session.notices.append(notice);
  if (kind === "done") setTimeout(() => notice.remove(), 8000);
  return notice;
}
