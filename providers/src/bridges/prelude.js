// Written by teamai, which also removes it. It passes this tool's events to `teamai hook-dispatch`,
// where the team's hooks run.
import { spawn } from "node:child_process"
import { homedir } from "node:os"
import { join } from "node:path"

const NAME = process.platform === "win32" ? "teamai.exe" : "teamai"
const PROGRAM = join(homedir(), ".teamai", "bin", "hooks", NAME)
const GONE = {
  systemMessage: `teamai: ${PROGRAM} is gone or broken, so team hooks and denies are off. Run \`teamai pull\`.`,
}

// Resolves to teamai's reply, or to `undefined` if it could not start or did not finish.
function dispatch(tool, event, payload, timeout) {
  return new Promise((resolve) => {
    const input = JSON.stringify(payload)
    const child = spawn(PROGRAM, ["hook-dispatch", event, "--tool", tool], {
      stdio: ["pipe", "pipe", "ignore"],
      windowsHide: true,
    })
    // With spawn's own timeout, a missing program would keep the tool from exiting.
    const timer = setTimeout(() => child.kill(), timeout)
    const end = (text) => {
      clearTimeout(timer)
      resolve(text)
    }
    let output = ""
    child.on("error", () => end())
    child.on("close", (code) => end(code === 0 ? output || "{}" : undefined))
    child.stdout.setEncoding("utf8").on("data", (text) => (output += text))
    child.stdin.on("error", () => {}).end(input)
  })
    .then((output) => JSON.parse(output))
    .catch(() => undefined)
}

// The five events of one tool. None of them throws. Each takes a `place`: the session's `id`, its
// `cwd`, and optionally `show`, which tells the member something. `beforeMs` is for a tool that
// blocks a call whose handler is late.
// oxlint-disable-next-line no-unused-vars -- each tool's own part follows this one
function bridge(tool, { beforeMs = 610_000 } = {}) {
  const sessions = new Map()
  let started = 0

  async function send(event, { id, cwd, show }, fields) {
    const timeout = event === "pre-tool-use" ? beforeMs : 610_000
    let reply = await dispatch(tool, event, { session_id: id, cwd, ...fields }, timeout)
    // Asked about a call with no name, teamai refuses at once wherever denies are in force.
    if (event === "pre-tool-use") reply ??= await dispatch(tool, event, { session_id: id, cwd }, 1500)
    reply ??= event === "session-start" ? GONE : {}
    if (reply.systemMessage) Promise.resolve(reply.systemMessage).then(show).catch(() => {})
    return reply.hookSpecificOutput ?? {}
  }

  // Starts a session once. A subagent's gets the context, but as in Claude Code it is no new
  // start, and has no prompt and no Stop.
  function session(place, source = "startup", subagent = false) {
    if (!sessions.has(place.id)) {
      // The tool read its settings once, before its first session.
      const start = send("session-start", place, { source, repeat: subagent, reused: started++ > 0 })
      sessions.set(place.id, { source, subagent, start, requests: 0 })
    }
    return sessions.get(place.id)
  }

  return {
    session,
    forget: (id) => sessions.delete(id),
    async prompt(place, prompt) {
      const state = session(place)
      await state.start
      if (!state.subagent) state.prompt = await send("prompt-submit", place, { prompt })
    },
    // What to add to a request. A tool that `keeps` it in the conversation gets the start's only
    // once; for any other, SessionStart runs again.
    async context(place, { keeps } = {}) {
      const state = session(place)
      const again = () => send("session-start", place, { source: state.source, repeat: true })
      const start = state.requests++ ? !keeps && (await again()) : await state.start
      return [start.additionalContext, state.prompt?.additionalContext].filter(Boolean)
    },
    // Resolves to the reason, if the call must not run.
    async before(place, tool_name, tool_input) {
      const reply = await send("pre-tool-use", place, { tool_name, tool_input })
      return reply.permissionDecision === "deny" ? reply.permissionDecisionReason : undefined
    },
    async after(place, tool_name, tool_input, tool_response) {
      await send("post-tool-use", place, { tool_name, tool_input, tool_response })
    },
    async stop(place) {
      if (!sessions.get(place.id)?.subagent) await send("stop", place)
    },
  }
}
