// The page's state: who is signed in, what they look for, and the loop that asks for it.

import { ask, hasToken, Problem, setToken, takeTokenFromLink } from "./api.js";
import { breakHold, claim, details, release } from "./dialogs.js";
import { find, setText } from "./dom.js";
import { showRows } from "./rows.js";
import { count, span } from "./words.js";

/** @import {Lock, Me, Overview} from "./api.js" */

const rowsInView = 50;
const search = /** @type {HTMLInputElement} */ (find("#search"));
const tokenField = /** @type {HTMLInputElement} */ (find("#sign-in input"));

/** @type {Me | null} */
let me = null;
/** @type {Overview | null} */
let shown = null;
let offset = 0;
let timer = 0;
// Only the answer to the latest question is shown.
let question = 0;

async function refresh() {
  clearTimeout(timer);
  const asked = ++question;
  const began = performance.now();
  const only = /** @type {HTMLInputElement} */ (find("#only :checked")).value;
  try {
    /** @type {Me} */
    const caller = me ?? (await ask("me"));
    if (asked !== question) return;
    if (!me) showAccount(caller);
    /** @type {Overview} */
    const overview = await ask(`overview?${new URLSearchParams({ search: search.value, only, offset: String(offset) })}`);
    if (asked !== question) return;
    showTrouble(null);
    showOverview(overview, caller);
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    if (asked !== question) return;
    if (error.code === "unauthorized") {
      signOut(hasToken() || me ? `You are signed out: ${error.message}` : "");
      return;
    }
    showTrouble(error);
  }
  timer = window.setTimeout(refreshIfSeen, Math.max(1000 - (performance.now() - began), 250));
}

function refreshIfSeen() {
  if (!document.hidden && find("#sign-in").hidden) void refresh();
}

/** @param {number} first the row to start from */
function turnTo(first) {
  offset = first;
  scrollTo(0, 0);
  void refresh();
}

/** @param {Me} caller */
function showAccount(caller) {
  me = caller;
  setText(find("#me"), caller.name || caller.owner);
  setText(find("#role"), caller.role);
  find("#sign-out").hidden = !hasToken();
  find("#account").hidden = find("#board").hidden = false;
}

/** @param {string} why */
function signOut(why) {
  question++;
  clearTimeout(timer);
  setToken(null);
  if (me) showRows([], me);
  me = shown = null;
  showTrouble(null);
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  find("#account").hidden = find("#board").hidden = true;
  find("#sign-in").hidden = false;
  setText(find("#sign-in .error"), why);
  tokenField.value = "";
  tokenField.focus();
}

function signIn() {
  me = null;
  find("#sign-in").hidden = true;
  turnTo(0);
}

/** @param {Problem | null} problem */
function showTrouble(problem) {
  document.body.classList.toggle("troubled", problem !== null);
  find("#trouble").hidden = !problem;
  setText(find("#pulse"), problem ? "Not live" : "Live");
  if (!problem) return;
  setText(find("#trouble strong"), problem.code === "unavailable" ? "Redis is not answering." : "The service cannot be used.");
  setText(find("#trouble span"), `${shown?.locks.length ? "The list is as it was last seen. " : ""}This page keeps trying.`);
  setText(find("#trouble code"), problem.message);
}

/**
 * @param {Overview} overview
 * @param {Me} caller
 */
function showOverview(overview, caller) {
  const { locks, found, held, list_age_ms: listAge } = overview;
  shown = overview;
  offset = overview.offset;
  showRows(locks, caller);
  const state = found ? "locks" : listAge === null ? "looking" : held ? "no-match" : "empty";
  for (const id of ["locks", "looking", "no-match", "empty"]) find(`#${id}`).hidden = id !== state;
  for (const total of /** @type {const} */ (["held", "queued", "mine"])) setText(find(`#count-${total}`), count(overview[total]));

  const paged = found > locks.length;
  find("#pager").hidden = !paged;
  // Not disabled, which would take the focus away on the last page.
  find("#previous").ariaDisabled = String(offset === 0);
  find("#next").ariaDisabled = String(offset + rowsInView >= found);
  const range = paged ? `${count(offset + 1)}–${count(offset + locks.length)} of ` : "";
  setText(find("#range"), found ? `${range}${count(found)} ${found === 1 ? "lock" : "locks"}` : "");
  const caveats = [
    caller.prefixes && `only names under ${caller.prefixes.join(", ") || "no prefix"}`,
    overview.partial && "more are held than can be listed",
    listAge === null ? found && "still looking for more" : listAge > 10_000 && `last looked for new locks ${span(listAge)} ago`,
  ];
  setText(find("#caveat"), caveats.filter(Boolean).map((text, i) => (found || i ? `· ${text}` : text)).join(" "));
}

/** @type {Record<string, (lock: Lock) => unknown>} */
const actions = { details, release, break: breakHold };

find("#locks").addEventListener("click", ({ target }) => {
  const button = /** @type {Element} */ (target).closest("button");
  const lock = shown?.locks.find(({ name }) => name === button?.closest("tr")?.dataset.name);
  if (lock) actions[button?.dataset.action ?? ""]?.(lock);
});
for (const id of ["#claim", "#claim-first"]) find(id).addEventListener("click", () => me && claim(me));
for (const id of ["#search", "#only"]) find(id).addEventListener("input", () => turnTo(0));
find("#previous").addEventListener("click", () => offset > 0 && turnTo(Math.max(offset - rowsInView, 0)));
find("#next").addEventListener("click", () => offset + rowsInView < (shown?.found ?? 0) && turnTo(offset + rowsInView));
find("#show-all").addEventListener("click", () => {
  search.value = "";
  /** @type {HTMLInputElement} */ (find("#only input")).checked = true;
  search.focus();
  turnTo(0);
});
find("#sign-out").addEventListener("click", () => signOut(""));
find("#sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  setToken(tokenField.value);
  tokenField.value = "";
  signIn();
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || document.querySelector("dialog[open], input:not([type=radio]):focus")) return;
  event.preventDefault();
  search.select();
  search.focus();
});
document.addEventListener("locks-changed", refreshIfSeen);
document.addEventListener("visibilitychange", refreshIfSeen);
addEventListener("hashchange", () => {
  takeTokenFromLink();
  signIn();
});

takeTokenFromLink();
void refresh();
