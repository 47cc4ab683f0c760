// Signing in and out. What a signed-in user sees is in session.js.

import { get, Problem, send } from "./api.js";
import { notify } from "./dialog.js";
import { make } from "./dom.js";
import { language, say, switchLanguage } from "./language.js";
import { forgetPlace, keepPlace, restorePlace, takeToken } from "./place.js";
import { Session } from "./session.js";
import { askOtherTabs, hearOtherTabs, setToken, signOutOtherTabs, token, tokenIn } from "./token.js";

/** @import {Child} from "./dom.js" */

/** @type {Session | undefined} */
let session;
let attempt = new AbortController();
/** The sign-in form is shown, and another tab may yet answer. */
let askedOtherTabs = false;

/** @type {(...controls: Child[]) => HTMLElement} */
function header(...controls) {
  const other = language === "en" ? { lang: "zh", name: "中文" } : { lang: "en", name: "English" };
  const onclick = async () => {
    switchLanguage();
    await start();
    document.getElementById("language")?.focus();
  };
  return make("header.top", {},
    make("h1", {}, make("img", { src: "page/icon.svg", alt: "", width: "28", height: "28" }), "dibs"),
    ...controls,
    make("button.quiet", { id: "language", lang: other.lang, onclick }, other.name));
}

/** Replaces the whole page, and drops every answer that is still awaited. @param {...Child} content */
function reset(...content) {
  attempt.abort();
  attempt = new AbortController();
  session?.end();
  session = undefined;
  askedOtherTabs = false;
  document.title = "dibs";
  document.documentElement.lang = language;
  document.body.replaceChildren(header(), make("main", {}, ...content));
}

/**
 * Finds out who the user is, and shows their page or the way to sign in.
 * @param {Child} [meanwhile]
 */
async function start(meanwhile = make("p.blank", {}, say("loading"))) {
  reset(meanwhile);
  const { signal } = attempt;
  try {
    session = new Session(await get("me", {}, signal), header, { signOut: signOutEverywhere, ended: (problem) => (problem ? showSignIn(problem, true) : void start()) });
    document.body.replaceChildren(session.root);
    session.navigate();
  } catch (error) {
    if (signal.aborted) return;
    if (!(error instanceof Problem)) throw error;
    if (error.code === "unauthorized") {
      const hadNone = token() === null;
      showSignIn(error, false);
      askedOtherTabs = hadNone;
      if (hadNone) askOtherTabs();
      return;
    }
    const notice = make("div.notice", { id: "trouble", role: "alert" },
      make("strong", {}, say("serviceAway")), ` ${say("keepsTrying")}`, make("code", {}, error.message));
    document.querySelector("main")?.replaceChildren(notice);
    setTimeout(() => signal.aborted || start(notice), 2000);
  }
}

function signOut() {
  forgetPlace();
  showSignIn(null, true);
}

function signOutEverywhere() {
  signOutOtherTabs();
  signOut();
}

/**
 * @param {Problem | null} problem
 * @param {boolean} wasSignedIn
 */
function showSignIn(problem, wasSignedIn) {
  const expired = /expired/.test(problem?.message ?? "");
  const refused = problem !== null && token() !== null && !expired;
  const why = problem && (expired ? say("signInExpired") : wasSignedIn ? say("signInEnded") : refused && say("tokenRefused"));
  const field = /** @type {HTMLInputElement} */ (make("input", { name: "token", type: "password", required: true, autocomplete: "off" }));
  /** @type {(event: SubmitEvent) => void} */
  const onsubmit = (event) => {
    event.preventDefault();
    setToken(tokenIn(field.value));
    void start();
  };
  setToken(null);
  reset(make("form.card.narrow", { id: "sign-in", onsubmit },
    make("h2", {}, say("signIn")),
    make("p", {}, say("signInText")),
    make("label", {}, say("token"), field),
    make("p.error", { role: "alert" }, why),
    refused && make("details", {}, make("summary", {}, say("serviceSaid")), make("code", {}, problem.message)),
    make("button.primary", {}, say("signIn")),
    make("p.aside", {}, say("makeToken")),
    make("pre", {}, "dibs token --owner ada --role admin")));
  field.focus();
}

/**
 * Signs in with the token of a link. A user who is signed in stays so unless the service accepts it.
 * @param {string} offered
 */
async function followSignInLink(offered) {
  const bare = location.hash === "";
  if (token() === null && !session) {
    if (bare) restorePlace();
    setToken(offered);
    return start();
  }
  try {
    // Not the attempt's signal: the link counts also if the present sign-in ends meanwhile.
    await send("me", undefined, new AbortController().signal, offered);
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    if (bare) restorePlace();
    await start();
    if (session) notify(session, "failed", say(error.code === "unauthorized" ? "linkRefused" : "linkUnchecked"));
    return;
  }
  setToken(offered);
  await start();
}

function followAddress() {
  const offered = takeToken();
  if (offered) {
    void followSignInLink(tokenIn(offered));
  } else if (session) {
    session.navigate();
  } else {
    keepPlace();
    void start();
  }
}

hearOtherTabs({
  signedOut: signOut,
  offered(offered) {
    if (!askedOtherTabs) return;
    setToken(offered);
    void start();
  },
});

addEventListener("hashchange", followAddress);
// A page that Back takes from the browser's cache may be of a user who has since signed out.
addEventListener("pagehide", () => reset());
addEventListener("pageshow", (event) => event.persisted && followAddress());

// By the second click of a double click, another button may have come under the pointer.
addEventListener("click", (event) => {
  if (event.detail < 2 || !(event.target instanceof Element) || !event.target.closest("[data-action], dialog button, dialog [type=radio]")) return;
  event.preventDefault();
  event.stopPropagation();
}, { capture: true });

addEventListener("keydown", (event) => {
  const search = document.querySelector("input[type=search]");
  if (event.key !== "/" || event.ctrlKey || event.metaKey || document.querySelector("dialog[open], input:not([type=radio]):focus")) return;
  if (!(search instanceof HTMLInputElement)) return;
  event.preventDefault();
  search.focus();
  search.select();
});

followAddress();
