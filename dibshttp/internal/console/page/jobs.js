// The view of jobs and leaders: what each does now, and when it last succeeded and failed.

import { get } from "./api.js";
import { make } from "./dom.js";
import { locale, say } from "./language.js";
import { blank, confinement, footer, lockLink, searchField, table, waitingPill } from "./parts.js";
import { at } from "./place.js";
import { age, ago, causeOf, count, dotted, isolated, moment, outcomeOf, span, whoAndWhere } from "./words.js";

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
 * @property {Entry | null} last_skipped
 * @property {"abandoned" | "failed" | "skipped"} [problem]
 * @property {number} [period_ms]
 * @property {number} [period_months]
 * @property {boolean} [late]
 * @property {Entry[]} recent newest first
 */

/** @type {(session: Session) => View} */
export function jobsView(session) {
  return {
    title: say("jobs"),
    head: [make("div.tools", {}, searchField(session, "search", "searchJobs"))],
    async load(signal) {
      /** @type {{jobs: Job[], offset: number, found: number, history_off?: boolean}} */
      const page = await get("jobs", { search: at("search"), offset: at("offset") }, signal);
      return () => [
        page.found ? table("jobs", "jobs", ["jobName", "rightNow", "lastSuccess", "lastFailure", "recentRuns"], page.jobs.map(row))
          : blank("no-jobs", at("search") ? "noJobMatch" : "noJobs", "noJobsText", make("pre", {}, "dibs run backup -- ./backup.sh")),
        footer(session, page, say(page.found === 1 ? "oneJob" : "manyJobs", { n: count(page.found) }),
          dotted(confinement(session.me), page.history_off && say("historyOff"))),
      ];
    },
  };
}

/** @type {(job: Job) => HTMLElement} */
const row = (job) =>
  make("tr", { "data-key": job.name, "data-name": job.name, tabindex: "-1" },
    make("td.lock", {}, make("div", {}, lockLink(job.name)), overrun(job) || schedule(job)),
    make("td.now", {}, ...present(job), skip(job)),
    make("td.success", { "data-label": say("lastSuccess") }, ...past(job.last_success, whoAndWhere)),
    make("td.failure", { "data-label": say("lastFailure") }, ...past(job.last_failure, (run) => outcomeOf(run).text)),
    make("td.runs", {}, ...job.recent.toReversed().map((run) => {
      const label = dotted(run.since && moment(run.since), outcomeOf(run).text);
      return make(`i.bar.${outcomeOf(run).tone}`, { role: "img", title: label, "aria-label": label });
    })));

/** @type {(job: Job) => Child[]} */
function present({ holder, role, problem, waiting }) {
  /** @type {(tone: string, text: string) => HTMLElement} */
  const state = (tone, text) => make("div", {}, make(`span.pill.${tone}`, {}, text), waitingPill(waiting));
  if (!holder && role === "leader") return [state("lost", say("noLeader"))];
  if (!holder && problem === "skipped") return [state("lost", say("lastRunSkipped"))];
  if (!holder) return [problem ? state("bad", say("lastRunFailed")) : state("plain", say("idle"))];
  if (holder.finished) {
    return [problem === "failed" ? state("bad", say("lastRunFailed")) : state("plain", say("finished")), make("small", {}, say("keptAfterRun"))];
  }
  const { tone, text } = holder.role ? outcomeOf(holder) : { tone: "lost", text: say("heldByOther") };
  return [
    state(tone, text),
    make("small", {}, dotted(whoAndWhere(holder), span(age(holder, holder)))),
    holder.abandoned && make("small", {}, say("keptAfterRun")),
  ];
}

/** Tells of a skipped run until a later one has started. @type {(job: Job) => Child} */
function skip({ last_skipped: skipped, last_success: success, last_failure: failure, holder }) {
  if (!skipped?.ended_at) return null;
  const time = Date.parse(skipped.ended_at);
  if ([success, failure, holder?.role && holder].some((run) => run && Date.parse(run.since ?? "") > time)) return null;
  return make("small.skip", { title: moment(time) },
    dotted(outcomeOf(skipped).text, ago(skipped.ended_at), causeOf(skipped), skipped.reason && say("quoted", { text: isolated(skipped.reason) })));
}

/** @type {(run: Entry | null, detail: (run: Entry) => string) => Child[]} */
const past = (run, detail) =>
  (run?.ended_at ? [make("div", { title: moment(run.ended_at) }, ago(run.ended_at)), make("small", {}, detail(run))] : ["–"]);

/** Warns of a run that has taken far longer than any of late. @type {(job: Job) => Child} */
function overrun({ holder, recent }) {
  const longest = Math.max(...recent.map((run) => Date.parse(run.ended_at ?? "") - Date.parse(run.since ?? "")));
  return holder?.role === "job" && !holder.finished && !holder.abandoned && recent.length >= 2 && (age(holder, holder) ?? 0) > 3 * longest + 60_000 &&
    make("div.late", {}, say("overrun", { longest: span(longest) }));
}

/** @type {[unit: string, ms: number][]} */
const units = [["week", 604_800_000], ["day", 86_400_000], ["hour", 3_600_000], ["minute", 60_000], ["second", 1000]];

/** Gives a job's period, and warns if it is past its time. @type {(job: Job) => Child} */
function schedule({ period_ms: ms, period_months: months, late }) {
  if (!ms) return null;
  const [unit, length] = months ? ["month", ms / months] : units.find(([, length]) => ms % length === 0) ?? ["millisecond", 1];
  const period = Math.round(ms / length).toLocaleString(locale(), { style: "unit", unit, unitDisplay: "long" });
  return late ? make("div.late", {}, say("late", { period })) : make("small.period", {}, say("period", { period }));
}
