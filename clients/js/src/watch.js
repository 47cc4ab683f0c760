// Watches other people's holds. All elements share short requests, because an
// event stream would cost every tab one of the browser's six connections.

/** @import { Lock } from "../dibs.js" */
/** @import { Account } from "./account.js" */
/** @import { Client } from "./client.js" */
import { accountOf } from "./account.js";
import { POLL } from "./basics.js";
import { DibsError } from "./error.js";

const LONGEST_NAME = 512;

/** @type {Map<Element, (lock: Lock | DibsError) => void>} */
const watching = new Map();
/** @type {ReturnType<typeof setTimeout> | undefined} */
let nextPoll;
let polls = 0;
let mayBeAnotherUser = false;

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

async function poll() {
  if (document.hidden || !watching.size) return;
  const own = ++polls;
  /** @type {Map<Account, Set<string>>} */
  const wanted = new Map();
  for (const element of watching.keys()) {
    const account = accountOf(element);
    wanted.set(account, (wanted.get(account) ?? new Set()).add(element.getAttribute("name") ?? ""));
  }
  for (const [account, names] of wanted) {
    if (mayBeAnotherUser) await account.verify().catch(() => {}); // the reading then says what is wrong
    const answers = await readEach(account.user.client, names);
    if (own !== polls) return;
    for (const [element, update] of watching) {
      const answer = answers.get(element.getAttribute("name") ?? "");
      if (answer && accountOf(element) === account) update(answer);
    }
  }
  mayBeAnotherUser = false;
  pollIn(POLL);
}

/** @param {number} delay */
function pollIn(delay) {
  clearTimeout(nextPoll);
  nextPoll = setTimeout(poll, delay);
}

/** Reads every watched lock at once, for whoever is signed in by now. */
export function lookNow() {
  mayBeAnotherUser = true;
  pollIn(0);
}

/** Keeps an element told of the lock of its name. @param {Element} element @param {(lock: Lock | DibsError) => void} update */
export function watch(element, update) {
  if (!watching.size) pollIn(POLL);
  watching.set(element, update);
}

/** @param {Element} element */
export function unwatch(element) {
  watching.delete(element);
}
