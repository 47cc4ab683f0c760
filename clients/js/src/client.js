// The HTTP API.

/** @import { Hold, JobOptions, Lock, LockOptions, Me, Verb, Work } from "../dibs.js" */
import { answered } from "./asking.js";
import { attempt, TIMEOUT } from "./basics.js";
import { DibsError } from "./error.js";
import { runOnce, runUnderLease } from "./lease.js";
import { canUseSockets, fetchOverSocket } from "./socket.js";
import { expiryOf } from "./token.js";

const LONGEST_QUERY = 4_000;
const VERDICTS = ["busy", "lost", "invalid", "forbidden", "done", "waiting"]; // every other code is an outage
/** By route, a field that the service's answer has, and a proxy's would not. Most have a name. @type {Record<string, string>} */
const EXPECTED_FIELD = { release: "", break: "holds", "claim-all": "holds", "release-owner": "holds", cancel: "cancelled" };

/** Calls the service. */
export class Client {
  #service;
  #token;
  #refresh;
  /** @type {Promise<void> | undefined} */
  #refreshing;

  /**
   * @param {object} [options]
   * @param {string} [options.service] The service's URL, or in Node unix:PATH; by default, where this module came from.
   * @param {string} [options.token] Not needed where the service reads the application's cookie.
   * @param {() => Promise<string>} [options.refresh] Gives a new token.
   */
  constructor({ service, token, refresh } = {}) {
    this.#service = service ? service.replace(/\/*$/, "/") : import.meta.url.replace(/[^/?#]*([?#].*)?$/, "");
    this.#token = token;
    this.#refresh = refresh;
  }

  /** Says who the service takes the caller for. @returns {Promise<Me>} */
  me() {
    return this.#send("me", {}, "role", TIMEOUT);
  }

  /**
   * Posts to /v1/`verb`. It rejects with a DibsError, or with the signal's reason.
   * @template [T=Hold]
   * @param {Verb} verb
   * @param {{wait_ms?: number, poll_ms?: number, [field: string]: unknown}} body
   * @param {AbortSignal} [signal]
   * @returns {Promise<T>}
   */
  post(verb, body, signal) {
    // These have to outlive their page.
    const init = { method: "POST", body: JSON.stringify(body), keepalive: verb === "release" || verb === "take-over" };
    return this.#send(verb, init, EXPECTED_FIELD[verb] ?? "name", TIMEOUT + Math.min(body.wait_ms ?? 0, body.poll_ms ?? Infinity), signal);
  }

  /**
   * Runs work under a lease.
   * @template T
   * @param {string | string[]} name @param {Work<T>} work @param {LockOptions} [options]
   */
  withLock(name, work, options = {}) {
    return runUnderLease(this, name, work, options);
  }

  /**
   * Runs work under a lease, unless it has succeeded for this key or period.
   * @param {string} name @param {Work<unknown>} work @param {JobOptions} options
   */
  once(name, work, options) {
    return runOnce(this, name, work, options);
  }

  /**
   * Reads any number of locks.
   * @param {string | Iterable<string>} names
   * @param {AbortSignal} [signal]
   * @returns {Promise<Lock[]>}
   */
  async get(names, signal) {
    const queries = [];
    for (const name of typeof names === "string" ? [names] : names) {
      const part = new URLSearchParams({ name }).toString();
      if (queries.length && queries[0].length + part.length < LONGEST_QUERY) queries[0] += `&${part}`;
      else queries.unshift(part);
    }
    const locks = [];
    for (const query of queries.reverse()) locks.push(...(await this.#send(`locks?${query}`, {}, "locks", TIMEOUT, signal)).locks);
    return locks;
  }

  /**
   * @param {string} path @param {RequestInit} init
   * @param {string} expect A field that the service's answer has, and a proxy's would not.
   * @param {number} limit @param {AbortSignal} [signal]
   */
  async #send(path, init, expect, limit, signal) {
    const transport = this.#transport();
    const send = () =>
      transport(path, {
        ...init,
        cache: "no-store",
        credentials: this.#token ? "same-origin" : "include",
        signal: AbortSignal.any([AbortSignal.timeout(limit), ...(signal ? [signal] : [])]),
        headers: {
          ...(init.body ? { "Content-Type": "application/json" } : {}),
          ...(this.#token ? { Authorization: `Bearer ${this.#token}` } : {}),
        },
      });
    let response, text;
    try {
      // The token is replaced early, because a closing page has no time to do it.
      if (!this.#token) await this.#newToken();
      else if (expiryOf(this.#token) < Date.now() + 60_000) this.#newToken();
      const used = this.#token;
      response = await send();
      if (response.status === 401 && this.#token === used) await this.#newToken();
      if (response.status === 401 && this.#token !== used) response = await send();
      text = await response.text();
    } catch (error) {
      signal?.throwIfAborted();
      throw new DibsError({ code: "unavailable", detail: `no answer from ${this.#service}: ${error}` });
    }
    signal?.throwIfAborted();
    const answer = attempt(() => JSON.parse(text));
    if (response.ok && answer && (!expect || answer[expect] !== undefined)) {
      answered.add(this);
      return answer;
    }
    // A proxy's refusal says nothing about the lock, so only the service's own codes count.
    const { status } = response;
    const own = !response.ok && typeof answer?.code === "string" && typeof answer.detail === "string";
    const code = status === 401 ? "unauthorized" : own && VERDICTS.includes(answer.code) ? answer.code : "unavailable";
    if (code !== "unavailable") answered.add(this);
    throw new DibsError({ detail: `${this.#service} answered ${status}, and not as dibs does`, ...(own ? answer : {}), code });
  }

  /** @returns {(path: string, init: RequestInit) => Promise<Response>} */
  #transport() {
    const socket = /^unix:(?:\/\/)?(.+)\/$/.exec(this.#service)?.[1];
    if (socket && canUseSockets()) return (path, init) => fetchOverSocket(socket, `/v1/${path}`, init);
    if (attempt(() => new Request(this.#service).url.startsWith("http"))) return (path, init) => fetch(`${this.#service}v1/${path}`, init);
    throw DibsError.invalid("service", "it must be an http:// or https:// URL, or in Node 20.16 and later unix:PATH");
  }

  // A refresh that fails leaves the old token, for the service to judge.
  #newToken() {
    this.#refreshing ??= this.#refresh?.()
      .then((token) => void (this.#token = token))
      .catch((error) => console.warn("dibs: no new token:", error))
      .finally(() => (this.#refreshing = undefined));
    return this.#refreshing;
  }
}
