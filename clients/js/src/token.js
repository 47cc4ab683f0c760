// Reads a JWT without checking it, which is the service's job.

import { attempt } from "./basics.js";

/** @param {string} token */
function payloadOf(token) {
  const bytes = atob(token.split(".")[1].replaceAll("-", "+").replaceAll("_", "/"));
  return new TextDecoder().decode(Uint8Array.from(bytes, (byte) => byte.charCodeAt(0)));
}

/** @param {string} token */
export const expiryOf = (token) => attempt(() => JSON.parse(payloadOf(token)).exp * 1000) ?? Infinity;

/** @param {string} token @returns {string | undefined} */
export function subjectOf(token) {
  // A long numeric id would be rounded, and two users would become one.
  return attempt(() => JSON.parse(payloadOf(token).replace(/("sub"\s*:\s*)(-?\d+)/, '$1"$2"')).sub);
}
