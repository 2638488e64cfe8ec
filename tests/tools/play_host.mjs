// Stands in for a tool that loads one of teamai's plugins: `node play_host.mjs TOOL PLUGIN`.
// Reads a list of steps, `[event, toolName, input]`, and prints a list of what each came to: the
// context of a prompt, the reason for a refusal, or nothing.
import assert from "node:assert/strict"
import { readFileSync } from "node:fs"

const [tool, file] = process.argv.slice(2)
const source = `data:text/javascript,${encodeURIComponent(readFileSync(file, "utf8"))}`
const plugin = (await import(source)).default
const handlers = {}
const api = { on: (event, handler) => (handlers[event] = handler) }
const cwd = process.cwd()

function pi(base, stop) {
  plugin(api)
  const ctx = { cwd, sessionManager: { getSessionId: () => "s1" } }
  return {
    start: () => handlers.session_start({ reason: "startup" }, ctx),
    async prompt() {
      const reply = await handlers.before_agent_start({ prompt: "hi", systemPrompt: base }, ctx)
      const whole = reply?.systemPrompt ?? base
      assert.deepEqual(whole.slice(0, base.length), base)
      return [whole.slice(base.length)].flat().join("\n")
    },
    async before(toolName, input) {
      const reply = await handlers.tool_call({ toolName, input }, ctx)
      return reply?.block && reply.reason
    },
    after: (toolName, input) => handlers.tool_result({ toolName, input, content: [] }, ctx),
    stop: () => handlers[stop]({}, ctx),
  }
}

const hosts = {
  pi: () => pi("Base.", "agent_end"),
  omp: () => pi(["Base."], "session_stop"),
  openclaw() {
    // The gateway runs outside the workspace.
    process.chdir("/")
    plugin.register(api)
    const ctx = { sessionId: "s1" }
    return {
      start() {},
      async prompt() {
        const place = { ...ctx, workspaceDir: cwd }
        return (await handlers.before_prompt_build({ prompt: "hi" }, place))?.prependContext
      },
      async before(toolName, params) {
        const reply = await handlers.before_tool_call({ toolName, params }, ctx)
        return reply?.block && reply.blockReason
      },
      after: (toolName, params) => handlers.after_tool_call({ toolName, params, result: "" }, ctx),
      stop: () => handlers.agent_end({}, ctx),
    }
  },
  amp() {
    plugin(api)
    const thread = { id: "s1" }
    return {
      start: () => handlers["session.start"]({ thread }),
      prompt: async () => (await handlers["agent.start"]({ thread, message: "hi" })).message?.content,
      async before(name, input) {
        const { action, message } = await handlers["tool.call"]({ thread, tool: name, input })
        assert.equal(action, message ? "reject-and-continue" : "allow")
        return message
      },
      after: (name, input) => handlers["tool.result"]({ thread, tool: name, input }),
      stop: () => handlers["agent.end"]({ thread }),
    }
  },
  async opencode() {
    const hooks = await plugin.server({ directory: cwd })
    const sessionID = "s1"
    const event = (type) => hooks.event({ event: { type, properties: { sessionID } } })
    return {
      start: () => event("session.created"),
      async prompt() {
        const system = []
        await hooks["chat.message"]({ sessionID }, { parts: [{ type: "text", text: "hi" }] })
        await hooks["experimental.chat.system.transform"]({ sessionID }, { system })
        return system.join("\n")
      },
      before: (name, args) =>
        hooks["tool.execute.before"]({ sessionID, tool: name }, { args }).catch((why) => why.message),
      after: (name, args) => hooks["tool.execute.after"]({ sessionID, tool: name, args }, {}),
      stop: async () => void (await event("session.idle")),
    }
  },
}

hosts.kilo = hosts.opencode

const host = await hosts[tool]()
const results = []
for (const [event, name, input] of JSON.parse(readFileSync(0, "utf8"))) {
  results.push((await host[event](name, input)) || "")
}
console.log(JSON.stringify(results))
