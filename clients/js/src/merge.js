// The rules for merging one field.

/** Whether `saved` is what a server may have made of `sent`, by tidying its spaces, case or number. @param {string} saved @param {string} sent */
export function isStoredAs(saved, sent) {
  const [a, b] = [saved, sent].map((text) => text.replace(/\s+/g, "").toLowerCase());
  return a === b || (/^-?\d{1,12}(\.\d+)?$/.test(a) && b !== "" && Number(a) === Number(b));
}

/** Whether a version is known to come before another. @param {string | undefined} version @param {string | undefined} other */
export const isOlder = (version = "", other = "") => /^\d+$/.test(version) && /^\d+$/.test(other) && BigInt(version) < BigInt(other);

/** Whether exactly one save is known to lie between two versions. @param {string} version @param {string | undefined} other */
export const isNext = (version, other = "") => isOlder(other, version) && BigInt(version) - BigInt(other) === 1n;

/**
 * Decides whose value a field gets.
 * "aside" is the saved one, with the user's kept on offer: a save was answered as a success is, yet the
 * record differs. It may have been rewritten or changed again, or the redirect was to a sign-in page.
 *
 * @param {object} field
 * @param {string | undefined} field.base What the user started from, if that is known.
 * @param {string} field.own What the form has.
 * @param {string} field.saved What the record has.
 * @param {string | undefined} field.sent What the user last tried to save.
 * @param {object} save What is known of that try.
 * @param {boolean} save.redirected It was answered with a redirect.
 * @param {boolean} save.mayBeUndone It may have succeeded, and another save may have followed it.
 * @returns {"saved" | "own" | "aside" | "clash"}
 */
export function decide({ base, own, saved, sent }, { redirected, mayBeUndone }) {
  if (own === saved) return "saved";
  if (sent !== undefined && sent !== base) {
    if (saved !== base && isStoredAs(saved, sent)) return own === sent ? "saved" : "own";
    if (redirected && own === sent) return "aside";
    if (mayBeUndone) return "clash";
  }
  return own === base ? "saved" : saved === base ? "own" : "clash";
}
