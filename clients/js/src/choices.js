// Shows both values of each clash, and what was typed and has no place in the form.

/** @import { TextKey } from "../dibs.js" */
/** @import { Draft } from "./draft.js" */
import { make, makeButton } from "./dom.js";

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

export class Choices {
  element = make("div", { part: "choices", tabindex: "-1", hidden: "" });
  #shown = "";
  #choose;

  /** @param {(key: string, own: boolean) => void} choose */
  constructor(choose) {
    this.#choose = choose;
  }

  /** @param {Pick<Draft, "aside" | "clashes" | "fields"> | undefined} draft @param {(key: TextKey) => string} say */
  render(draft, say) {
    const fields = draft?.clashes.size || draft?.aside.size ? draft.fields : new Map();
    /** @param {string} key @param {string} value @returns {string} */
    const describe = (key, value) => {
      const text = fields.get(key)?.describe(value) ?? value;
      return typeof text === "boolean" ? say(text ? "checked" : "unchecked") : text || say("empty");
    };
    const clashes = [...(draft?.clashes ?? [])].map(([key, saved]) => {
      const field = fields.get(key);
      return { key, label: field?.label ?? "", own: describe(key, field?.value ?? ""), saved: describe(key, saved) };
    });
    const aside = [...(draft?.aside.values() ?? [])]
      .filter(({ key }) => !draft?.clashes.has(key))
      .map(({ key, label, value }) => ({ key, label, own: describe(key, value), fits: fields.get(key)?.fits(value) }));

    // Drawing it again would drop the focus and the selection.
    const content = JSON.stringify([clashes, aside, say("yours")]);
    if (content === this.#shown) return;
    this.#shown = content;

    /** @param {TextKey} name @param {string} key @param {boolean} own */
    const button = (name, key, own) => makeButton({ name }, () => this.#choose(key, own), say(name));
    /** @param {TextKey} title @param {(Node | string)[]} value @param {HTMLElement[]} buttons */
    const side = (title, value, ...buttons) =>
      make("div", { class: "side" }, make("small", {}, say(title)), make("div", { part: "value", dir: "auto" }, ...value), make("div", { class: "actions" }, ...buttons));
    /** @param {string} label @param {HTMLElement[]} sides */
    const row = (label, ...sides) => make("fieldset", {}, make("legend", {}, label), ...sides);

    const hadFocus = this.element.matches(":focus-within");
    this.element.replaceChildren(
      ...(clashes.length ? [make("p", { role: "alert" }, say("clash"))] : []),
      ...clashes.map(({ key, label, own, saved }) =>
        row(label, side("yours", marked(own, saved), button("keepYours", key, true)), side("theirs", marked(saved, own), button("useTheirs", key, false))),
      ),
      ...(aside.length ? [make("p", {}, say("leftover"))] : []),
      ...aside.map(({ key, label, own, fits }) => row(label, side("yours", [own], ...(fits ? [button("putBack", key, true)] : []), button("discard", key, false)))),
    );
    this.element.hidden = !this.element.firstChild;
    if (hadFocus) (this.element.hidden ? this.element.parentElement : this.element)?.focus({ preventScroll: true });
  }
}
