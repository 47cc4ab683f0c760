// Shows both values of each clash, and what was typed and has no place in the form.

/** @import { TextKey } from "../dibs.js" */
/** @import { Change } from "./draft-store.js" */
/** @import { Draft } from "./draft.js" */
import { make, makeButton } from "./dom.js";
import { isRows } from "./units.js";

/** Marks the part of a text that differs from another. @param {string} text @param {string} other */
function marked(text, other) {
  const [a, b] = [text, other].map((whole) => Array.from(new Intl.Segmenter(undefined, { granularity: "word" }).segment(whole), (word) => word.segment));
  const most = Math.min(a.length, b.length);
  let [head, tail] = [0, 0];
  while (head < most && a[head] === b[head]) head++;
  while (head + tail < most && a.at(-1 - tail) === b.at(-1 - tail)) tail++;
  if (head + tail === 0) return [text];
  return [a.slice(0, head).join(""), make("mark", {}, a.slice(head, a.length - tail).join("")), a.slice(a.length - tail).join("")];
}

/** Marks the lines that another text lacks. @param {string} text @param {string} other */
const markedLines = (text, other) => text.split("\n").flatMap((line) => [other.split("\n").includes(line) ? line : make("mark", {}, line), "\n"]);

export class Choices {
  element = make("div", { part: "choices", tabindex: "-1", hidden: "" });
  #shown = "";
  #choose;

  /** @param {(change: Change, own: boolean) => void} choose */
  constructor(choose) {
    this.#choose = choose;
  }

  /** @param {Pick<Draft, "aside"> & Partial<Draft> | undefined} draft @param {(key: TextKey) => string} say */
  render(draft, say) {
    const [clashes, aside] = [draft?.clashes ?? [], draft?.aside.filter((change) => !change.scripted || isRows(change.key)) ?? []];
    const units = aside.length ? draft?.units : undefined;
    // Only a field that is still in the same place can take a value back.
    const fits = aside.map(({ key, value, hooked, base }) => {
      const saved = draft?.record?.get(key);
      return !isRows(key) && value !== null && saved?.hooked === hooked && saved.place === base.place && units?.get(key)?.accepts(value);
    });

    // Drawing it again would drop the focus and the selection.
    const content = JSON.stringify([clashes, aside, fits, say("yours")]);
    if (content === this.#shown) return;
    this.#shown = content;

    /** @param {string} text */
    const words = (text) => (text === "☑" ? say("checked") : text === "☐" ? say("unchecked") : text || say("empty"));
    /** @param {TextKey} name @param {Change} change @param {boolean} own */
    const button = (name, change, own) => makeButton({ name }, () => this.#choose(change, own), say(name));
    /** @param {TextKey} title @param {(Node | string)[]} value @param {HTMLElement[]} buttons */
    const side = (title, value, ...buttons) =>
      make("div", { class: "side" }, make("small", {}, say(title)), make("div", { part: "value", dir: "auto" }, ...value), make("div", { class: "actions" }, ...buttons));
    /** @param {Change} change @param {HTMLElement[]} sides */
    const row = (change, ...sides) => make("fieldset", {}, make("legend", {}, change.label || say("rows")), ...sides);

    /** @param {Change} change */
    const clashRow = (change) => {
      const [own, saved] = [words(change.shown), words(draft?.record?.get(change.key)?.shown ?? "")];
      return row(change, side("yours", marked(own, saved), button("keepYours", change, true)), side("theirs", marked(saved, own), button("useTheirs", change, false)));
    };
    /** @param {Change} change @param {number} i */
    const asideRow = (change, i) => {
      const buttons = [...(fits[i] ? [button("putBack", change, true)] : []), button("discard", change, false)];
      const [own, before] = [change.value === null ? say("removed") : words(change.shown), words(change.base.shown)];
      if (!isRows(change.key)) return row(change, side("yours", [own], ...buttons));
      return row(change, side("before", markedLines(before, own)), side("yours", markedLines(own, before), ...buttons));
    };

    const hadFocus = this.element.matches(":focus-within");
    this.element.replaceChildren(
      ...(clashes.length ? [make("p", { role: "alert" }, say("clash")), ...clashes.map(clashRow)] : []),
      ...(aside.length ? [make("p", {}, say("leftover")), ...aside.map(asideRow)] : []),
    );
    this.element.hidden = !this.element.firstChild;
    // In a long text, the difference may be out of view.
    for (const box of this.element.querySelectorAll("[part=value]")) box.scrollTop = (box.querySelector("mark")?.offsetTop ?? 0) - 40;
    if (hadFocus) (this.element.hidden ? this.element.parentElement : this.element)?.focus({ preventScroll: true });
  }
}
