// Finding and filling elements. Data only ever becomes text.

/**
 * @template {Element} [T=HTMLElement]
 * @param {string} selector
 * @param {ParentNode} [within]
 * @returns {T}
 */
export function find(selector, within = document) {
  return /** @type {T} */ (within.querySelector(selector));
}

/**
 * Leaves equal text alone, so that a selection lasts and a screen reader does not repeat it.
 * @param {Element} element
 * @param {string} text
 */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/**
 * @param {string} tag
 * @param {...(Node | string)} children
 * @returns {HTMLElement}
 */
export function make(tag, ...children) {
  const element = document.createElement(tag);
  element.append(...children);
  return element;
}

let toastTimer = 0;

/** @param {string} text */
export function toast(text) {
  setText(find("#toast"), text);
  clearTimeout(toastTimer);
  toastTimer = window.setTimeout(() => setText(find("#toast"), ""), 5000);
}
