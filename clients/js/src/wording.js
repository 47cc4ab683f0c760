// How a form reads to its user.

import { attempt } from "./basics.js";

/** @param {string | null | undefined} text */
export const tidy = (text) => (text ?? "").replace(/\s+/g, " ").trim();

/** Gives the words of an editor's HTML, and any other text as it is. @param {string} text */
export function readable(text) {
  const body = /<\/\w+>|<br/i.test(text) && attempt(() => new DOMParser().parseFromString(text, "text/html").body);
  if (!body) return text;
  for (const block of body.querySelectorAll("p, div, br, li, tr, h1, h2, h3, h4, blockquote")) block.after("\n");
  return (body.textContent ?? "").replace(/\n+/g, "\n").trim();
}

/** Gives the text in a node, without its buttons and editors.
 * @param {Node} node @param {(control: Element) => string} [describe] Gives the text for a control. @returns {string} */
export function wordsIn(node, describe = () => "") {
  if (!(node instanceof Element)) return node instanceof Text ? tidy(node.data) : "";
  if (Element.prototype.matches.call(node, "button, script, style, [contenteditable], [role=application]")) return "";
  if (Element.prototype.matches.call(node, "input, select, textarea")) return describe(node);
  return [...node.childNodes].map((child) => wordsIn(child, describe)).filter(Boolean).join(" ");
}

/** Gives a control's label. A widget that stands in for the control may have taken it. @param {Element} control */
export function labelOf(control) {
  const id = CSS.escape(control.id);
  const own = (/** @type {Element} */ element) => Reflect.get(element, "labels")?.[0];
  const label = own(control) ?? control.closest("label") ?? (id && [...control.ownerDocument.querySelectorAll(`[input="${id}"], [id^="${id}-"]`)].map(own).find(Boolean));
  return (label && wordsIn(label)) || control.getAttribute("aria-label") || "";
}
