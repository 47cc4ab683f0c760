// An application's record, as it answers "dibs-refresh".

/** @import { Draft } from "./draft.js" */
import { Field } from "./fields.js";
import { Rows } from "./units.js";

/** @param {Field} field @param {unknown} given */
function valueFor(field, given) {
  const parts = [given ?? []].flat().map(String);
  const { value } = field.controls[0];
  if (field.type === "checkbox") return given === true || parts.includes(value) || (value === "on" && given === 1) ? "on" : "";
  if (parts.length > 1 && field.type !== "select-multiple") return undefined;
  return typeof given === "object" && given && !Array.isArray(given) ? undefined : parts.sort().join("\n").replace(/\r\n?/g, "\n");
}

/**
 * Gives the record's value for each plain field, or null if the form has more than those, or the record may have.
 * Then only the application can draw it.
 * @param {Record<string, unknown>} record @param {Draft} draft
 */
export function plainValues(record, draft) {
  /** @type {[string, string][]} */
  const values = [];
  const units = [...draft.units];
  const fields = units.flatMap(([, unit]) => (unit instanceof Rows ? unit.fields : unit instanceof Field ? [unit] : []));
  const hasList = Object.entries(record).some(([name, given]) => Array.isArray(given) && given.length && !fields.some((field) => field.name === name));
  if (hasList) return null;
  for (const [key, unit] of units) {
    if (unit instanceof Rows) {
      // A name with a digit, such as address2, is plain if the record has one value under it.
      const entries = unit.entries.map(([own, field]) => [own, Object.hasOwn(record, field.name) && !Array.isArray(record[field.name]) ? valueFor(field, record[field.name]) : undefined]);
      if (entries.some(([own, value]) => value === undefined || !own?.endsWith("\n0")) || !unit.accepts(JSON.stringify(entries))) return null;
      values.push([key, JSON.stringify(entries)]);
      continue;
    }
    if (!(unit instanceof Field)) return null;
    const isGiven = Object.hasOwn(record, unit.name);
    const standsInForABox = unit.type === "hidden" && fields.some((field) => field.name === unit.name && field.isTickable);
    if (standsInForABox || unit.name.startsWith("#") || (!isGiven && unit.type === "hidden")) continue;
    const value = isGiven ? valueFor(unit, record[unit.name]) : undefined;
    if (value === undefined || (value !== unit.value && !unit.accepts(value))) return null;
    values.push([key, value]);
  }
  return values;
}
