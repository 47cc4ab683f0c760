// The language of the page: the user's choice, or else the browser's.

import { en } from "./en.js";
import { zh } from "./zh.js";

/** @typedef {keyof typeof en} Phrase */

const choiceKey = "dibs language";

/** @returns {"en" | "zh"} */
function preferred() {
  const known = [localStorage.getItem(choiceKey) ?? "", ...navigator.languages].find((tag) => /^(en|zh)\b/i.test(tag));
  return /^zh/i.test(known ?? "") ? "zh" : "en";
}

export let language = preferred();

/** @returns {string} the tag for dates, in the browser's region if it speaks the page's language */
export const locale = () => navigator.languages.find((tag) => tag.startsWith(language)) ?? language;

export function switchLanguage() {
  language = language === "en" ? "zh" : "en";
  localStorage.setItem(choiceKey, language);
}

/**
 * @param {Phrase} phrase
 * @param {Record<string, string>} [values] for its {placeholders}
 * @returns {string}
 */
export const say = (phrase, values = {}) => ({ en, zh })[language][phrase].replace(/\{(\w+)\}/g, (_, name) => values[name]);
