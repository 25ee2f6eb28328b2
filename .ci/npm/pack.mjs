// Packs GoReleaser's binaries as npm tarballs: DIST/npm/platforms has one for each system, and DIST/npm the launcher.
//
//   node .ci/npm/pack.mjs DIST
import { execFileSync } from "node:child_process";
import { chmodSync, copyFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";

/** @typedef {{type: string, path: string, goos: string, goarch: string}} Artifact */

const name = "@pantheon/pantheon";
const dist = resolve(process.argv[2] ?? "dist");
/** @type {Artifact[]} */
const artifacts = JSON.parse(readFileSync(join(dist, "artifacts.json"), "utf8"));
/** @type {{version: string}} */
const { version } = JSON.parse(readFileSync(join(dist, "metadata.json"), "utf8"));
/** @type {Record<string, string>} */
const inNode = { windows: "win32", amd64: "x64" };

/**
 * @param {string} into
 * @param {Record<string, unknown>} manifest
 * @param {string} program
 * @param {string[]} texts
 * @returns {void}
 */
function pack(into, manifest, program, ...texts) {
  const folder = mkdtempSync(join(tmpdir(), "pantheon-npm-"));
  try {
    for (const file of [program, "LICENSE", ...texts]) copyFileSync(file, join(folder, basename(file)));
    chmodSync(join(folder, basename(program)), 0o755);
    const repository = { type: "git", url: "git+https://github.com/pantheon/pantheon.git" };
    const whole = { ...manifest, version, license: "MIT", repository, publishConfig: { access: "public" } };
    writeFileSync(join(folder, "package.json"), JSON.stringify(whole, null, 2) + "\n");
    mkdirSync(into, { recursive: true });
    execFileSync("npm", ["pack", "--loglevel=error", "--pack-destination", into], { cwd: folder, stdio: "inherit" });
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** @type {Record<string, string>} */
const optionalDependencies = {};
for (const { path, goos, goarch } of artifacts.filter(({ type }) => type === "Binary")) {
  const [os, cpu] = [inNode[goos] ?? goos, inNode[goarch] ?? goarch];
  const holder = `${name}-${os}-${cpu}`;
  optionalDependencies[holder] = version;
  // Yarn would otherwise leave the binary in a zip file.
  const manifest = { name: holder, description: `The Pantheon binary for ${os} on ${cpu}`, os: [os], cpu: [cpu], preferUnplugged: true };
  pack(join(dist, "npm", "platforms"), manifest, path);
}
const description = "Sets up a team of agents in OpenCode, and proves what each one can do";
pack(join(dist, "npm"), { name, description, bin: { pantheon: "launcher.cjs" }, engines: { node: ">=18" }, optionalDependencies }, ".ci/npm/launcher.cjs", "README.md");
