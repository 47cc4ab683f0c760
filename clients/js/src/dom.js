// Helpers for the document. A form's fields hide its properties of the same name, such
// as "action" and "elements", so whatever may be a form is used through the prototypes.

/** @param {Element | null} element @param {string} name */
export const attributeOf = (element, name) => element && Element.prototype.getAttribute.call(element, name);

/** @param {Element} element @param {string} name @param {string | null} value Null removes it. */
export function setAttribute(element, name, value) {
  if (attributeOf(element, name) === value) return;
  if (value === null) Element.prototype.removeAttribute.call(element, name);
  else Element.prototype.setAttribute.call(element, name, value);
}

/** @param {HTMLFormElement | null} form @returns {HTMLInputElement[]} Or controls that are much like them. */
export const controlsOf = (form) => (form ? [.../** @type {Iterable<HTMLInputElement>} */ (Reflect.get(HTMLFormElement.prototype, "elements", form))] : []);

/** The form that a <dibs-claim> names with `for`, or else the one around it. @param {Element} claim @returns {HTMLFormElement | null} */
export function formOf(claim) {
  const id = claim.getAttribute("for");
  return id ? /** @type {Document} */ (claim.getRootNode()).querySelector(`form#${CSS.escape(id)}`) : claim.closest("form");
}

/** @param {Element} element @param {string} type @param {unknown} detail */
export const announce = (element, type, detail) => element.dispatchEvent(new CustomEvent(type, { bubbles: true, composed: true, cancelable: true, detail }));

/** How the browser came to this document. WebKit may have no entry yet. @returns {Partial<PerformanceNavigationTiming>} */
export function arrival() {
  const { type, redirectCount } = performance.navigation;
  return performance.getEntriesByType("navigation")[0] ?? { type: ["navigate", "reload", "back_forward"][type], redirectCount, name: location.href };
}

let moduleIsNew = true;
if (globalThis.document) setTimeout(() => (moduleIsNew = false));

/** Whether a form that is found now came with the document, so that `arrival` says how. A module may run after the load event. */
export const isLoading = () => moduleIsNew || document.readyState !== "complete";

/** The elements' base class, also where there is no document. @type {typeof HTMLElement} */
export const Base = globalThis.HTMLElement ?? class {};

/** Makes an element. Strings become text, never HTML.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Record<string, string>} attributes @param {(Node | string)[]} children */
export function make(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/** Makes a button that ignores the second click of a double click, by which time another button may have taken its place.
 * @param {Record<string, string>} attributes @param {() => void} action @param {string[]} text */
export function makeButton(attributes, action, ...text) {
  const button = make("button", { type: "button", part: "button", ...attributes }, ...text);
  button.addEventListener("click", (event) => event.detail < 2 && action());
  return button;
}

/** Leaves an unchanged text alone, or a screen reader would say it again. @param {HTMLElement} element @param {string} text */
export function show(element, text) {
  if (element.textContent !== text) element.textContent = text;
  element.hidden = !text;
}
