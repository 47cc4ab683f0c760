// The cases of withLock, for Node. Its arguments are the service's URL and an admin's token.

import assert from "node:assert/strict";
import { once } from "node:events";
import process from "node:process";
import { test } from "node:test";
import { Client } from "../dibs.js";

const dibs = new Client({ service: process.argv[2], token: process.argv[3] });
const long = { ttl_ms: 600_000 };
const holders = async (name) => (await dibs.get(name))[0].holders;
const never = () => assert.fail("the work ran");

const [realNow, realFetch] = [Date.now, fetch];
let skipped = 0;
Date.now = () => realNow() + skipped;
const skip = (seconds) => (skipped += seconds * 1000);

/** Answers renewals with `handle`, and resolves once it has answered one. */
const onRenewal = (t, handle) =>
  new Promise((resolve) => {
    globalThis.fetch = (url, init) => (url.endsWith("/renew") ? handle(url, init).finally(resolve) : realFetch(url, init));
    t.after(() => (globalThis.fetch = realFetch));
  });

test("workers with one token take turns", async () => {
  let inside = 0;
  const work = async (_, hold) => {
    assert.equal(++inside, 1);
    assert.equal(hold.lease, undefined); // so that logging the hold leaks nothing
    await assert.rejects(dibs.withLock("turns", never), { code: "busy" });
    inside--;
    return hold.fence;
  };
  const fences = await Promise.all([1, 2, 3].map(() => dibs.withLock("turns", work, { wait_ms: 60_000 })));
  assert.equal(new Set(fences).size, 3);
  assert.deepEqual(await holders("turns"), []);
});

test("shared holders run together", () =>
  dibs.withLock("shared", () => dibs.withLock("shared", async () => assert.equal((await holders("shared")).length, 2), { shared: true }), { shared: true }));

test("it renews, also after a failure", (t) =>
  dibs.withLock("renewed", async (signal, hold) => {
    skip(201);
    await onRenewal(t, () => Promise.reject(new TypeError("offline")));
    await holders("renewed");
    skip(121);
    await onRenewal(t, realFetch);
    assert.ok((await holders("renewed"))[0].expires_at > hold.expires_at);
    assert.ok(!signal.aborted);
  }, long));

test("a break aborts the signal, and is reported though the work returns", () =>
  assert.rejects(dibs.withLock("broken", async (signal, { fence }) => {
    await dibs.post("break", { name: "broken", fence, reason: "stuck" });
    skip(201);
    await once(signal, "abort");
  }, long), (error) => error.code === "lost" && error.problem.reason === "stuck"));

test("a break that only the release hears of is reported", () =>
  assert.rejects(dibs.withLock("late", (_, { fence }) => dibs.post("break", { name: "late", fence }), long), { code: "lost" }));

test("a silent service aborts the signal before the lease can lapse", (t) =>
  assert.rejects(dibs.withLock("silent", async (signal) => {
    onRenewal(t, () => new Promise(() => {}));
    skip(481);
    await once(signal, "abort");
  }, long), { code: "lost", message: /not renewed in time/ }));

test("the work's own error comes first, and the lock is freed", async () => {
  const own = new Error("mine");
  await assert.rejects(dibs.withLock("own", () => (skip(481), Promise.reject(own)), long), own);
  assert.deepEqual(await holders("own"), []);
});

test("the caller's signal ends a wait, and reaches the work", async () => {
  const caller = new AbortController();
  await dibs.withLock("cancelled", async (signal) => {
    const waiting = dibs.withLock("cancelled", never, { wait_ms: 60_000, signal: caller.signal });
    caller.abort();
    await assert.rejects(waiting, { name: "AbortError" });
    assert.ok(signal.aborted);
  }, { signal: caller.signal });
});

test("bad input is refused", async () => {
  await assert.rejects(dibs.withLock("bad", { wait_ms: 5 }, never), { code: "invalid", message: /work/ });
  await assert.rejects(dibs.withLock("bad", never, { ttl: 5 }), { code: "invalid", message: /ttl/ });
});
