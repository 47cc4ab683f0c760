// How holds, times and refusals are put into words.

import { now } from "./api.js";
import { locale, say } from "./language.js";

/** @import {Entry, Hold, Party, Problem} from "./api.js" */
/** @import {Phrase} from "./language.js" */

/** @type {(n: number) => string} */
export const count = (n) => n.toLocaleString("en");

/**
 * @param {number | null} ms
 * @returns {string} the two largest units
 */
export function span(ms) {
  if (ms === null) return "–";
  const s = Math.max(0, Math.round(ms / 1000));
  /** @type {(phrase: Phrase, large: number, small: number) => string} */
  const two = (phrase, large, small) =>
    say(phrase, { large: String(Math.floor(s / large)), small: String(Math.floor((s % large) / small)).padStart(2, "0") });
  if (s < 60) return say("seconds", { n: String(s) });
  if (s < 3600) return two("minutes", 60, 1);
  return s < 86_400 ? two("hours", 3600, 60) : two("days", 86_400, 3600);
}

/** Is span for what is over, where a part of a second matters. @type {(ms: number) => string} */
export const took = (ms) => (ms < 1000 ? say("milliseconds", { n: String(Math.max(0, Math.round(ms))) }) : span(ms));

/** @type {(time: string) => string} */
export const ago = (time) => say("ago", { span: span(now() - Date.parse(time)) });

/** @type {Record<string, Intl.DateTimeFormat>} */
const formats = {};

/**
 * @param {string | number} time
 * @returns {string} in this computer's zone
 */
export function moment(time) {
  formats[locale()] ??= new Intl.DateTimeFormat(locale(), {
    month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23",
  });
  return formats[locale()].format(new Date(time));
}

/**
 * @param {Hold | undefined} hold one that lasts
 * @returns {number} the time by Redis's clock if the hold tells it, and else by the service's
 */
export const clockOf = (hold) => (hold?.expires_at ? Date.parse(hold.expires_at) - (hold.ttl_ms ?? 0) : now());

/** @type {(party: Party, hold: Hold | undefined) => number | null} */
export const age = (party, hold) => (party.since ? clockOf(hold) - Date.parse(party.since) : null);

/** @type {(party: Party) => string} */
export const who = (party) => party.owner_name || party.owner || say("unknownOwner");

/** Matches a character that cannot be seen, or told from a space. */
export const invisible = /(?! )[\p{Default_Ignorable_Code_Point}\p{Z}\p{Cc}]/gu;

/** @type {(character: string) => string} */
export const codeOf = (character) => `U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`;

/** Keeps right-to-left text from reordering the sentence around it. @type {(text: string) => string} */
export const isolated = (text) => `\u2068${text}\u2069`;

/** Tells apart holders that have one name. @type {(party: Party) => string} */
export const whoAndWhere = (party) => (party.host ? say("onHost", { who: isolated(who(party)), host: isolated(party.host) }) : isolated(who(party)));

/** @type {(...parts: (string | false | null | undefined)[]) => string} */
export const dotted = (...parts) => parts.filter(Boolean).join(" · ");

/** Is the same for one hold wherever it is read, and differs between holds. @type {(hold: Hold) => string} */
export const identify = (hold) => JSON.stringify([hold.name, hold.fence ?? [hold.kind, hold.owner, hold.since]]);

/** @type {(entry: Entry) => string} */
const actorOf = (entry) => isolated(entry.by_name || entry.by || say("someone"));

/** @type {Record<string, Phrase>} */
const causes = { busy: "causeBusy", superseded: "causeSuperseded", cancelled: "causeCancelled", "queue-full": "causeQueueFull", "not-started": "causeNotStarted" };

/** Says why a run was skipped. @type {(entry: Entry) => string} */
export const causeOf = (entry) => say(causes[entry.cause ?? ""] ?? "skipped", { by: actorOf(entry) });

/** Says whether someone ended the minimum hold of a run that was over. The run has an entry of its own. @type {(entry: Entry) => boolean} */
export const cutShort = (entry) => Boolean(entry.finished) && (entry.outcome === "broken" || entry.outcome === "taken-over");

/**
 * @param {Entry} entry
 * @returns {{tone: "live" | "good" | "plain" | "lost" | "bad", text: string}} how a hold ended, or that it lasts
 */
export function outcomeOf(entry) {
  const by = actorOf(entry);
  if (entry.outcome === "skipped") return { tone: "lost", text: (entry.repeats ?? 1) > 1 ? say("skippedTimes", { n: count(entry.repeats ?? 1) }) : say("skipped") };
  if (cutShort(entry)) return { tone: "plain", text: say("freedEarly", { by }) };
  if (entry.outcome === "broken") return { tone: "bad", text: say("broken", { by }) };
  // A form does this after a refused save, and when its user goes on in another tab.
  if (entry.outcome === "taken-over" && entry.kind === "claim" && entry.by === entry.owner) return { tone: "plain", text: say("continued") };
  if (entry.outcome === "taken-over") return { tone: "bad", text: say("takenOver", { by }) };
  if (entry.outcome === "expired" && !entry.finished) return { tone: "lost", text: say("expired") };
  if (entry.exit_status) return { tone: "bad", text: say("failed", { status: String(entry.exit_status) }) };
  if (entry.exit_status === 0) return { tone: "good", text: say("succeeded") };
  if (entry.outcome) return { tone: "plain", text: say("released") };
  if (entry.abandoned) return { tone: "bad", text: say("abandoned") };
  return { tone: "live", text: say(entry.finished ? "finished" : entry.role === "job" ? "running" : entry.role === "leader" ? "leading" : "holding") };
}

/**
 * @param {Problem} problem
 * @returns {string} why an action was refused
 */
export function explain(problem) {
  const [hold] = problem.holders;
  switch (problem.code) {
    case "busy":
      if (!hold) return say("othersWait");
      return say(hold.ttl_ms === null ? "busyForGood" : "busy", { who: isolated(who(hold)), span: span(hold.ttl_ms) });
    case "lost":
      return hold ? say("lostTo", { who: isolated(who(hold)) }) : say("lost");
    case "elsewhere":
    case "notWaiting":
      return say(problem.code);
    case "unauthorized":
      return say("signInEnded");
    case "unavailable":
      return problem.full ? say("refusedFull") : say("redisUnconfirmed", { detail: problem.message });
    case "offline":
      return say("unconfirmed");
  }
  return say("refused", { detail: problem.message });
}
