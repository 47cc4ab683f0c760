// What <dibs-claim> shows.

/** @import { State, TextKey } from "../dibs.js" */
/** @import { Claim } from "./claim.js" */
/** @import { Change } from "./draft-store.js" */
/** @import { Editor } from "./editor.js" */
import { Choices } from "./choices.js";
import { make, makeButton, show } from "./dom.js";
import { addStyle, STYLE } from "./style.js";
import { languageOf } from "./texts.js";

/** @type {Partial<Record<State, string>>} */
const TONES = { held: "good", free: "info", waiting: "info", busy: "warn", elsewhere: "warn", unconfirmed: "warn", idle: "warn", lost: "bad", expired: "bad", error: "bad" };

/** The buttons, in order. "Take over" is first because it appears late, and must not move the others. */
const BUTTONS = /** @type {const} */ (["takeOver", "discardDraft", "edit", "retry", "wait", "continueHere", "keepEditing", "reload", "stopWaiting"]);
const QUIET = ["takeOver", "discardDraft", "stopWaiting", "cancel"];

export class Banner {
  #host;
  #root;
  #title = make("div", { part: "title" });
  #detail = make("div", { part: "detail" });
  #label = make("span", {});
  #reason = make("input", { part: "reason", required: "", pattern: ".*\\S.*", maxlength: "300", autocomplete: "off" });
  #confirm = make("button", { part: "button", class: "main" });
  #cancel;
  #why;
  #buttons;
  #box;
  #choices;
  /** The state and hold that were last shown. */
  #showing = "";
  /** What was showing when the user was asked for a reason. The question ends when that changes. @type {string | undefined} */
  #askingAbout;

  /**
   * @param {HTMLElement} host
   * @param {Record<Exclude<(typeof BUTTONS)[number], "takeOver">, () => void>
   *   & {takeOver: (reason: string) => void, choose: (change: Change, own: boolean) => void, render: () => void}} actions
   */
  constructor(host, actions) {
    /** @param {string} name @param {() => void} action */
    const button = (name, action) => makeButton({ class: QUIET.includes(name) ? "" : "main", name, hidden: "" }, action);
    /** @param {boolean} asking */
    const askWhy = (asking) => {
      this.#askingAbout = asking ? this.#showing : undefined;
      actions.render();
      if (asking) this.#reason.focus();
    };
    this.#host = host;
    this.#choices = new Choices(actions.choose);
    this.#buttons = BUTTONS.map((name) => button(name, name === "takeOver" ? () => askWhy(true) : actions[name]));
    this.#cancel = button("cancel", () => askWhy(false));
    this.#why = make("form", { hidden: "" }, make("label", {}, this.#label, this.#reason), this.#confirm, this.#cancel);
    this.#why.addEventListener("keydown", (event) => event.key === "Escape" && askWhy(false));
    this.#why.addEventListener("submit", (event) => {
      event.preventDefault();
      actions.takeOver(this.#reason.value.trim());
    });
    const status = make("div", { role: "status" }, this.#title, this.#detail);
    this.#box = make("div", { part: "box", tabindex: "-1" }, status, make("div", { class: "actions" }, ...this.#buttons), this.#why, this.#choices.element);
    this.#root = host.attachShadow({ mode: "open" });
    addStyle(this.#root, `:host { display: block } ${STYLE}`);
    this.#root.append(this.#box);
  }

  /** Draws the user to the choices that stand in the way of a save. */
  pointToChoices() {
    this.#choices.element.focus();
  }

  /** @param {State} state @param {Claim} claim @param {Editor | undefined} editor */
  render(state, claim, editor) {
    const { say, names, clock } = languageOf(this.#host);
    const { ending, fault, holders, waiters } = claim;
    const [holder] = holders;
    const draft = editor?.draft;
    const held = state === "held";
    const warning = held && claim.idleLeft < Math.min(60_000, claim.host.terms().idle / 2);
    const refused = ["busy", "elsewhere", "waiting"].includes(state);
    const over = ["lost", "expired", "idle"].includes(state);
    const outcome = held ? editor?.refresh?.outcome : undefined;
    const trouble = outcome === "unfetched" || outcome === "foreign" || outcome === "reshaped" ? outcome : held && claim.stale && "stale";
    const saving = editor?.submits.isPosting;

    const taken = ending?.holders?.some((hold) => hold.owner === ending.taken_by);
    const lost = ending?.elsewhere ? "moved" : taken ? "lost" : "broken";
    const who = state === "lost" ? ending?.taken_by_name || ending?.taken_by : names(holders);
    show(this.#title, say(saving ? "saving" : warning ? "warning" : state === "lost" ? lost : state, { who }));
    const details = [
      fault && say(fault),
      refused && !fault && holder?.since && say("since", { time: clock(holder.since) }),
      trouble && say(trouble === "reshaped" && editor?.wouldLoseInput ? "lossy" : trouble),
      outcome === "refused" && say(outcome),
      (outcome === "merged" || outcome === "refused") && !draft?.clashes.length && say("merged"),
      held && waiters.length > 0 && say("queue", { who: names(waiters) }),
      state === "lost" && lost !== "moved" && ending?.reason && say("reason", { reason: ending.reason }),
      state === "error" && ending?.detail,
      (over || state === "unconfirmed") && editor?.isTyped ? say("kept") : draft?.restored && say("restored"),
      draft && !draft.kept && say("unkept"),
    ];
    show(this.#detail, details.filter(Boolean).join("\n"));
    this.#box.dataset.tone = warning || fault || trouble || outcome === "refused" || draft?.aside.length || (held && draft?.clashes.length) ? "warn" : (TONES[state] ?? "");

    /** @type {Record<string, unknown>} */
    const offered = {
      discardDraft: held && draft?.restored && !draft.clashes.length,
      edit: over || state === "free" || state === "released",
      retry: state === "error" || trouble === "foreign",
      wait: state === "busy",
      continueHere: state === "elsewhere" && holder?.fence,
      keepEditing: warning,
      reload: !warning && ((trouble === "stale" && !editor?.isTyped) || trouble === "reshaped"),
      stopWaiting: state === "waiting",
      takeOver: (state === "busy" || state === "waiting") && claim.user.me?.role === "admin" && holder?.fence && holders.length === 1,
    };
    this.#showing = `${state} ${holder?.fence}`;
    if (this.#askingAbout !== this.#showing) this.#askingAbout = undefined;
    const asking = this.#askingAbout !== undefined;
    const focused = this.#root.activeElement;
    for (const button of this.#buttons) show(button, offered[button.name] && !asking ? say(/** @type {TextKey} */ (button.name)) : "");
    this.#why.hidden = !asking;
    show(this.#label, say("why"));
    show(this.#confirm, say("takeOver"));
    show(this.#cancel, say("cancel"));
    if (focused?.closest("[hidden]")) this.#box.focus({ preventScroll: true });
    this.#choices.render(draft, say);
  }
}
