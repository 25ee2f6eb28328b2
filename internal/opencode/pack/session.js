// Written by `pantheon install`. It tells the servers which session is calling,
// which OpenCode 2 does by itself, and hands an agent what `pantheon memory digest`
// has for it: the project's notes, and after a compaction its goal and checkpoint.
// It also shows the rules those parts of a reader's command line that the host hides.

import { execFile } from "node:child_process"

/** Tools that always act for the calling session. */
const OWN_SESSION = new Set([
  "pantheon-persistence_goal_create",
  "pantheon-persistence_goal_get",
  "pantheon-persistence_goal_update",
  "pantheon-persistence_goal_done",
  "pantheon-vision_vision_describe",
  "pantheon-vision_vision_ocr",
  "pantheon-vision_vision_analyze",
])

/** Tools that may name another session, or with `legacy` none. */
const ANY_SESSION = new Set([
  "pantheon-persistence_context_save",
  "pantheon-persistence_context_get",
])

/**
 * @param {{tool: string, sessionID: string}} call
 * @param {{args?: {session_id?: string, legacy?: boolean}}} output
 * @returns {Promise<void>}
 */
async function fillSession({ tool, sessionID }, { args }) {
  if (!args) return
  const unnamed = !args.session_id && !args.legacy
  if (OWN_SESSION.has(tool) || (ANY_SESSION.has(tool) && unnamed)) args.session_id = sessionID
}

/** The built-in agents that have a shell and may not edit. */
const READERS = new Set(["iris", "nyx", "themis"])

/** A command that does nothing, and that none of their rules allows. */
const ASK = ": may-write; "

/** No host judges these, though they decide what a later command does. */
const UNJUDGED = /^(export|declare|typeset|local|readonly|unset|let|for|select|while|until|if|case|function|coproc|time|cd|pushd)$/

/**
 * A line is plain when it is just programs with literal arguments, so that a rule sees all that it does.
 * @param {string} line
 * @returns {boolean}
 */
function isPlain(line) {
  const quoted = /'[^']*'|"[^"\\$`]*"/g
  const inFlag = /(^|\s)(-[^\s='"]*['"]|['"]+-)/
  const bare = line.replace(quoted, "Q")
  if (/[<>$`(){}\\'"#]/.test(bare) || inFlag.test(line.replace(/(\s-m|=) ?("[^"]*"|'[^']*')/g, "$1 Q"))) return false
  return bare.split(/[|&;\n]+/).every((command) => {
    const [program, ...words] = command.trim().split(/\s+/)
    return program === "" || (/^[a-z][\w.-]*$/.test(program) && !UNJUDGED.test(program) && !words.some((word) => /^-[^=]*[*?[]/.test(word)))
  })
}

/**
 * OpenCode 1 asks no rule about `> file`, or a redirection late in a chain, and neither host about `export`.
 * @param {string | undefined} agent
 * @param {{command?: unknown} | undefined} args
 * @returns {void}
 */
function showToRules(agent, args) {
  if (!READERS.has(agent ?? "") || typeof args?.command !== "string") return
  if (!args.command.startsWith(ASK) && !isPlain(args.command)) args.command = ASK + args.command
}

/** @typedef {{command?: readonly string[], url?: string}} Entry */
/** @typedef {{type: string, text?: string}} Part */
/** @typedef {{session: string, agent: string, compaction?: string}} Moment */

const MEMORY = "pantheon-memory"
const REMEMBERED_DIGESTS = 500

/**
 * A digest is kept until the next compaction, so that the provider's cache of the prompt holds.
 * @param {string} version
 * @param {string} directory
 * @returns {(entry: Entry | undefined, moment: Moment) => Promise<string>}
 */
function digests(version, directory) {
  /** @type {Map<string, Promise<string>>} */
  const known = new Map()
  return async (entry, { session, agent, compaction }) => {
    const program = entry?.url ? "pantheon" : entry?.command?.[1] === "serve" && entry.command.join(" ").includes("--memory") && entry.command[0]
    if (!program) return ""
    const key = JSON.stringify([session, agent, compaction])
    const args = ["memory", "digest", "--json", `--opencode-version=${version}`, `--agent=${agent}`]
    if (compaction) args.push(`--session=${session}`)
    const digest = known.get(key) ?? run(program, args, directory)
    known.delete(key)
    known.set(key, digest)
    if (known.size > REMEMBERED_DIGESTS) known.delete(known.keys().next().value ?? "")
    return digest
  }
}

/**
 * A failure gives nothing, and never stops the session.
 * @param {string} program
 * @param {string[]} args
 * @param {string} cwd
 * @returns {Promise<string>}
 */
function run(program, args, cwd) {
  return new Promise((resolve, reject) => {
    execFile(program, args, { cwd, timeout: 10_000, windowsHide: true }, (error, output) => (error ? reject(error) : resolve(output)))
  })
    .then((output) => JSON.parse(output).text ?? "")
    .catch(() => "")
}

/**
 * A project and the global config may each have this plugin.
 * @param {readonly Part[]} parts
 * @param {string} text
 * @returns {boolean}
 */
const lacks = (parts, text) => text !== "" && !parts.some((part) => part.text === text)

/**
 * OpenCode 1.
 * @param {{directory: string}} host
 */
async function server({ directory }) {
  const digest = digests("v1", directory)
  /** @type {Entry | undefined} */
  let entry
  /** @type {Set<string>} */
  const summarising = new Set()
  /** @type {Map<string, string>} */
  const agents = new Map()
  return {
    /**
     * @param {{tool: string, sessionID: string}} call
     * @param {{args?: {session_id?: string, legacy?: boolean, command?: unknown}}} output
     */
    "tool.execute.before": async (call, output) => {
      if (call.tool === "bash") showToRules(agents.get(call.sessionID), output.args)
      await fillSession(call, output)
    },
    /** @param {{mcp?: Record<string, Entry>}} config */
    config: async (config) => void (entry = config.mcp?.[MEMORY]),
    /** @param {{sessionID: string}} call */
    "experimental.session.compacting": async ({ sessionID }) => void summarising.add(sessionID),
    /**
     * @param {unknown} _
     * @param {{messages: {info: {id: string, role: string, sessionID: string, agent: string}, parts: Part[]}[]}} request
     */
    "experimental.chat.messages.transform": async (_, { messages }) => {
      const asked = messages.filter(({ info }) => info.role === "user")
      const last = asked.at(-1)?.info
      if (!last || summarising.delete(last.sessionID)) return
      agents.set(last.sessionID, last.agent)
      const compaction = asked.findLast(({ parts }) => parts.some((part) => part.type === "compaction"))
      const text = await digest(entry, { session: last.sessionID, agent: last.agent, compaction: compaction?.info.id })
      const { info, parts } = asked[0]
      const part = { id: `${info.id}-recall`, messageID: info.id, sessionID: info.sessionID, type: "text", synthetic: true, text }
      if (lacks(parts, text)) asked[0].parts = [part, ...parts]
    },
  }
}

/** @typedef {{id?: string, role: string, content: readonly Part[]}} Message */

/**
 * OpenCode 2. Version 1 calls this too, with a host that has no sessions.
 * @param {{
 *   location: {directory: string},
 *   mcp: {transform(edit: (servers: {get(name: string): Entry | undefined}) => void): Promise<unknown>},
 *   session?: {hook(name: "context", edit: (request: {sessionID: string, agent: string, messages: Message[]}) => Promise<void>): Promise<unknown>},
 *   tool: {hook(name: "execute.before", edit: (call: {tool: string, agent: string, input: {command?: unknown}}) => void): Promise<unknown>},
 * }} host
 * @returns {Promise<void>}
 */
async function setup(host) {
  if (!host.session?.hook) return
  await host.tool.hook("execute.before", ({ tool, agent, input }) => {
    if (tool === "shell") showToRules(agent, input)
  })
  const digest = digests("v2", host.location.directory)
  /** @type {Entry | undefined} */
  let entry
  await host.mcp.transform((servers) => void (entry = servers.get(MEMORY)))
  await host.session.hook("context", async ({ sessionID, agent, messages }) => {
    const first = messages.findIndex(({ role }) => role === "user")
    if (first < 0) return
    const compaction = messages.findLast(({ role, content }) => role === "user" && content.some((part) => part.text?.startsWith("<conversation-checkpoint>")))
    const text = await digest(entry, { session: sessionID, agent, compaction: compaction && (compaction.id ?? "once") })
    const { content } = messages[first]
    const apart = text && `${text}\n\n` // the host joins a message's parts with nothing between
    if (lacks(content, apart)) messages[first] = { ...messages[first], content: [{ type: "text", text: apart }, ...content] }
  })
}

export default { id: "pantheon-session", server, setup }
