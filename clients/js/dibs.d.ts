/** A refusal by the service, or the failure to reach it. */
export class DibsError extends Error {
    /** @param {Problem} problem */
    constructor(problem: Problem);
    code: string;
    problem: Problem;
}
/** Calls the service. */
export class Client {
    /**
     * @param {object} [options]
     * @param {string} [options.service] The service's URL; by default, where this module came from.
     * @param {string} [options.token] Not needed where the service reads the application's cookie.
     * @param {() => Promise<string>} [options.refresh] Gives a new token.
     */
    constructor({ service, token, refresh }?: {
        service?: string | undefined;
        token?: string | undefined;
        refresh?: (() => Promise<string>) | undefined;
    });
    /** Says who the service takes the caller for. @returns {Promise<{owner: string, role: "user" | "service" | "admin", prefixes?: string[] | null}>} */
    me(): Promise<{
        owner: string;
        role: "user" | "service" | "admin";
        prefixes?: string[] | null;
    }>;
    /**
     * Posts to /v1/`verb`. It rejects with a DibsError, or with the signal's reason.
     * @template [T=Hold]
     * @param {"claim" | "claim-all" | "claim-any" | "renew" | "check" | "release" | "take-over" | "break"} verb
     * @param {{wait_ms?: number, [field: string]: unknown}} body
     * @param {AbortSignal} [signal]
     * @returns {Promise<T>}
     */
    post<T = Hold>(verb: "claim" | "claim-all" | "claim-any" | "renew" | "check" | "release" | "take-over" | "break", body: {
        wait_ms?: number;
        [field: string]: unknown;
    }, signal?: AbortSignal): Promise<T>;
    /**
     * Reads any number of locks.
     * @param {string | Iterable<string>} names
     * @param {AbortSignal} [signal]
     * @returns {Promise<Lock[]>}
     */
    get(names: string | Iterable<string>, signal?: AbortSignal): Promise<Lock[]>;
    #private;
}
/** @typedef {keyof typeof english} TextKey */
/**
 * The texts, by lower-case language tag. Change them or add a language: what one lacks is in English.
 * @type {Record<string, Partial<Record<TextKey, string>>>}
 */
export const texts: Record<string, Partial<Record<TextKey, string>>>;
/** Holds a record while its page is open, and locks the form whenever it does not. It fires "dibs-change". */
export class ClaimElement extends HTMLElement {
    static observedAttributes: string[];
    get state(): State;
    /** This page's hold, while the state is "held" or "unconfirmed". */
    get hold(): Hold | null;
    /** What the server needs beside the fence to check or release the claim. */
    get tab(): string;
    set stale(stale: boolean);
    /** Whether others may have changed the record since the page loaded. Clear it once the form is up to date. */
    get stale(): boolean;
    /** The form that `for` names, or else the one around the element. @returns {HTMLFormElement | null} */
    get form(): HTMLFormElement | null;
    /** Asks for the record, and does not wait if it is busy. */
    claim(): void;
    /** Joins the record's queue. */
    wait(): void;
    /** Ends the hold that the element shows, and takes its place. @param {string} reason */
    takeOver(reason: string): void;
    /** Gives up the record, or the wait for it. */
    release(): void;
    /** Reloads the page without letting the record go. */
    reload(): void;
    connectedCallback(): void;
    disconnectedCallback(): void;
    attributeChangedCallback(): void;
    #private;
}
/** Shows who holds a record, and while it is free its own content. It fires "dibs-holder-change". */
export class HolderElement extends HTMLElement {
    static observedAttributes: string[];
    /** The lock as it was last read, or null if that failed. */
    get lock(): Lock | null;
    connectedCallback(): void;
    disconnectedCallback(): void;
    attributeChangedCallback(): void;
    #private;
}
/**
 * One holder of a lock. What is not known is null.
 */
export type Hold = {
    name: string;
    owner: string | null;
    owner_name?: string | undefined;
    note: string | null;
    fence: number | null;
    since: string | null;
    expires_at: string | null;
    /**
     * The time left.
     */
    ttl_ms: number | null;
    kind: "lease" | "claim" | "foreign";
    /**
     * In the answer to a renewal or a check.
     */
    waiters?: Waiter[] | undefined;
};
export type Waiter = {
    owner: string;
    owner_name?: string;
    note: string;
    since: string;
};
export type Lock = {
    name: string;
    holders: Hold[];
    held: number;
    waiters: Waiter[];
    waiting: number;
};
export type Problem = {
    /**
     * "busy", "lost", "invalid", "unavailable", "unauthorized" or "forbidden".
     */
    code: string;
    detail: string;
    /**
     * What was invalid.
     */
    field?: string | undefined;
    holders?: Hold[] | undefined;
    /**
     * The holder is the same owner, in another tab.
     */
    elsewhere?: boolean | undefined;
    taken_by?: string | undefined;
    taken_by_name?: string | undefined;
    reason?: string | undefined;
};
export type State = "claiming" | "held" | "unconfirmed" | "busy" | "elsewhere" | "waiting" | "free" | "lost" | "expired" | "idle" | "released" | "error";
export type TextKey = keyof typeof english;
declare namespace english {
    let claiming: string;
    let held: string;
    let unconfirmed: string;
    let busy: string;
    let elsewhere: string;
    let waiting: string;
    let free: string;
    let lost: string;
    let broken: string;
    let moved: string;
    let expired: string;
    let idle: string;
    let released: string;
    let error: string;
    let since: string;
    let queue: string;
    let reason: string;
    let kept: string;
    let stale: string;
    let warning: string;
    let unavailable: string;
    let unauthorized: string;
    let someone: string;
    let why: string;
    let edit: string;
    let wait: string;
    let stopWaiting: string;
    let takeOver: string;
    let continueHere: string;
    let keepEditing: string;
    let reload: string;
    let retry: string;
    let cancel: string;
    let holder: string;
    let holderQueue: string;
    let unknown: string;
}
export {};
