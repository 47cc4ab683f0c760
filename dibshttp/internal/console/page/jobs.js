// The view of jobs and leaders: what each does now, and when it last succeeded and failed.

import { get, now } from "./api.js";
import { make } from "./dom.js";
import { say } from "./language.js";
import { blank, confinement, footer, lockLink, searchField, table, waitingPill } from "./parts.js";
import { at } from "./place.js";
import { age, ago, count, dotted, moment, outcomeOf, span, whoAndWhere } from "./words.js";

/** @import {Entry, Hold} from "./api.js" */
/** @import {Child} from "./dom.js" */
/** @import {Session, View} from "./session.js" */

/**
 * @typedef {object} Job
 * @property {string} name
 * @property {"job" | "leader"} role
 * @property {Hold | null} holder
 * @property {number} waiting
 * @property {Entry | null} last_success
 * @property {Entry | null} last_failure
 * @property {Entry[]} recent newest first
 */

/** @type {(session: Session) => View} */
export function jobsView(session) {
  return {
    title: say("jobs"),
    head: [make("div.tools", {}, searchField(session, "search", "searchJobs"))],
    async load(signal) {
      /** @type {{jobs: Job[], offset: number, found: number}} */
      const page = await get("jobs", { search: at("search"), offset: at("offset") }, signal);
      return () => [
        page.found ? table("jobs", "jobs", ["jobName", "rightNow", "lastSuccess", "lastFailure", "recentRuns"], page.jobs.map(row))
          : blank("no-jobs", at("search") ? "noJobMatch" : "noJobs", "noJobsText", make("pre", {}, "dibs run backup -- ./backup.sh")),
        footer(session, page, say(page.found === 1 ? "oneJob" : "manyJobs", { n: count(page.found) }), confinement(session.me)),
      ];
    },
  };
}

/** @type {(job: Job) => HTMLElement} */
const row = (job) =>
  make("tr", { "data-key": job.name, "data-name": job.name, tabindex: "-1" },
    make("td.lock", {}, make("div", {}, lockLink(job.name)), overrun(job) || lateness(job)),
    make("td.now", {}, ...present(job)),
    make("td.success", { "data-label": say("lastSuccess") }, ...past(job.last_success, whoAndWhere)),
    make("td.failure", { "data-label": say("lastFailure") }, ...past(job.last_failure, (run) => outcomeOf(run).text)),
    make("td.runs", {}, ...job.recent.toReversed().map((run) => {
      const label = dotted(run.since && moment(run.since), outcomeOf(run).text);
      return make(`i.bar.${outcomeOf(run).tone}`, { role: "img", title: label, "aria-label": label });
    })));

/** @type {(job: Job) => Child[]} */
function present({ holder, role, recent, waiting }) {
  if (!holder && role === "leader") return [make("div", {}, make("span.pill.lost", {}, say("noLeader")))];
  const { tone, text } = outcomeOf(holder ?? recent[0]);
  const failed = tone === "bad" || tone === "lost";
  if (!holder) return [make("div", {}, make(failed ? "span.pill.bad" : "span.pill.plain", {}, say(failed ? "lastRunFailed" : "idle")))];
  return [
    make("div", {}, make(`span.pill.${holder.role ? tone : "lost"}`, {}, holder.finished ? say("finished") : holder.role ? text : say("heldByOther")), waitingPill(waiting)),
    make("small", {}, dotted(whoAndWhere(holder), span(age(holder, holder)))),
  ];
}

/** @type {(run: Entry | null, detail: (run: Entry) => string) => Child[]} */
const past = (run, detail) =>
  (run?.ended_at ? [make("div", { title: moment(run.ended_at) }, ago(run.ended_at)), make("small", {}, detail(run))] : ["–"]);

/** Warns of a run that has taken far longer than any of late. @type {(job: Job) => Child} */
function overrun({ holder, recent }) {
  const longest = Math.max(...recent.map((run) => Date.parse(run.ended_at ?? "") - Date.parse(run.since ?? "")));
  return holder?.role === "job" && !holder.finished && recent.length >= 2 && (age(holder, holder) ?? 0) > 3 * longest + 60_000 &&
    make("div.late", {}, say("overrun", { longest: span(longest) }));
}

/**
 * Warns of a job that has started at even intervals and is now past its time. dibs is not told the schedule.
 * @type {(job: Job) => Child}
 */
function lateness({ role, recent, holder }) {
  const runs = holder?.role && holder.fence !== recent[0]?.fence ? [holder, ...recent] : recent;
  const starts = runs.map((run) => Date.parse(run.since ?? ""));
  const gaps = starts.slice(1).map((start, i) => starts[i] - start).sort((a, b) => a - b);
  const usual = gaps[gaps.length >> 1];
  const even = gaps.filter((gap) => Math.abs(gap - usual) <= usual / 10).length;
  const quiet = now() - starts[0];
  return role === "job" && even >= 2 && even > gaps.length / 2 && quiet > usual * 1.1 + 60_000 &&
    make("div.late", {}, say("late", { usual: span(usual) }));
}
