// Calls to the service, and the token that they carry.

/**
 * @typedef {object} Party
 * @property {string | null} owner
 * @property {string} [owner_name]
 * @property {string | null} note
 * @property {string | null} since
 * @property {"lease" | "claim" | "foreign"} kind
 * @property {string} [host]
 */
/** @typedef {Party & {name: string, fence: number | null, expires_at: string | null, ttl_ms: number | null, shared?: boolean, limit?: number}} Hold */
/** @typedef {{name: string, holders: Hold[], held: number, waiting: number, waiters: Party[]}} Lock */
/** @typedef {{locks: Lock[], offset: number, found: number, held: number, queued: number, mine: number, list_age_ms: number | null, partial: boolean}} Overview */
/** @typedef {{owner: string, name?: string, role: "user" | "service" | "admin", prefixes: string[] | null}} Me */

/** A refusal by the service, or with the code "offline" the lack of an answer. */
export class Problem extends Error {
  /** @param {{code: string, detail: string, holders?: Hold[]}} body */
  constructor(body) {
    super(body.detail);
    this.code = body.code;
    this.holders = body.holders ?? [];
  }
}

// One origin may have several services.
const tokenKey = `dibs token ${location.pathname}`;

/** @returns {boolean} */
export const hasToken = () => sessionStorage.getItem(tokenKey) !== null;

/** @param {string | null} token */
export function setToken(token) {
  if (token === null) sessionStorage.removeItem(tokenKey);
  // Escaped, since fetch throws on some characters in a header. A real token has none of them.
  else sessionStorage.setItem(tokenKey, encodeURIComponent(token.trim().replace(/^Bearer +|^.*#token=/i, "")));
}

/** Takes the token out of a sign-in link, and so out of the address bar. */
export function takeTokenFromLink() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token === null) return;
  setToken(token);
  history.replaceState(null, "", location.pathname + location.search);
}

/**
 * @template T
 * @param {string} route
 * @param {object} [body] makes it a POST
 * @returns {Promise<T>}
 */
export async function ask(route, body) {
  const headers = new Headers(body && { "Content-Type": "application/json" });
  if (hasToken()) headers.set("Authorization", `Bearer ${sessionStorage.getItem(tokenKey)}`);
  /** @type {Response | undefined} */
  let response;
  try {
    response = await fetch(`v1/${route}`, {
      method: body ? "POST" : "GET",
      headers,
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(15_000),
    });
    const answer = await response.json();
    if (response.ok) return answer;
    if (answer.code) throw new Problem(answer);
  } catch (error) {
    if (error instanceof Problem) throw error;
  }
  // What stands in front of the service may answer in a form of its own.
  throw new Problem({
    code: response?.status === 401 ? "unauthorized" : "offline",
    detail: response ? `The answer was not the service's (status ${response.status}).` : "The service gave no answer.",
  });
}
