// Claiming, releasing, breaking and cancelling. Each asks first, naming the lock, and then acts only on what was shown.

import { get, Problem, send } from "./api.js";
import { ask } from "./dialog.js";
import { make } from "./dom.js";
import { say } from "./language.js";
import { linkTo } from "./place.js";
import { age, codeOf, count, dotted, identify, invisible, isolated, span, who, whoAndWhere } from "./words.js";

/** @import {Hold, Lock, Party} from "./api.js" */
/** @import {Child} from "./dom.js" */
/** @import {Phrase} from "./language.js" */
/** @import {Session} from "./session.js" */

/**
 * Makes the button for what the user may do about a hold. Its key has the hold, so
 * that a press which began on one hold's button cannot end on another's.
 * @param {Session} session
 * @param {Lock} lock
 * @param {Hold | undefined} hold none if the user is to choose among the holders
 * @returns {Child}
 */
export function actionFor(session, lock, hold) {
  const key = hold ? identify(hold) : "any";
  if (hold?.kind === "claim" && hold.owner === session.me.owner) {
    const label = say("releaseWhat", { name: lock.name });
    return make("button", { "data-action": "release", "data-key": key, "aria-label": label, onclick: () => release(session, hold) }, say("releaseOpen"));
  }
  const label = hold ? say("breakWhose", { name: lock.name, who: who(hold) }) : say("breakWhat", { name: lock.name });
  return session.me.role === "admin" &&
    make("button", { "data-action": "break", "data-key": key, "aria-label": label, onclick: () => breakHold(session, lock, hold) }, say("breakOpen"));
}

/** @type {(label: Phrase, hint: Phrase | null, control: HTMLElement) => HTMLElement} */
const labelled = (label, hint, control) => make("label", {}, make("span", {}, say(label), hint && make("small", {}, say(hint))), control);

/** @type {(form: HTMLFormElement, name: string) => HTMLInputElement} */
const inputOf = (form, name) => /** @type {HTMLInputElement} */ (form.elements.namedItem(name));

/** The browser takes a field of spaces for filled in. @type {(input: HTMLInputElement, complaint: Phrase) => string} */
function refuseBlank(input, complaint) {
  if (input.value.replace(invisible, "").trim()) return "";
  input.select();
  return say(complaint);
}

/** @type {(hint: Phrase) => HTMLElement} */
const reasonField = (hint) => labelled("reason", hint, make("input", { name: "reason", required: true, autocomplete: "off" }));

/** @type {(form: HTMLFormElement) => string} */
const checkReason = (form) => refuseBlank(inputOf(form, "reason"), "blankReason");

/**
 * A name that was pasted with an invisible character is another lock than the one it looks
 * like. Nobody can delete what they cannot see, so this does, and has the user look again.
 * @type {(input: HTMLInputElement) => string}
 */
function checkName(input) {
  const found = input.value.match(invisible);
  if (!found) return refuseBlank(input, "blankName");
  input.value = input.value.replace(invisible, (character) => (/\p{Zs}/u.test(character) ? " " : ""));
  input.focus();
  return say("invisibleInName", { codes: [...new Set(found)].map(codeOf).join(", ") });
}

/** @type {[Phrase, number][]} */
const lifetimes = [["aMinute", 60_000], ["aQuarter", 900_000], ["anHour", 3_600_000], ["aShift", 28_800_000], ["aDay", 86_400_000]];

/** @type {(session: Session, name: string) => void} */
export function claim(session, name) {
  const placeholder = `${session.me.prefixes?.[0] ?? "order/"}9`;
  /** Spaces around a typed name are a slip, but the lock that is on view may have them. @type {(typed: string) => string} */
  const meant = (typed) => (typed === name ? name : typed.trim());
  ask(session, {
    id: "claim-dialog",
    title: say("claimTitle"),
    body: [
      make("p", {}, say("claimText")),
      labelled("name", null, make("input", { name: "lock", value: name, required: true, placeholder, autocomplete: "off", autocapitalize: "off", spellcheck: "false" })),
      labelled("note", "noteHint", make("input", { name: "note", autocomplete: "off" })),
      labelled("holdFor", null, make("select", { name: "ttl" },
        ...lifetimes.map(([label, ms]) => make("option", { value: String(ms), selected: label === "aQuarter" }, say(label))))),
    ],
    confirm: make("button.primary", {}, say("claimNow")),
    check: (form) => (inputOf(form, "lock").value === name ? "" : checkName(inputOf(form, "lock"))),
    describe: (field) => say("claimWhat", { name: isolated(meant(field("lock"))) }),
    async act(field) {
      const asked = Number(field("ttl"));
      /** @type {Hold} */
      const hold = await send("claim", { name: meant(field("lock")), note: field("note").trim(), ttl_ms: asked }, session.signal);
      return say((hold.ttl_ms ?? 0) > asked + 1000 ? "claimedLonger" : "claimed", { name: isolated(hold.name), span: span(hold.ttl_ms) });
    },
  });
}

/** @type {(session: Session, hold: Hold) => void} */
function release(session, hold) {
  const { name, fence } = hold;
  const named = { name: isolated(name) };
  /** @type {(id: string, text: Phrase, act: () => Promise<string>) => HTMLDialogElement} */
  const confirm = (id, text, act) => ask(session, {
    id,
    title: say("releaseTitle", named),
    body: [make("p", {}, say(text))],
    confirm: make(text === "elsewhereText" ? "button.danger" : "button.primary", {}, say("releaseNow")),
    describe: () => say("releaseWhat", named),
    act,
  });
  // Only the tab that has a claim can release it, so this brings it here first.
  const takeAndRelease = async () => {
    /** @type {Hold} */
    const taken = await send("take-over", { name, fence, reason: say("releaseReason") }, session.signal);
    await send("release", { name, fence: taken.fence }, session.signal);
    return say("releasedWhat", named);
  };
  const dialog = confirm("release-dialog", "releaseText", async () => {
    if (!fence) await requireStillHeld(session, hold);
    try {
      await send("release", { name, fence }, session.signal);
      return say("releasedWhat", named);
    } catch (error) {
      if (!(error instanceof Problem && fence && error.holders[0]?.fence === fence)) throw error;
      // If the user has closed this dialog, the next must not spring up under their hands.
      if (!dialog.open) throw new Problem({ code: "elsewhere", detail: "" });
      dialog.close();
      confirm("elsewhere-dialog", "elsewhereText", takeAndRelease);
      return "";
    }
  });
}

/**
 * Stands in for the fence that another program's lock lacks.
 * @type {(session: Session, hold: Hold) => Promise<void>}
 */
async function requireStillHeld(session, hold) {
  /** @type {{locks: Lock[]}} */
  const { locks: [{ holders }] } = await get("locks", { name: hold.name }, session.signal);
  if (!holders.some((other) => identify(other) === identify(hold))) throw new Problem({ code: "lost", detail: "", holders });
}

/** @type {(session: Session, lock: Lock, given: Hold | undefined) => void} */
function breakHold(session, lock, given) {
  const name = isolated(lock.name);
  /** @type {(field: (name: string) => string) => Hold} */
  const chosen = (field) => given ?? lock.holders[Number(field("hold"))];
  const effect = !given ? say("breakOne") : given.fence ? say("breakEffect", { who: whoAndWhere(given) }) : say("breakForeign");
  ask(session, {
    id: "break-dialog",
    title: say("breakTitle", { name }),
    body: [
      make("p.effect", {}, effect, lock.waiters[0] && ` ${say("nextInQueue", { who: isolated(who(lock.waiters[0])) })}`),
      !given && holderChoice(lock),
      reasonField("reasonHint"),
    ],
    confirm: make("button.danger", {}, say("breakNow")),
    check: checkReason,
    describe: (field) => say("breakWhose", { name, who: whoAndWhere(chosen(field)) }),
    async act(field) {
      const hold = chosen(field);
      if (!hold.fence) await requireStillHeld(session, hold);
      await send("break", { name: lock.name, reason: field("reason").trim(), ...(hold.fence ? { fence: hold.fence } : { force: true }) }, session.signal);
      return say("broke", { name, who: whoAndWhere(hold) });
    },
  });
}

/** None is chosen at first. @type {(lock: Lock) => HTMLElement} */
const holderChoice = ({ name, holders, held }) =>
  make("fieldset", {},
    make("legend", {}, say("whichHolder")),
    ...holders.map((hold, i) => make("label", {},
      make("input", { type: "radio", name: "hold", value: String(i), required: true }),
      make("span", {}, whoAndWhere(hold), make("small", {}, dotted(span(age(hold, hold)), hold.note && isolated(hold.note)))))),
    held > holders.length && make("a", { href: linkTo({ lock: name }) }, say("allHolders", { n: count(held) })));

/** @type {(session: Session, lock: Lock, waiter: Party) => HTMLElement} */
export function cancelButton(session, lock, waiter) {
  const label = say("cancelWhose", { name: lock.name, who: who(waiter) });
  return make("button", { "data-action": "cancel", "aria-label": label, onclick: () => cancelWait(session, lock, waiter) }, say("cancelOpen"));
}

/** The service cancels by owner, so the dialog says how many places that is. @type {(session: Session, lock: Lock, waiter: Party) => void} */
function cancelWait(session, lock, waiter) {
  const named = { name: isolated(lock.name), who: isolated(who(waiter)) };
  const places = lock.waiters.filter((other) => other.owner === waiter.owner).length;
  ask(session, {
    id: "cancel-dialog",
    title: say("cancelTitle", named),
    body: [make("p.effect", {}, say(places > 1 ? "cancelSeveral" : "cancelEffect", { ...named, n: count(places) })), reasonField("cancelHint")],
    confirm: make("button.danger", {}, say("cancelNow")),
    check: checkReason,
    describe: () => say("cancelWhose", named),
    async act(field) {
      /** @type {{cancelled: number}} */
      const { cancelled } = await send("cancel", { name: lock.name, owner: waiter.owner, reason: field("reason").trim() }, session.signal);
      if (!cancelled) throw new Problem({ code: "notWaiting", detail: "" });
      return say("cancelled", named);
    },
  });
}
