// Written by `pantheon install`. OpenCode 1 does not tell an MCP server which
// session is calling, so this passes the id as an argument. OpenCode 2 sends
// it by itself, and runs only the empty `setup`.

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

export default {
  id: "pantheon-session",
  server: async () => ({ "tool.execute.before": fillSession }),
  setup() {},
}
