// Carries out an order of the cases that all clients share. clients/worker_test.go describes it.

import { existsSync, readFileSync, writeFileSync } from "node:fs";
import process from "node:process";
import { setTimeout as sleep } from "node:timers/promises";
import { Client, DibsError } from "../dibs.js";

const order = JSON.parse(process.argv[2]);
const locks = new Client({ service: order.url, token: order.token });
const terms = { wait_ms: order.wait < 0 ? Infinity : order.wait * 1000, ttl_ms: order.ttl * 1000, ...order.options };
const own = new Error("from the work");

async function add(signal) {
  const count = Number(readFileSync(order.counter, "utf8"));
  await sleep(20);
  signal.throwIfAborted();
  writeFileSync(order.counter, String(count + 1));
}

async function work(signal, hold) {
  console.log("held", (hold.holds ?? [hold]).map(({ name }) => name).join(), String(hold.fence), `[${(hold.slots ?? []).join(", ")}]`);
  while (!existsSync("return")) {
    if (existsSync("throw")) throw own;
    const began = Date.now();
    await sleep(20);
    signal.throwIfAborted();
    writeFileSync("step", String(began));
  }
}

async function carryOut() {
  if (order.once) return locks.once(order.name, work, terms);
  do {
    await locks.withLock(order.name, order.counter ? add : work, terms);
    if (order.counter) console.log("added");
  } while (order.counter && !existsSync("return"));
  return true;
}

try {
  console.log((await carryOut()) ? "returned" : "skipped");
} catch (error) {
  if (error !== own && !(error instanceof DibsError)) throw error;
  const code = { unauthorized: "denied", forbidden: "denied" }[error.code] ?? error.code;
  console.log(error === own ? "threw" : `${code} ${error.problem.cause ?? error.problem.reason ?? ""}`);
  console.error(error.message);
}
