// Who the page's user is. That can change with no page load, so it is asked again
// before anything is taken in the user's name.

/** @import { Me } from "../dibs.js" */
import { now, TIMEOUT } from "./basics.js";
import { Client } from "./client.js";
import { DibsError } from "./error.js";
import { expiryOf, subjectOf } from "./token.js";

/**
 * One user. The client never gets another's token, so it can still release after a sign-out.
 * @typedef {object} User
 * @property {string | undefined} id Unknown while signed out, and until a cookie's user has been asked for.
 * @property {Client} client
 * @property {Me} [me]
 */

const loadedAt = now();

export class Account {
  #service;
  #token;
  #tokenURL;
  /** Whether the token came with the page a moment ago, and needs no second look. */
  #fresh;
  /** @type {Promise<void> | undefined} */
  #verifying;

  /** @param {string} service @param {string} token @param {string} tokenURL */
  constructor(service, token, tokenURL) {
    this.#service = service;
    this.#token = token;
    this.#tokenURL = tokenURL;
    this.#fresh = Boolean(token) && now() < loadedAt + 1_000;
    /** @type {User} */
    this.user = this.#userOf(subjectOf(token));
  }

  /** Brings `user` up to date, or rejects with a DibsError. */
  verify() {
    return (this.#verifying ??= this.#verify().finally(() => (this.#verifying = undefined)));
  }

  async #verify() {
    if (this.#tokenURL && !this.#fresh) await this.#fetchToken();
    this.#fresh = false;
    if (subjectOf(this.#token)) return;
    try {
      const me = await new Client({ service: this.#service, token: this.#token }).me();
      this.user = { ...this.#userOf(me.owner), me };
    } catch (error) {
      if (error instanceof DibsError && error.code === "unauthorized") this.user = this.#userOf(undefined);
      throw error;
    }
  }

  async #fetchToken() {
    const response = await fetch(this.#tokenURL, { cache: "no-store", signal: AbortSignal.timeout(TIMEOUT) }).catch(() => null);
    const text = (await response?.text().catch(() => ""))?.trim() ?? "";
    const given = response?.ok && /^[\w.~+/=-]+$/.test(text);
    const signedOut = response && (response.redirected || response.status === 401 || response.status === 403);
    if (given || signedOut) {
      this.#token = given ? text : "";
      const id = given ? (subjectOf(text) ?? this.user.id) : undefined;
      this.user = { ...this.#userOf(id), me: id === this.user.id ? this.user.me : undefined };
    }
    if (given) return;
    const code = this.#token && expiryOf(this.#token) > Date.now() ? "unavailable" : "unauthorized";
    throw new DibsError({ code, detail: `${this.#tokenURL} gave no token` });
  }

  /** @param {string | undefined} id @returns {User} */
  #userOf(id) {
    const refresh = async () => {
      await this.#fetchToken();
      if (id !== undefined && id !== this.user.id) throw new Error("someone else has signed in");
      return this.#token;
    };
    return { id, client: new Client({ service: this.#service, token: this.#token, refresh: this.#tokenURL ? refresh : undefined }) };
  }
}

/** @type {Map<string, Account>} */
const accounts = new Map();

/** Gives the account that an element's attributes, or the page's meta tags, describe now. @param {Element} element */
export function accountOf(element) {
  const [service, token, tokenURL] = ["service", "token", "token-url"].map(
    (key) => element.getAttribute(key) ?? document.querySelector(`meta[name="dibs-${key}"]`)?.getAttribute("content") ?? "",
  );
  const key = JSON.stringify([service, token, tokenURL]);
  const account = accounts.get(key) ?? new Account(service, token, tokenURL);
  accounts.set(key, account);
  return account;
}
