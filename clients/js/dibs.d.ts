// The public API. testdata/types.tsx checks src/ against it.

/** One holder of a lock. What is not known is null. */
export type Hold = {
  name: string;
  owner: string | null;
  owner_name?: string;
  note: string | null;
  fence: number | null;
  since: string | null;
  expires_at: string | null;
  /** The time left. */
  ttl_ms: number | null;
  /** In an answer to its holder: for how long it may be relied on, counted from when the request was sent. */
  trust_ms?: number;
  kind: "lease" | "claim" | "foreign";
  /** Which of a limit's places it has, numbered from 0. */
  slots?: number[];
  /** The key or period of a job that runs once. */
  key?: string;
  /** In the answer to a renewal or a check. */
  waiters?: Waiter[];
};
export type Waiter = { owner: string; owner_name?: string; note: string; since: string; priority?: number };
export type Lock = { name: string; holders: Hold[]; held: number; waiters: Waiter[]; waiting: number };
export type Me = { owner: string; role: "user" | "service" | "admin"; prefixes?: string[] | null };
export type Verb =
  | "claim" | "claim-all" | "claim-any" | "acquire" | "renew" | "check" | "release" | "release-owner" | "take-over" | "break" | "cancel";

/** Has to stop when the signal aborts. For several names, the hold is the first of `holds`. */
export type Work<T> = (signal: AbortSignal, hold: Hold & { holds?: Hold[] }) => T | PromiseLike<T>;

type LeaseOptions = {
  /** How long the lease outlasts a process that vanishes. The default is 30,000. */
  ttl_ms?: number;
  /** How long to queue for a busy lock, up to Infinity. The default is 0 for withLock, and Infinity for once. */
  wait_ms?: number;
  /** Goes ahead of waiters with a lower one. The default is 0. */
  priority?: number;
  /** Replaces the earlier waiters that said so too. */
  supersede?: boolean;
  /** Is busy at once if this many wait already. */
  max_queue?: number;
  owner?: string;
  note?: string;
  /** Ends the wait, or aborts the work's signal. */
  signal?: AbortSignal;
};

export type LockOptions = LeaseOptions & {
  /** Takes the first of the names that is free, and not all of them. */
  any?: boolean;
  shared?: boolean;
  limit?: number;
  /** How many of the limit it takes. */
  take?: number;
};

/** It needs either `key` or `every`. */
export type JobOptions = LeaseOptions & {
  /** Runs once for this text, such as a version. */
  key?: string;
  /** Runs once in each period: "5m", "1d", "1w" or "1mo". */
  every?: string;
  /** The time zone of the periods, such as "Europe/Berlin". The default is this host's. */
  tz?: string;
  /** How long a success counts. The default is 30 days, or two periods. */
  remember_ms?: number;
};

export type Problem = {
  /** "busy", "lost", "invalid", "unavailable", "unauthorized" or "forbidden". */
  code: string;
  detail: string;
  /** What was invalid. */
  field?: string;
  holders?: Hold[];
  /** The holder is the same owner, in another tab. */
  elsewhere?: boolean;
  /** What ended the wait, if not the time. */
  cause?: "superseded" | "cancelled" | "queue-full";
  taken_by?: string;
  taken_by_name?: string;
  reason?: string;
};

/** A refusal by the service, or the failure to reach it. */
export class DibsError extends Error {
  constructor(problem: Problem);
  code: string;
  problem: Problem;
}

/** Calls the service. Each call rejects with a DibsError, or with its signal's reason. */
export class Client {
  constructor(options?: {
    /** The service's URL, or in Node unix:PATH; by default, where this module came from. */
    service?: string;
    /** Not needed where the service reads the application's cookie, nor on a socket. */
    token?: string;
    /** Gives a new token. */
    refresh?: () => Promise<string>;
  });
  /** Says who the service takes the caller for. */
  me(): Promise<Me>;
  /** Posts to /v1/`verb`. */
  post<T = Hold>(verb: Verb, body: { wait_ms?: number; poll_ms?: number; [field: string]: unknown }, signal?: AbortSignal): Promise<T>;
  /**
   * Runs work under a lease, which it renews and then releases. The signal aborts if the lease is lost, or
   * soon may be. It rejects with the work's own error if there is one, and otherwise with that loss.
   */
  withLock<T>(name: string | string[], work: Work<T>, options?: LockOptions): Promise<T>;
  /**
   * Is withLock, unless the work has succeeded for this key or period, and says whether it ran. A caller who
   * finds it running waits, and runs it only if that run throws or dies.
   */
  once(name: string, work: Work<unknown>, options: JobOptions): Promise<boolean>;
  /** Reads any number of locks. */
  get(names: string | Iterable<string>, signal?: AbortSignal): Promise<Lock[]>;
}

export type State =
  | "claiming" | "held" | "unconfirmed" | "busy" | "elsewhere" | "waiting"
  | "free" | "lost" | "expired" | "idle" | "released" | "error";

/** Reads and writes a widget, or rows, for a draft. The value is anything that JSON can hold. */
export type Hook<T = any> = { read(): T; write(value: T): unknown };

/** Holds a record while its page is open, locks the form whenever it does not, and keeps what is typed. */
export class ClaimElement extends HTMLElement {
  readonly state: State;
  /** This page's hold, while the state is "held" or "unconfirmed". */
  readonly hold: Hold | null;
  /** What the server needs beside the fence to check or release the claim. */
  readonly tab: string;
  /** The form that `for` names, or else the one around the element. */
  readonly form: HTMLFormElement | null;
  /** Whether others may have changed the record since the form was drawn. A refresh clears it. */
  stale: boolean;
  /** Asks for the record, and does not wait if it is busy. */
  claim(): void;
  /** Joins the record's queue. */
  wait(): void;
  /** Ends the hold that the element shows, and takes its place. */
  takeOver(reason: string): void;
  /** Gives up the record, or the wait for it. */
  release(): void;
  /** Goes to `src`, or else reloads the page, without letting the record go. */
  reload(): void;
  /** Says that a script has saved the form. The draft ends, and the record is read again for its new version. */
  saved(): void;
  /** Lets drafts go back into a widget or into rows. The element is the widget's field, or has an id and contains the rows. */
  keep<T>(element: Element, hook: Hook<T>): void;
}

/** Shows who holds a record, and while it is free its own content. */
export class HolderElement extends HTMLElement {
  /** The lock as it was last read, or null if that failed. */
  readonly lock: Lock | null;
}

export type HolderAttributes = { name: string; service?: string; token?: string; "token-url"?: string };
export type ClaimAttributes = HolderAttributes & {
  version?: string;
  src?: string;
  for?: string;
  ttl?: number | string;
  idle?: number | string;
  note?: string;
  "from-tab"?: string;
};

export interface ClaimEvents {
  "dibs-change": CustomEvent<{ state: State; hold: Hold | null }>;
  /** The page has gained the record. Respond with its saved values, by the names of the form's fields. */
  "dibs-refresh": CustomEvent<{ respondWith(record: object | PromiseLike<object>): void }>;
  /** The record has changed. Call preventDefault() if you draw the form again yourself, with its new version. */
  "dibs-redraw": CustomEvent<{ version?: string }>;
  /** The form now builds on this version. */
  "dibs-merge": CustomEvent<{ version: string }>;
}
export interface HolderEvents {
  "dibs-holder-change": CustomEvent<{ state: "held" | "free" | "unknown"; lock: Lock | null }>;
}

declare global {
  interface HTMLElementTagNameMap {
    "dibs-claim": ClaimElement;
    "dibs-draft": HTMLElement;
    "dibs-holder": HolderElement;
  }
  interface GlobalEventHandlersEventMap extends ClaimEvents, HolderEvents {}
}

export type TextKey =
  | "claiming" | "held" | "unconfirmed" | "busy" | "elsewhere" | "waiting" | "free" | "lost" | "broken" | "moved"
  | "expired" | "idle" | "released" | "error" | "since" | "queue" | "reason" | "kept" | "stale" | "warning" | "unavailable"
  | "unauthorized" | "someone" | "why" | "edit" | "wait" | "stopWaiting" | "takeOver" | "continueHere" | "keepEditing"
  | "reload" | "retry" | "cancel" | "saving" | "restored" | "merged" | "unkept" | "unfetched" | "foreign" | "reshaped"
  | "clash" | "leftover" | "yours" | "theirs" | "keepYours" | "useTheirs" | "putBack" | "discard" | "discardDraft"
  | "empty" | "checked" | "unchecked" | "refused" | "lossy" | "rows" | "before" | "removed" | "holder" | "holderQueue" | "unknown";

/** The texts, by lower-case language tag. Change them or add a language: what one lacks is in English. */
export const texts: Record<string, Partial<Record<TextKey, string>>>;
