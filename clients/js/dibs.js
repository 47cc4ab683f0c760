// Record locks in the browser: <dibs-claim> for an edit page, <dibs-holder> for a
// list, and a Client for the HTTP API. This is one file so that it needs no build.

/**
 * One holder of a lock. What is not known is null.
 * @typedef {object} Hold
 * @property {string} name
 * @property {string | null} owner
 * @property {string} [owner_name]
 * @property {string | null} note
 * @property {number | null} fence
 * @property {string | null} since
 * @property {string | null} expires_at
 * @property {number | null} ttl_ms The time left.
 * @property {"lease" | "claim" | "foreign"} kind
 * @property {Waiter[]} [waiters] In the answer to a renewal or a check.
 */
/** @typedef {{owner: string, owner_name?: string, note: string, since: string}} Waiter */
/** @typedef {{name: string, holders: Hold[], held: number, waiters: Waiter[], waiting: number}} Lock */
/**
 * @typedef {object} Problem
 * @property {string} code "busy", "lost", "invalid", "unavailable", "unauthorized" or "forbidden".
 * @property {string} detail
 * @property {string} [field] What was invalid.
 * @property {Hold[]} [holders]
 * @property {boolean} [elsewhere] The holder is the same owner, in another tab.
 * @property {string} [taken_by]
 * @property {string} [taken_by_name]
 * @property {string} [reason]
 */
/**
 * @typedef {"claiming" | "held" | "unconfirmed" | "busy" | "elsewhere" | "waiting"
 *   | "free" | "lost" | "expired" | "idle" | "released" | "error"} State
 */

// Times are in milliseconds.
const TICK = 500;
const RETRY = 2_000;
const POLL = 3_000;
const TIMEOUT = 10_000;
const SAVE_TIME = 30_000; // how long a submitted form may take to be handled
const LONGEST_WAIT = 300_000; // browsers give up on a silent request after that
const HIDDEN_TTL = 180_000; // a hidden tab's timers may fire only once a minute
const MOST_QUEUED = 3; // HTTP/1.1 gives all tabs six connections, and renewals need some
const LONGEST_QUERY = 4_000;
const LONGEST_NAME = 512;
const VERDICTS = ["busy", "lost", "invalid", "forbidden"]; // the codes that asking again does not cure
const USES = ["input", "keydown", "click", "wheel"];

// ---- The HTTP API

/** A refusal by the service, or the failure to reach it. */
export class DibsError extends Error {
  /** @param {Problem} problem */
  constructor(problem) {
    super(problem.detail);
    this.name = "DibsError";
    this.code = problem.code;
    this.problem = problem;
  }
}

/** Calls the service. */
export class Client {
  #service;
  #token;
  #refresh;
  /** @type {Promise<void> | undefined} */
  #refreshing;

  /**
   * @param {object} [options]
   * @param {string} [options.service] The service's URL; by default, where this module came from.
   * @param {string} [options.token] Not needed where the service reads the application's cookie.
   * @param {() => Promise<string>} [options.refresh] Gives a new token.
   */
  constructor({ service, token, refresh } = {}) {
    this.#service = service ? service.replace(/\/*$/, "/") : import.meta.url.replace(/[^/?#]*([?#].*)?$/, "");
    this.#token = token;
    this.#refresh = refresh;
  }

  /** Says who the service takes the caller for. @returns {Promise<{owner: string, role: "user" | "service" | "admin", prefixes?: string[] | null}>} */
  me() {
    return this.#send("me", {}, "role", TIMEOUT);
  }

  /**
   * Posts to /v1/`verb`. It rejects with a DibsError, or with the signal's reason.
   * @template [T=Hold]
   * @param {"claim" | "claim-all" | "claim-any" | "renew" | "check" | "release" | "take-over" | "break"} verb
   * @param {{wait_ms?: number, [field: string]: unknown}} body
   * @param {AbortSignal} [signal]
   * @returns {Promise<T>}
   */
  post(verb, body, signal) {
    // A release has to outlive its page.
    const init = { method: "POST", body: JSON.stringify(body), keepalive: verb === "release" };
    const expect = verb === "release" || verb === "break" ? "" : verb === "claim-all" ? "holds" : "name";
    return this.#send(verb, init, expect, TIMEOUT + (body.wait_ms ?? 0), signal);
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
    if (!attempt(() => new Request(this.#service).url.startsWith("http"))) {
      throw new DibsError({ code: "invalid", detail: "invalid service: it must be an http:// or https:// URL" });
    }
    const send = () =>
      fetch(`${this.#service}v1/${path}`, {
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
    if (response.ok && answer && (!expect || answer[expect] !== undefined)) return answer;
    // A proxy's refusal says nothing about the lock, so only the service's own codes count.
    const { status } = response;
    const own = !response.ok && typeof answer?.code === "string" && typeof answer.detail === "string";
    const code = status === 401 ? "unauthorized" : own && VERDICTS.includes(answer.code) ? answer.code : "unavailable";
    throw new DibsError({ detail: `${this.#service} answered ${status}, and not as dibs does`, ...(own ? answer : {}), code });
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

/** @param {string} token */
function expiryOf(token) {
  return attempt(() => JSON.parse(atob(token.split(".")[1].replaceAll("-", "+").replaceAll("_", "/"))).exp * 1000) ?? Infinity;
}

/** @type {Map<string, Client>} */
const clients = new Map();

/** Gives the client that an element's attributes, or the page's meta tags, describe. @param {Element} element */
function clientOf(element) {
  const [service, token, tokenURL] = ["service", "token", "token-url"].map(
    (key) => element.getAttribute(key) ?? document.querySelector(`meta[name="dibs-${key}"]`)?.getAttribute("content") ?? "",
  );
  const refresh = async () => {
    const response = await fetch(tokenURL, { cache: "no-store", signal: AbortSignal.timeout(TIMEOUT) });
    const text = (await response.text()).trim();
    if (!response.ok || !/^[\w.~+/=-]+$/.test(text)) throw new Error(`${tokenURL} answered ${response.status} with no token`);
    return text;
  };
  const key = JSON.stringify([service, token, tokenURL]);
  const client = clients.get(key) ?? new Client({ service, token, refresh: tokenURL ? refresh : undefined });
  clients.set(key, client);
  return client;
}

// ---- Texts and looks

const english = {
  claiming: "Checking who is editing this…",
  held: "You are editing this.",
  unconfirmed: "Editing is paused.",
  busy: "{who} is editing this.",
  elsewhere: "You have this open elsewhere.",
  waiting: "Waiting for {who} to finish…",
  free: "This is free to edit now.",
  lost: "{who} took this over.",
  broken: "{who} ended your editing.",
  moved: "You continued elsewhere.",
  expired: "Your turn ended while this page was out of touch.",
  idle: "Your turn ended because this page was not in use.",
  released: "You are not editing this.",
  error: "This cannot be opened for editing.",
  since: "Since {time}.",
  queue: "Waiting: {who}.",
  reason: "Reason: “{reason}”",
  kept: "What you typed is still here.",
  stale: "It may have changed since this page loaded.",
  warning: "Still there? Your turn ends in under a minute.",
  unavailable: "The lock service cannot be reached. Trying again…",
  unauthorized: "Your sign-in has expired. Sign in again in another tab, or reload.",
  someone: "Someone",
  why: "Reason for taking over",
  edit: "Edit",
  wait: "Wait",
  stopWaiting: "Stop waiting",
  takeOver: "Take over",
  continueHere: "Continue here",
  keepEditing: "Keep editing",
  reload: "Reload",
  retry: "Try again",
  cancel: "Cancel",
  holder: "{who} is editing",
  holderQueue: "{who} is editing, {count} waiting",
  unknown: "Status unknown",
};

/** @typedef {keyof typeof english} TextKey */

/**
 * The texts, by lower-case language tag. Change them or add a language: what one lacks is in English.
 * @type {Record<string, Partial<Record<TextKey, string>>>}
 */
export const texts = {
  en: { ...english },
  zh: /** @satisfies {typeof english} */ ({
    claiming: "正在确认是否有人编辑…",
    held: "你正在编辑。",
    unconfirmed: "编辑已暂停。",
    busy: "{who} 正在编辑。",
    elsewhere: "你已在别处打开此记录。",
    waiting: "正在等待 {who} 完成编辑…",
    free: "现在可以编辑了。",
    lost: "{who} 已接管此记录。",
    broken: "{who} 结束了你的编辑。",
    moved: "你已在别处继续编辑。",
    expired: "页面失去连接期间，你的编辑权已过期。",
    idle: "长时间未操作，你的编辑权已释放。",
    released: "你未在编辑此记录。",
    error: "无法编辑此记录。",
    since: "开始于 {time}。",
    queue: "正在等待：{who}。",
    reason: "原因：“{reason}”",
    kept: "你输入的内容仍然保留。",
    stale: "页面加载后，记录可能已被修改。",
    warning: "还在吗？你的编辑权将在一分钟内释放。",
    unavailable: "无法连接锁服务，正在重试…",
    unauthorized: "登录已过期。请在其他标签页重新登录，或刷新页面。",
    someone: "其他人",
    why: "接管原因",
    edit: "编辑",
    wait: "排队等待",
    stopWaiting: "停止等待",
    takeOver: "接管",
    continueHere: "在此继续",
    keepEditing: "继续编辑",
    reload: "刷新",
    retry: "重试",
    cancel: "取消",
    holder: "{who} 正在编辑",
    holderQueue: "{who} 正在编辑，{count} 人等待",
    unknown: "状态未知",
  }),
};

/** The texts and formats of an element's language. @param {Element} element */
function languageOf(element) {
  const given = element.closest("[lang]")?.getAttribute("lang") || document.documentElement.lang;
  const tag = attempt(() => Intl.getCanonicalLocales(given.replace("_", "-"))[0]) ?? "en";
  const words = { ...english, ...texts.en, ...texts[tag.split("-")[0]], ...texts[tag.toLowerCase()] };
  return {
    /** Values are isolated, so that a right-to-left name cannot reorder the sentence.
     * @param {TextKey} key @param {Record<string, string | number | undefined>} [values] */
    say: (key, values = {}) => words[key].replace(/\{(\w+)\}/g, (_, name) => `\u2068${values[name] ?? ""}\u2069`),
    /** @param {(Hold | Waiter)[]} people */
    names: (people) => new Intl.ListFormat(tag).format(people.map((p) => p.owner_name || p.owner || words.someone)) || words.someone,
    /** @param {string} time */
    clock(time) {
      const today = new Date(time).toDateString() === new Date().toDateString();
      return new Date(time).toLocaleString(tag, { timeStyle: "short", dateStyle: today ? undefined : "medium" });
    },
  };
}

// Colours are tints over the page's own, so they suit a light page and a dark one.
const STYLE = `
  :host([hidden]), [hidden] { display: none !important }
  [data-tone] { --tone: #8a8f98; background: color-mix(in srgb, var(--tone) 13%, transparent) }
  [data-tone=good] { --tone: var(--dibs-good, #1f9d61) }
  [data-tone=warn] { --tone: var(--dibs-warn, #d98a00) }
  [data-tone=bad] { --tone: var(--dibs-bad, #e5484d) }
  [data-tone=info] { --tone: var(--dibs-accent, #2f6fe4) }
  [part=title]::before, [part=badge]::before {
    content: ""; display: inline-block; width: .6em; height: .6em; margin-inline-end: .5em;
    border-radius: 50%; background: var(--tone); vertical-align: .06em }
  [part=badge] { display: inline-block; padding: .15em .75em; border-radius: 1em; font-size: .875em; overflow-wrap: anywhere }
  [part=box] {
    display: flex; flex-wrap: wrap; align-items: center; gap: .6em 1em; padding: .7em 1em; min-height: 2.7em; line-height: 1.4;
    border: 1px solid color-mix(in srgb, var(--tone) 45%, transparent); border-radius: var(--dibs-radius, .5em); outline: 0 }
  [role=status] { flex: 1 1 16em; padding-inline-start: 1.1em; overflow-wrap: anywhere }
  [part=title] { font-weight: 600; text-indent: -1.1em }
  [part=detail] { font-size: .9em; opacity: .85; white-space: pre-line }
  .actions, form { display: flex; flex-wrap: wrap; gap: .5em; align-items: end; margin: 0 }
  .actions { margin-inline-start: auto }
  .actions:not(:has(> :not([hidden]))) { display: none }
  form { flex-basis: 100% }
  label { flex: 1 1 14em; display: grid; gap: .2em; font-size: .9em }
  button, input {
    font: inherit; color: inherit; padding: .45em .9em; background: transparent;
    border: 1px solid color-mix(in srgb, currentColor 40%, transparent); border-radius: calc(var(--dibs-radius, .5em) * .75) }
  button { font-size: .9em; font-weight: 600; cursor: pointer }
  button:hover { border-color: currentColor }
  button.main { color: #fff; background: var(--dibs-accent, #2f6fe4); border-color: transparent }
  :is(button, input):focus-visible { outline: 2px solid var(--dibs-accent, #2f6fe4); outline-offset: 2px }`;

/** @type {Record<string, CSSStyleSheet>} */
const sheets = {};

/** Adds a constructed style sheet, which a Content-Security-Policy allows. @param {Document | ShadowRoot} root @param {string} css */
function addStyle(root, css) {
  if (!sheets[css]) (sheets[css] = new CSSStyleSheet()).replaceSync(css);
  if (!root.adoptedStyleSheets.includes(sheets[css])) root.adoptedStyleSheets.push(sheets[css]);
}

/** Makes an element. Strings become text, never HTML.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Record<string, string>} attributes @param {(Node | string)[]} children */
function make(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/** Leaves an unchanged text alone, or a screen reader would say it again. @param {HTMLElement} element @param {string} text */
function show(element, text) {
  if (element.textContent !== text) element.textContent = text;
  element.hidden = !text;
}

// ---- What the browser provides

/** For what may throw and can be done without, such as storage. @template T @param {() => T} action */
function attempt(action) {
  try {
    return action();
  } catch {
    return undefined;
  }
}

let [elapsed, wall, steady] = [0, Date.now(), performance.now()];

/** A clock that never goes back, as Date can, and runs during sleep, as performance may not. */
function now() {
  const [nextWall, nextSteady] = [Date.now(), performance.now()];
  [elapsed, wall, steady] = [elapsed + Math.max(nextWall - wall, nextSteady - steady), nextWall, nextSteady];
  return elapsed;
}

// crypto.randomUUID is missing on plain http.
const newTab = () => Array.from(crypto.getRandomValues(new Uint32Array(4)), (n) => n.toString(16).padStart(8, "0")).join("");

const navigationType = () => /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"))[0]?.type;

/** Notes that a tab waits, and says whether it is among the few that may keep a request open.
 * @param {string} tab @param {number} since */
function mayQueue(tab, since) {
  const earlier = attempt(() => {
    const own = `dibs:wait:${tab}`;
    localStorage.setItem(own, `${since} ${Date.now() + HIDDEN_TTL}`);
    return Object.entries(localStorage).filter(([key, value]) => {
      if (!key.startsWith("dibs:wait:")) return false;
      const [from, until] = value.split(" ").map(Number);
      if (until < Date.now()) localStorage.removeItem(key);
      return from < since || (from === since && key < own);
    }).length;
  });
  return (earlier ?? 0) < MOST_QUEUED;
}

/** Text fields become read-only, not disabled, so that what was typed can be copied.
 * @param {HTMLFormElement | null} form @param {boolean} locked */
function lockForm(form, locked) {
  for (const control of form?.elements ?? []) {
    const set = control.getAttribute("data-dibs-locked");
    if (set && !locked) {
      control.removeAttribute(set);
      control.removeAttribute("data-dibs-locked");
    } else if (!set && locked && !control.matches("fieldset, output, object, [type=hidden], [data-dibs-ignore]")) {
      const { type } = /** @type {HTMLInputElement} */ (control);
      const isText = control.matches("textarea, input") && !/^(button|checkbox|color|file|radio|range|reset|submit)$/.test(type);
      const attribute = isText ? "readonly" : "disabled";
      if (control.hasAttribute(attribute)) continue;
      control.setAttribute(attribute, "");
      control.setAttribute("data-dibs-locked", attribute);
    }
  }
}

/** Finds frames at any depth, also in a shadow tree that has the focus.
 * @param {Document | ShadowRoot | null | undefined} root @returns {HTMLIFrameElement[]} */
function framesIn(root) {
  if (!root) return [];
  const frames = [...root.querySelectorAll("iframe")];
  return [...frames, ...frames.flatMap((frame) => framesIn(frame.contentDocument)), ...framesIn(root.activeElement?.shadowRoot)];
}

/** @type {typeof HTMLElement} */
const Base = globalThis.HTMLElement ?? class {};

// ---- Watching other people's holds

/** The elements that watch the lock of their name. @type {Map<Element, (lock: Lock | DibsError) => void>} */
const watching = new Map();
/** @type {ReturnType<typeof setTimeout> | undefined} */
let nextPoll;
let polls = 0;

/** The names that a client's service has called invalid, which they stay. @type {WeakMap<Client, Map<string, DibsError>>} */
const invalidNames = new WeakMap();

/** Gives each name its lock, or why that is unknown. The service refuses a whole request for one bad name.
 * @param {Client} client @param {Set<string>} wanted */
async function readEach(client, wanted) {
  const invalid = invalidNames.get(client) ?? new Map();
  invalidNames.set(client, invalid);
  /** @type {Map<string, Lock | DibsError>} */
  const answers = new Map();
  /** @param {string[]} names */
  const read = async (names) => {
    try {
      for (const lock of await client.get(names)) answers.set(lock.name, lock);
    } catch (error) {
      if (!(error instanceof DibsError)) throw error;
      for (const name of names) answers.set(name, error);
      if (error.code === "forbidden") {
        const prefixes = await client.me().then((me) => me.prefixes, () => null);
        const allowed = names.filter((name) => prefixes?.some((prefix) => name.startsWith(prefix)));
        if (allowed.length < names.length) await read(allowed);
      } else if (error.code === "invalid" && names.length > 1) {
        await read(names.slice(0, names.length >> 1));
        await read(names.slice(names.length >> 1));
      } else if (error.code === "invalid") {
        invalid.set(names[0], error);
      }
    }
  };
  for (const name of wanted) {
    // These would not reach the service: a proxy refuses a long URL, and a URL mends a lone surrogate.
    if (name.length > LONGEST_NAME || /\p{Cs}/u.test(name)) {
      invalid.set(name, new DibsError({ code: "invalid", detail: `name must be UTF-8 of at most ${LONGEST_NAME} bytes` }));
    }
    if (invalid.has(name)) answers.set(name, invalid.get(name));
  }
  await read([...wanted].filter((name) => !answers.has(name)));
  return answers;
}

// They all share short requests: an event stream would cost every tab a connection.
async function poll() {
  if (document.hidden || !watching.size) return;
  const own = ++polls;
  /** @type {Map<Client, Set<string>>} */
  const wanted = new Map();
  for (const element of watching.keys()) {
    const client = clientOf(element);
    wanted.set(client, (wanted.get(client) ?? new Set()).add(element.getAttribute("name") ?? ""));
  }
  for (const [client, names] of wanted) {
    const answers = await readEach(client, names);
    if (own !== polls) return;
    for (const [element, update] of watching) {
      const answer = answers.get(element.getAttribute("name") ?? "");
      if (answer && clientOf(element) === client) update(answer);
    }
  }
  pollIn(POLL);
}

/** @param {number} delay */
function pollIn(delay) {
  clearTimeout(nextPoll);
  nextPoll = setTimeout(poll, delay);
}

// ---- <dibs-claim>

/** @type {Partial<Record<State, string>>} */
const TONES = { held: "good", free: "info", waiting: "info", busy: "warn", elsewhere: "warn", unconfirmed: "warn", idle: "warn", lost: "bad", expired: "bad", error: "bad" };

/** Holds a record while its page is open, and locks the form whenever it does not. It fires "dibs-change". */
export class ClaimElement extends Base {
  static observedAttributes = ["name"];

  /** @type {State} */
  #state = "released";
  #name = "";
  #tab = newTab();
  /** The tabs of this page's forerunners, whose claim it may take. @type {string[]} */
  #forerunners = [];
  /** @type {Hold | null} */
  #hold = null;
  /** @type {Hold[]} */
  #holders = [];
  /** What ended the claim, or refused it for good. @type {Problem | undefined} */
  #ending;
  /** Why the last request failed, if asking again may cure it. @type {TextKey | undefined} */
  #fault;
  /** The one request under way. @type {AbortController | undefined} */
  #request;
  /** Ends the listeners and the timer. @type {AbortController | undefined} */
  #life;
  /** The form that was last locked or unlocked. @type {HTMLFormElement | null} */
  #form = null;

  #role = "";
  #due = 0;
  #deadline = 0;
  #usedAt = 0;
  #submittedAt = -Infinity;
  #waitingSince = 0;
  #longestWait = LONGEST_WAIT;
  #queued = false;
  #renewedHidden = false;
  #stale = false;
  #typed = false;
  #keepOnLeaving = false;
  #askingWhy = false;

  #view = this.#build();

  get state() {
    return this.#state;
  }

  /** This page's hold, while the state is "held" or "unconfirmed". */
  get hold() {
    return this.#hold;
  }

  /** What the server needs beside the fence to check or release the claim. */
  get tab() {
    return this.#tab;
  }

  /** Whether others may have changed the record since the page loaded. Clear it once the form is up to date. */
  get stale() {
    return this.#stale;
  }

  set stale(stale) {
    this.#stale = stale;
    this.#render();
  }

  /** The form that `for` names, or else the one around the element. @returns {HTMLFormElement | null} */
  get form() {
    const id = this.getAttribute("for");
    return id ? /** @type {Document} */ (this.getRootNode()).querySelector(`form#${CSS.escape(id)}`) : this.closest("form");
  }

  /** Asks for the record, and does not wait if it is busy. */
  claim() {
    if (!this.#hold) this.#begin("claiming");
  }

  /** Joins the record's queue. */
  wait() {
    if (this.#hold || this.#state === "waiting") return;
    this.#waitingSince = Date.now();
    this.#begin("waiting");
  }

  /** Ends the hold that the element shows, and takes its place. @param {string} reason */
  takeOver(reason) {
    const fence = this.#holders[0]?.fence;
    if (this.#hold || !fence) return;
    this.#ask((signal) => this.#take("take-over", { fence, reason }, signal));
    // Should that fail or go unanswered, the claim that follows shows how things stand.
    this.#begin("claiming", false);
  }

  /** Gives up the record, or the wait for it. */
  release() {
    this.#giveUp("released");
  }

  /** Reloads the page without letting the record go. */
  reload() {
    this.#keepOnLeaving = true;
    location.reload();
  }

  connectedCallback() {
    this.#life = new AbortController();
    const options = { signal: this.#life.signal, capture: true };
    const root = /** @type {Document | ShadowRoot} */ (this.getRootNode());
    addStyle(root, ":where([data-dibs-locked]) { opacity: .65; cursor: not-allowed }");
    for (const type of USES) root.addEventListener(type, this.#onUse, { ...options, passive: true });
    for (const type of ["submit", "formdata"]) root.addEventListener(type, (e) => this.#onSubmit(e), options);
    document.addEventListener("visibilitychange", () => {
      if (document.hidden) return;
      if (this.#hold) this.#due = 0; // who comes back should learn of a take-over before typing
      this.#tick();
    }, options);

    let resume = false;
    addEventListener("pagehide", () => {
      resume = !["lost", "expired", "idle", "released", "error"].includes(this.#state);
      if (resume) this.#leave();
      lockForm(this.#form, false); // Firefox would restore "disabled" after a reload
    }, options);
    addEventListener("pageshow", (event) => event.persisted && resume && this.#open(true), options);

    const timer = setInterval(() => this.#tick(), TICK);
    this.#life.signal.addEventListener("abort", () => clearInterval(timer));
    this.#open(navigationType() === "back_forward");
  }

  disconnectedCallback() {
    this.#life?.abort();
    this.#life = undefined;
    this.#leave();
    lockForm(this.#form, false);
    this.#view.fence.remove();
    this.#view.tab.remove();
  }

  attributeChangedCallback() {
    if (!this.#life || this.getAttribute("name") === this.#name) return;
    this.#leave();
    this.#typed = false;
    this.#open(false);
  }

  // Arriving and leaving. Session storage outlives a reload, so there the next page
  // finds this one's tab. A duplicated tab gets a copy too, but of a page that has not left.

  /** @param {boolean} stale */
  #open(stale) {
    this.#name = this.getAttribute("name") ?? "";
    const note = attempt(() => JSON.parse(sessionStorage.getItem(`dibs:tabs:${this.#name}`) ?? ""));
    const replaced = note?.left || navigationType() === "reload" || /** @type {{wasDiscarded?: boolean}} */ (document).wasDiscarded;
    this.#forerunners = [this.getAttribute("from-tab"), ...((replaced && note?.tabs) || [])].filter((tab) => tab !== null);
    this.#stale = stale;
    this.#keepOnLeaving = false;
    this.#submittedAt = -Infinity;
    // A reload's release may have passed the record to a waiter: queue up to get it back.
    this.#waitingSince = note?.wanted && navigationType() === "reload" ? Date.now() : 0;
    this.#begin("claiming");
  }

  /** @param {boolean} left */
  #leaveNote(left) {
    const note = { tabs: [this.#tab, ...this.#forerunners].slice(0, 4), left, wanted: !!this.#hold || this.#state === "waiting" };
    attempt(() => sessionStorage.setItem(`dibs:tabs:${this.#name}`, JSON.stringify(note)));
  }

  #leave() {
    this.#leaveNote(true);
    // A release could overtake the save. The server releases after it, or the next page goes on.
    this.#giveUp("released", this.#keepOnLeaving || now() < this.#submittedAt + SAVE_TIME);
  }

  /** @param {State} state @param {boolean} [keep] */
  #giveUp(state, keep = false) {
    // A claim or wait that is cut short may have been granted, with a fence that we never saw.
    if (!keep && (this.#hold || this.#state === "claiming" || this.#state === "waiting")) {
      const body = { name: this.#name, tab: this.#tab, fence: this.#hold?.fence };
      clientOf(this).post("release", body).catch(() => {}); // what is not released lapses
    }
    this.#end(state);
  }

  /** Takes a new tab, so that no late request can touch a later claim. @param {State} state @param {Problem} [ending] */
  #end(state, ending) {
    this.#stopWaiting();
    this.#request?.abort();
    this.#forerunners = [this.#tab, ...this.#forerunners].slice(0, 3);
    this.#tab = newTab();
    this.#request = this.#fault = undefined;
    this.#hold = null;
    this.#ending = ending;
    this.#waitingSince = 0;
    this.#stale = true;
    this.#enter(state);
  }

  #stopWaiting() {
    attempt(() => localStorage.removeItem(`dibs:wait:${this.#tab}`));
    this.#queued = false;
  }

  /** @param {State} state @param {boolean} [interrupt] */
  #begin(state, interrupt = true) {
    if (interrupt) this.#request?.abort();
    this.#stopWaiting();
    this.#usedAt = now();
    this.#due = 0;
    this.#leaveNote(false);
    this.#enter(state);
    this.#tick();
  }

  /** @param {State} state */
  #enter(state) {
    const changed = state !== this.#state;
    this.#state = state;
    if (changed) this.#askingWhy = false;
    this.#render();
    if (!changed) return;
    watching.delete(this);
    if (["busy", "elsewhere", "waiting", "free"].includes(state)) {
      watching.set(this, (lock) => this.#seen(lock));
      pollIn(POLL);
    }
    this.setAttribute("state", state);
    // Later, so that a listener that calls back finds the change complete.
    const detail = { state, hold: this.#hold };
    queueMicrotask(() => this.dispatchEvent(new CustomEvent("dibs-change", { bubbles: true, composed: true, detail })));
  }

  /** @param {Event} event */
  #onUse = (event) => {
    if (!this.#life) return; // frames keep their listeners
    this.#tick(); // a key that wakes the laptop must not revive a claim that is past its limit
    this.#usedAt = now();
    const field = /** @type {HTMLInputElement} */ (event.target);
    if (event.type !== "input" || event.target === this) return;
    if (field.form === this.form || this.form?.contains(field) || field.ownerDocument !== document) this.#typed = true;
  };

  // Events stay inside a frame, and an editor may make or rewrite its frame at any time.
  #watchFrames() {
    for (const frame of framesIn(document)) {
      if (frame.contentDocument) {
        for (const type of USES) frame.contentDocument.addEventListener(type, this.#onUse, { capture: true, passive: true });
      } else if (/** @type {Document} */ (frame.getRootNode()).activeElement === frame && frame.ownerDocument.hasFocus()) {
        this.#usedAt = now(); // another origin's keys cannot be seen, so the focus has to do
      }
    }
  }

  /** @param {Event} event */
  #onSubmit(event) {
    if (event.target !== this.form) return;
    this.#tick();
    if (this.#state === "held") {
      this.#submittedAt = now();
    } else if (event instanceof SubmitEvent && !event.submitter?.hasAttribute("data-dibs-ignore")) {
      event.preventDefault();
      event.stopImmediatePropagation();
    }
  }

  // Time. Every deadline is compared with the clock, so a late timer only delays what is done.

  /** @param {string} attribute @param {number} otherwise */
  #milliseconds(attribute, otherwise) {
    return this.hasAttribute(attribute) ? Math.round(Number(this.getAttribute(attribute)) * 1000) : otherwise;
  }

  get #ttl() {
    return this.#milliseconds("ttl", 60_000);
  }

  get #idleLeft() {
    return this.#usedAt + this.#milliseconds("idle", Infinity) - now();
  }

  #tick() {
    if (this.#state === "held" && now() >= this.#deadline) this.#enter("unconfirmed");
    if ((this.#hold || this.#state === "waiting") && this.#idleLeft <= 0) this.#giveUp("idle", now() < this.#submittedAt + SAVE_TIME);
    this.#watchFrames();
    if (this.#state === "waiting") {
      const queued = mayQueue(this.#tab, this.#waitingSince);
      if (this.#queued && !queued) this.#request?.abort();
      this.#queued = queued;
    }
    const justHidden = this.#hold && document.hidden && !this.#renewedHidden;
    if ((!this.#request || this.#request.signal.aborted) && (now() >= this.#due || justHidden)) this.#ask((signal) => this.#step(signal));
    this.#render();
  }

  // Requests.

  /** @param {(signal: AbortSignal) => Promise<void>} work */
  async #ask(work) {
    this.#request?.abort();
    const request = (this.#request = new AbortController());
    try {
      await work(request.signal);
    } catch (error) {
      if (request.signal.aborted) return;
      if (!(error instanceof DibsError)) throw error;
      this.#refused(error.problem);
    } finally {
      if (this.#request === request) this.#request = undefined;
    }
  }

  /** Makes the request that the state calls for. @param {AbortSignal} signal */
  async #step(signal) {
    this.#due = now() + POLL;
    if (this.#hold) await this.#renew(signal);
    else if (this.#state === "claiming") await this.#claim(signal);
    else if (this.#state === "waiting") await this.#take("claim", this.#queued ? { wait_ms: this.#longestWait } : {}, signal);
  }

  async #learnRole() {
    this.#role ||= await clientOf(this).me().then((me) => me.role, () => "");
    this.#render();
  }

  /** @param {Lock | DibsError} lock */
  #seen(lock) {
    if (lock instanceof Error) {
      this.#fault = lock.code === "unauthorized" ? "unauthorized" : "unavailable";
      return this.#render();
    }
    const [before, after] = [this.#holders[0], lock.holders[0]];
    if (before?.fence !== after?.fence) this.#askingWhy = false;
    this.#holders = lock.holders;
    this.#learnRole();
    this.#fault = undefined;
    const stays = this.#state === "waiting" || (this.#state === "elsewhere" && before?.owner === after?.owner);
    this.#enter(stays ? this.#state : after ? "busy" : "free");
  }

  /** @param {AbortSignal} signal */
  async #claim(signal) {
    const detail =
      (!(this.#ttl >= 5_000) && "ttl must be a number of seconds, 5 or more") ||
      (!(this.#milliseconds("idle", Infinity) > 0) && "idle must be a number of seconds above 0");
    if (detail) throw new DibsError({ code: "invalid", detail });
    try {
      return await this.#take("claim", {}, signal);
    } catch (error) {
      if (!(error instanceof DibsError && error.problem.elsewhere && this.#forerunners.length)) throw error;
    }
    for (const tab of this.#forerunners) {
      try {
        const { fence } = await clientOf(this).post("check", { name: this.#name, tab }, signal);
        return await this.#take("take-over", { fence, reason: "continued on the next page" }, signal);
      } catch (error) {
        if (!(error instanceof DibsError && error.code === "lost")) throw error;
      }
    }
    return this.#take("claim", {}, signal); // the release may have arrived meanwhile
  }

  /** @param {"claim" | "take-over"} verb @param {{wait_ms?: number, fence?: number | null, reason?: string}} fields @param {AbortSignal} signal */
  async #take(verb, fields, signal) {
    const sent = now();
    const body = { name: this.#name, tab: this.#tab, ttl_ms: this.#ttl, note: this.getAttribute("note") ?? undefined, ...fields };
    const hold = await clientOf(this).post(verb, body, signal);
    if (now() - sent > TIMEOUT) this.#stale = true; // the page waited, or slept
    this.#stopWaiting();
    this.#forerunners = [];
    this.#renewedHidden = false;
    this.#usedAt = now();
    this.#hold = hold;
    this.#leaveNote(false);
    // The time that a wait was sent says little about when it was granted.
    if (!fields.wait_ms) return this.#confirm(hold, sent);
    this.#enter("claiming");
    await this.#renew(signal);
  }

  /** @param {AbortSignal} signal */
  async #renew(signal) {
    const sent = now();
    this.#renewedHidden = document.hidden;
    const ttl = Math.max(this.#ttl, document.hidden ? HIDDEN_TTL : 0);
    this.#confirm(await clientOf(this).post("renew", { name: this.#name, tab: this.#tab, fence: this.#hold?.fence, ttl_ms: ttl }, signal), sent);
  }

  /** @param {Hold} hold @param {number} sent */
  #confirm(hold, sent) {
    this.#hold = hold;
    this.#fault = undefined;
    this.#deadline = sent + (hold.ttl_ms ?? 0) - this.#ttl / 5;
    this.#due = sent + this.#ttl / 3;
    this.#enter(now() < this.#deadline ? "held" : "unconfirmed");
  }

  /** @param {Problem} problem */
  #refused(problem) {
    const { code } = problem;
    this.#fault = undefined;
    if (!this.#hold) this.#stale = true; // others can save until this page is granted
    if (code === "unavailable" || code === "unauthorized") {
      this.#fault = code;
      this.#due = now() + RETRY;
      this.#render();
    } else if (code === "busy") {
      this.#holders = problem.holders ?? [];
      this.#learnRole();
      const rejoin = this.#waitingSince && !problem.elsewhere;
      if (this.#state === "waiting") this.#render();
      else if (rejoin) this.wait();
      else this.#enter(problem.elsewhere ? "elsewhere" : "busy");
    } else if (code === "lost") {
      // Without a hold, it was a take-over that came too late.
      const moved = problem.taken_by === this.#hold?.owner;
      if (this.#hold) this.#end(problem.taken_by ? "lost" : "expired", { ...problem, elsewhere: moved });
    } else if (problem.field === "wait_ms" && this.#longestWait > 1) {
      this.#longestWait >>= 1; // the service allows less
      this.#due = 0;
    } else {
      this.#end("error", problem);
    }
  }

  // What is shown.

  #build() {
    /** @param {TextKey} key @param {() => void} action @param {string} [kind] */
    const button = (key, action, kind = "main") => {
      const element = make("button", { type: "button", part: "button", class: kind, name: key });
      element.addEventListener("click", action);
      return element;
    };
    /** @param {boolean} asking */
    const askWhy = (asking) => {
      this.#askingWhy = asking;
      this.#render();
      if (asking) reason.focus();
    };
    const buttons = [
      button("takeOver", () => askWhy(true), ""), // first: it appears late, and must not move the others
      button("edit", () => this.claim()),
      button("retry", () => this.claim()),
      button("wait", () => this.wait()),
      button("continueHere", () => this.takeOver("continued in another tab")),
      button("keepEditing", () => this.#render()), // any click counts as use
      button("reload", () => this.reload()),
      button("stopWaiting", () => this.#giveUp("busy"), ""),
    ];
    const [title, detail, label] = [make("div", { part: "title" }), make("div", { part: "detail" }), make("span", {})];
    const reason = make("input", { part: "reason", required: "", pattern: ".*\\S.*", maxlength: "300", autocomplete: "off" });
    const [confirm, cancel] = [make("button", { part: "button", class: "main" }), button("cancel", () => askWhy(false), "")];
    const why = make("form", {}, make("label", {}, label, reason), confirm, cancel);
    why.addEventListener("keydown", (event) => event.key === "Escape" && askWhy(false));
    why.addEventListener("submit", (event) => {
      event.preventDefault();
      this.takeOver(reason.value.trim());
    });
    const status = make("div", { role: "status" }, title, detail);
    const box = make("div", { part: "box", tabindex: "-1" }, status, make("div", { class: "actions" }, ...buttons), why);
    const root = this.attachShadow({ mode: "open" });
    addStyle(root, `:host { display: block } ${STYLE}`);
    root.append(box);
    const [fence, tab] = ["dibs_fence", "dibs_tab"].map((name) => make("input", { type: "hidden", name }));
    return { root, box, title, detail, buttons, why, label, confirm, cancel, fence, tab };
  }

  #render() {
    const view = this.#view;
    const state = this.#state;
    const ending = this.#ending;
    const { say, names, clock } = languageOf(this);
    const held = state === "held";
    const warning = held && this.#idleLeft < Math.min(60_000, this.#milliseconds("idle", 0) / 2);
    const refused = ["busy", "elsewhere", "waiting"].includes(state);
    const over = ["lost", "expired", "idle"].includes(state);
    const [holder] = this.#holders;
    const waiters = this.#hold?.waiters ?? [];

    const taken = ending?.holders?.some((hold) => hold.owner === ending.taken_by);
    const lost = ending?.elsewhere ? "moved" : taken ? "lost" : "broken";
    const who = state === "lost" ? ending?.taken_by_name || ending?.taken_by : names(this.#holders);
    show(view.title, say(warning ? "warning" : state === "lost" ? lost : state, { who }));
    const details = [
      this.#fault && say(this.#fault),
      refused && !this.#fault && holder?.since && say("since", { time: clock(holder.since) }),
      held && this.#stale && say("stale"),
      held && waiters.length > 0 && say("queue", { who: names(waiters) }),
      state === "lost" && lost !== "moved" && ending?.reason && say("reason", { reason: ending.reason }),
      state === "error" && ending?.detail,
      (over || state === "unconfirmed") && this.#typed && say("kept"),
    ];
    show(view.detail, details.filter(Boolean).join("\n"));
    view.box.dataset.tone = warning || this.#fault || (held && this.#stale) ? "warn" : (TONES[state] ?? "");

    /** @type {Record<string, unknown>} */
    const offered = {
      edit: over || state === "free" || state === "released",
      retry: state === "error",
      wait: state === "busy",
      continueHere: state === "elsewhere" && holder?.fence,
      keepEditing: warning,
      reload: held && this.#stale && !warning && !this.#typed,
      stopWaiting: state === "waiting",
      takeOver: (state === "busy" || state === "waiting") && this.#role === "admin" && holder?.fence && this.#holders.length === 1,
    };
    const focused = view.root.activeElement;
    for (const button of view.buttons) show(button, offered[button.name] && !this.#askingWhy ? say(/** @type {TextKey} */ (button.name)) : "");
    view.why.hidden = !this.#askingWhy;
    show(view.label, say("why"));
    show(view.confirm, say("takeOver"));
    show(view.cancel, say("cancel"));
    if (focused?.closest("[hidden]")) view.box.focus({ preventScroll: true });

    if (!this.#life) return;
    const form = (this.#form = this.form);
    lockForm(form, !held);
    // These stay after a loss, so that a save that gets through all the same is refused.
    if (this.#hold) [view.fence.value, view.tab.value] = [String(this.#hold.fence), this.#tab];
    if (view.fence.form !== form) form?.append(view.fence, view.tab);
  }
}

// ---- <dibs-holder>

/** Shows who holds a record, and while it is free its own content. It fires "dibs-holder-change". */
export class HolderElement extends Base {
  static observedAttributes = ["name"];

  /** @type {Lock | null} */
  #lock = null;
  #badge = make("span", { part: "badge", hidden: "" });
  #slot = make("slot", { hidden: "" });

  constructor() {
    super();
    const root = this.attachShadow({ mode: "open" });
    addStyle(root, STYLE);
    root.append(this.#badge, this.#slot);
  }

  /** The lock as it was last read, or null if that failed. */
  get lock() {
    return this.#lock;
  }

  connectedCallback() {
    watching.set(this, (lock) => this.#update(lock));
    pollIn(0);
  }

  disconnectedCallback() {
    watching.delete(this);
  }

  attributeChangedCallback() {
    pollIn(0);
  }

  /** @param {Lock | DibsError} answer */
  #update(answer) {
    const lock = answer instanceof Error ? null : answer;
    const { say, names, clock } = languageOf(this);
    const state = !lock ? "unknown" : lock.holders.length ? "held" : "free";
    const since = lock?.holders[0]?.since;
    const before = this.#badge.textContent;
    this.#lock = lock;
    if (!lock) show(this.#badge, say("unknown"));
    else show(this.#badge, state === "free" ? "" : say(lock.waiting ? "holderQueue" : "holder", { who: names(lock.holders), count: lock.waiting }));
    this.#badge.dataset.tone = lock ? "warn" : "";
    this.#badge.title = answer instanceof Error ? answer.message : since ? say("since", { time: clock(since) }) : "";
    this.#slot.hidden = state !== "free";
    if (state === this.getAttribute("state") && before === this.#badge.textContent) return;
    this.setAttribute("state", state);
    this.dispatchEvent(new CustomEvent("dibs-holder-change", { bubbles: true, composed: true, detail: { state, lock } }));
  }
}

if (globalThis.customElements && !customElements.get("dibs-claim")) {
  customElements.define("dibs-claim", ClaimElement);
  customElements.define("dibs-holder", HolderElement);
  document.addEventListener("visibilitychange", () => pollIn(0));
}
