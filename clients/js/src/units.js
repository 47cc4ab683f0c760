// A form as the units that a draft keeps: each plain field, each widget, and all the rows as one.
//
// Nothing says which product `qty[]` or `lines[2][qty]` belongs to once lines have come or gone. So
// rows are never matched one by one: they go back together, into the rows that they began from.

/** @import { Hook } from "../dibs.js" */
/** @import { Field } from "./fields.js" */
import { fieldsOf } from "./fields.js";
import { labelOf, readable, wordsIn } from "./wording.js";

/** @typedef {Field | Rows | Hooked} Unit */

export const ROWS = "rows";

/** @param {string} key */
export const isRows = (key) => !key.includes("\n");

/** Whether the name that some fields share, or their choices' values, may be no more than a position. @param {[string, Field][]} entries */
function areRows(entries) {
  const [[, { name, type }]] = entries;
  if (/\d|\[\]./.test(name) || entries.some(([key]) => !key.endsWith("\n0"))) return true;
  const choices = entries.flatMap(([, field]) => (field.isTickable ? field.controls : []));
  if (!choices.length) return name.endsWith("[]") && type !== "select-multiple";
  if (!/^\d+$/.test(choices[0].value) || (choices.length === 1 && !name.endsWith("[]"))) return false;
  return new Set(choices.map(labelOf)).size < choices.length || (choices[0].type === "checkbox" && choices[0].value === "0");
}

/** Whether an element has each kind of field once at most. @param {Element} element */
function isOneRow(element) {
  const names = [...element.querySelectorAll("[name]:not([type=checkbox], [type=radio], [type=hidden])")].map((control) => control.getAttribute("name")?.replace(/\d+/g, ""));
  return new Set(names).size === names.length;
}

export class Rows {
  label = "";

  /** @param {HTMLFormElement} form @param {[string, Field][]} entries */
  constructor(form, entries) {
    this.form = form;
    this.entries = entries;
    this.fields = entries.map(([, field]) => field);
    this.controls = this.fields.flatMap((field) => field.controls);
  }

  get value() {
    return JSON.stringify(this.entries.map(([key, field]) => [key, field.value]));
  }

  /** The fields that the user knows of. Some frameworks remove a row by hiding it. */
  get #known() {
    const fields = this.fields.filter((field) => field.type !== "hidden");
    const drawn = fields.filter((field) => field.controls[0].parentElement?.checkVisibility());
    return drawn.length ? drawn : fields;
  }

  get parts() {
    return this.#known.map((field) => field.value).filter(Boolean);
  }

  /** Any text of the form may be what says which row is which. */
  get place() {
    return this.fields.length ? wordsIn(this.form) : "";
  }

  /** The letters next to the fields. A framework may move rows by moving these, and totals change in any case. */
  get outline() {
    const rows = new Set(this.controls.map((control) => control.closest("tr, li") ?? control.parentElement ?? this.form));
    rows.delete(this.form);
    return [...rows].map((row) => wordsIn(row).replace(/\P{L}/gu, "")).join();
  }

  /** One line for each row. */
  get shown() {
    const fieldOf = new Map(this.fields.map((field) => [/** @type {Element} */ (field.controls[0]), field]));
    /** @param {Field | undefined} field */
    const describe = (field) => (field && field.type !== "hidden" ? field.shown : "");
    /** @type {Map<Element, string>} */
    const lines = new Map();
    for (const field of this.#known) {
      const [control] = field.controls;
      const row = control.closest("tr, li") ?? control.closest("div, p, fieldset");
      if (!row || row.contains(this.form) || !(lines.has(row) || isOneRow(row))) lines.set(control, `${field.label}: ${describe(field)}`);
      else if (!lines.has(row)) lines.set(row, wordsIn(row, (one) => describe(fieldOf.get(one))));
    }
    return [...lines.values()].join("\n");
  }

  /** @param {string} value */
  accepts(value) {
    /** @type {[string, string][]} */
    const wanted = JSON.parse(value);
    const fits = (/** @type {[string, Field]} */ [key, field], /** @type {number} */ i) => key === wanted[i][0] && (field.value === wanted[i][1] || field.accepts(wanted[i][1]));
    return wanted.length === this.entries.length && this.entries.every(fits);
  }

  /** @param {string} value */
  async write(value) {
    for (const [i, [, text]] of JSON.parse(value).entries()) await this.fields[i].write(text);
  }
}

/** A widget, or rows, that the application reads and writes for the element. */
export class Hooked {
  /** @param {Hook} hook @param {Field | Rows} inner */
  constructor(hook, inner) {
    this.hook = hook;
    this.inner = inner;
    this.controls = inner.controls;
  }

  /** An editor may be ahead of its field. */
  get #text() {
    const value = this.hook.read();
    return typeof value === "string" && !Reflect.get(this.inner, "options") ? value : undefined;
  }

  get label() {
    return this.inner.label;
  }

  get value() {
    return JSON.stringify(this.hook.read() ?? null);
  }

  get parts() {
    return this.#text === undefined ? this.inner.parts : [this.#text];
  }

  get shown() {
    return this.#text === undefined ? this.inner.shown : readable(this.#text);
  }

  place = "";

  accepts() {
    return true;
  }

  /** @param {string} value */
  async write(value) {
    if (value !== this.value) await this.hook.write(JSON.parse(value));
  }
}

/**
 * Gives a form's units, by keys that are the same on each load of the page.
 * @param {HTMLFormElement} form
 * @param {string | null} version The name of the version's field.
 * @param {Set<string>} rowNames The names known to be those of rows, even if one row is left. It adds those that it finds.
 * @param {Map<Element, Hook>} [hooks]
 */
export function unitsOf(form, version, rowNames, hooks = new Map()) {
  const fields = fieldsOf(form, version);
  /** @type {Map<string, [string, Field][]>} */
  const byName = new Map();
  for (const [key, field] of fields) if (!rowNames.has(field.name)) byName.set(field.name, [...(byName.get(field.name) ?? []), [key, field]]);
  for (const [name, entries] of byName) if (areRows(entries)) rowNames.add(name);

  /** @type {Map<string, Unit>} */
  const units = new Map();
  /** Takes fields out of those that are left. @param {(field: Field) => boolean} belongs */
  const rowsOf = (belongs) => new Rows(form, [...fields].filter(([key, field]) => belongs(field) && fields.delete(key)));
  for (const [element, hook] of hooks) {
    // The key of a widget in a row is a position, which its hook cannot vouch for.
    if (!element.isConnected || rowNames.has(element.getAttribute("name") ?? "")) continue;
    const rows = rowsOf((field) => element.contains(field.controls[0]));
    const [key, field] = rows.entries[0] ?? [];
    if (field?.controls[0] === element) units.set(key, new Hooked(hook, field));
    else units.set(`${ROWS}#${element.id}`, new Hooked(hook, rows));
  }
  const rows = rowsOf((field) => rowNames.has(field.name));
  return /** @type {Map<string, Unit>} */ (new Map([...fields, ...units, [ROWS, rows]]));
}
