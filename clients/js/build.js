// Bundles src/ into the one file that the service and both packages carry.
// With --check it writes nothing, and fails if a copy is out of date.

import { readFileSync, writeFileSync } from "node:fs";
import process from "node:process";
import { buildSync } from "esbuild";

const [bundle] = buildSync({
  absWorkingDir: import.meta.dirname,
  entryPoints: ["src/index.js"],
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2023",
  lineLimit: 200,
  banner: { js: "// Code generated from dibs's clients/js/src by `npm run build`. DO NOT EDIT. MIT licence." },
  write: false,
}).outputFiles;

for (const path of ["dibs.js", "../php/browser/dibs.js"]) {
  const file = new URL(path, import.meta.url);
  if (!process.argv.includes("--check")) {
    writeFileSync(file, bundle.text);
  } else if (readFileSync(file, "utf8") !== bundle.text) {
    console.error(`${file.pathname} is out of date: run npm run build`);
    process.exitCode = 1;
  }
}
