// Making elements, and bringing those on the page up to date. Data only ever becomes text.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | boolean | null | undefined | ((event: any) => unknown)>} Attributes */

/**
 * @param {string} shape a tag and its classes, as in "td.time.age"
 * @param {Attributes} [attributes] those that are false or null are left out
 * @param {...Child} children
 * @returns {HTMLElement}
 */
export function make(shape, attributes = {}, ...children) {
  const [tag, ...classes] = shape.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") Object.assign(element, { [name]: value });
    else if (name === "style") element.style.cssText = String(value); // the page's policy forbids the attribute
    else if (value || value === "") element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...present(children));
  return element;
}

/** @type {(children: Child[]) => Node[]} */
const present = (children) => children.flatMap((child) => (!child ? [] : typeof child === "string" ? new Text(child) : child));

/**
 * Names each node by its data-key, or else by its place. Nodes with the same data-key, such
 * as two waiters who came in the same millisecond, are numbered, so that no name is repeated.
 * @param {Node[]} nodes
 * @returns {Map<string, Node>} in their order
 */
function byKey(nodes) {
  const repeats = new Map();
  return new Map(nodes.map((node, i) => {
    const key = `${node.nodeName} ${node instanceof HTMLElement && node.dataset.key ? `=${node.dataset.key}` : i}`;
    repeats.set(key, (repeats.get(key) ?? 0) + 1);
    return [`${repeats.get(key)} ${key}`, node];
  }));
}

/**
 * Gives an element these children by changing those that it has, so that the focus, a
 * selection and a click in progress outlast a refresh. An element with a data-key is
 * never reused for another key.
 * @param {HTMLElement} parent
 * @param {...Child} children
 */
export function patch(parent, ...children) {
  const old = byKey([...parent.childNodes]);
  const next = [...byKey(present(children))].map(([key, node]) => {
    const kept = old.get(key);
    old.delete(key);
    return kept ? update(kept, node) : node;
  });
  for (const gone of old.values()) {
    if (gone.contains(document.activeElement)) focusNear(gone);
    parent.removeChild(gone);
  }
  const focused = document.activeElement;
  next.forEach((node, i) => parent.childNodes[i] === node || parent.insertBefore(node, parent.childNodes[i] ?? null));
  if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus({ preventScroll: true }); // it was moved
}

/** @type {(node: Node, model: Node) => Node} */
function update(node, model) {
  if (!(node instanceof HTMLElement && model instanceof HTMLElement)) {
    if (node.nodeValue !== model.nodeValue) node.nodeValue = model.nodeValue;
    return node;
  }
  for (const name of new Set([...node.getAttributeNames(), ...model.getAttributeNames()])) {
    const value = model.getAttribute(name);
    if (value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else if (name === "style") node.style.cssText = value;
    else node.setAttribute(name, value);
  }
  node.onclick = model.onclick;
  patch(node, ...model.childNodes);
  return node;
}

/**
 * Hands the focus to what surrounds a node that is about to go. It never goes to a
 * neighbour's button, where a second Enter would act on another lock.
 * @param {Node} node
 */
function focusNear(node) {
  /** @type {HTMLElement | null | undefined} */ (node.parentElement?.closest("[tabindex]"))?.focus({ preventScroll: true });
}
