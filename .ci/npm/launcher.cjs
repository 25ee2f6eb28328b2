#!/usr/bin/env node
// Starts the binary from the package that npm chose for this system. No server
// entry runs this: `pantheon install` copies the binary out and names the copy.
"use strict";
const { spawn } = require("node:child_process");
const { isatty } = require("node:tty");

/** @type {{name: string, optionalDependencies: Record<string, string>}} */
const manifest = require(`${__dirname}/package.json`);

/**
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  console.error(`pantheon: ${message}`);
  process.exit(1);
}

/** @returns {string} */
function binary() {
  const system = `${process.platform}-${process.arch}`;
  const holder = `${manifest.name}-${system}`;
  if (!(holder in manifest.optionalDependencies)) fail(`there is no build for ${system}; compile one with Go`);
  try {
    return require.resolve(`${holder}/${process.platform === "win32" ? "pantheon.exe" : "pantheon"}`);
  } catch {
    return fail(`the package ${holder} is missing; install ${manifest.name} again, with --include=optional`);
  }
}

const child = spawn(binary(), process.argv.slice(2), { stdio: "inherit" });
for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP"])) {
  // A terminal sends Ctrl-C to the child itself, and a second one would cut its clearing up short.
  process.on(signal, () => (signal === "SIGINT" && isatty(2)) || child.kill(signal));
}
child.on("error", (error) => fail(error.message));
child.on("exit", (code, signal) => {
  if (signal) process.removeAllListeners(signal).kill(process.pid, signal);
  process.exitCode = code ?? 1;
});
