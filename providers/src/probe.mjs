// Stands in for the tool that loads teamai's plugin. Arguments: the tool's id and the plugin's path.
// It reads a JSON list of calls, and prints for each the reason of the refusal, or null.
import { readFileSync } from "node:fs"

const [id, path] = process.argv.slice(-2)
const calls = JSON.parse(readFileSync(0, "utf8"))
// As text, since the file's name may end in `.ts`.
const plugin = (await import(`data:text/javascript;base64,${readFileSync(path, "base64")}`)).default
const handlers = {}
const api = { on: (event, handler) => (handlers[event] = handler) }

async function refusal({ session_id: session, cwd, tool_name: name, tool_input: input }) {
  if (id === "opencode" || id === "kilo") {
    const before = (await plugin.server({ directory: cwd }))["tool.execute.before"]
    return before({ sessionID: session, tool: name }, { args: input }).then(() => null, (error) => error.message)
  }
  if (id === "openclaw") {
    plugin.register(api)
    const context = { sessionId: session, workspaceDir: cwd }
    const answer = await handlers.before_tool_call({ toolName: name, params: input }, context)
    return answer?.block ? answer.blockReason : null
  }
  plugin(api)
  if (id === "amp") {
    const call = { thread: { id: session }, tool: name, input }
    const answer = await handlers["tool.call"](call, { ui: { notify() {} } })
    return answer?.action === "reject-and-continue" ? answer.message : null
  }
  const context = { cwd, hasUI: false, sessionManager: { getSessionId: () => session } }
  const answer = await handlers.tool_call({ toolName: name, input }, context)
  return answer?.block ? answer.reason : null
}

const reasons = []
for (const call of calls) reasons.push(await refusal(call))
console.log(JSON.stringify(reasons))
