// OpenCode and Kilo CLI: `server` is for version 1 and `setup` for version 2. This is what both share.
function project(cwd, show) {
  const team = bridge("__TOOL__")
  const stops = new Set()
  // A session that was not seen to be created is a resumed one.
  const known = (id, source = "resume", subagent = false) => {
    team.session({ id, cwd, show }, source, subagent)
    return { id, cwd, show }
  }

  return {
    event(type, data) {
      const id = data?.sessionID ?? data?.info?.id
      if (!id) return
      if (type === "session.created") known(id, "startup", Boolean((data.info ?? data).parentID))
      if (type === "session.deleted") team.forget(id)
      if (type === "session.idle") {
        const stop = team.stop({ id, cwd, show }).then(() => stops.delete(stop))
        stops.add(stop)
        return stop
      }
    },
    prompt: (id, prompt) => team.prompt(known(id), prompt),
    context: async (id) => (id ? team.context(known(id)) : []),
    async before(id, name, input) {
      const reason = await team.before({ id, cwd, show }, name, input)
      if (reason) throw new Error(reason)
    },
    after: (id, name, input, result) => team.after({ id, cwd, show }, name, input, result),
    // `opencode run` exits as soon as the session is idle.
    finish: () => Promise.all(stops),
  }
}

async function server({ directory, worktree, client } = {}) {
  const toast = (message) => client.tui.showToast({ body: { message, variant: "warning" } })
  const team = project(directory ?? worktree, toast)
  return {
    event: async (input) => team.event(input?.event?.type, input?.event?.properties),
    "chat.message": (input, output) => {
      const texts = (output?.parts ?? []).filter((part) => part?.type === "text")
      return team.prompt(input?.sessionID, texts.map((part) => part.text).join("\n"))
    },
    "experimental.chat.system.transform": async (input, output) => {
      output?.system?.push(...(await team.context(input?.sessionID)))
    },
    "tool.execute.before": (call, output) => team.before(call?.sessionID, call?.tool, output?.args),
    "tool.execute.after": (call, output) =>
      team.after(call?.sessionID, call?.tool, call?.args, output?.output ?? output?.content),
    dispose: team.finish,
  }
}

async function setup(ctx) {
  // Late releases of OpenCode 1 call this as well as `server`, without these hooks.
  if (!ctx?.tool?.hook || !ctx.session?.hook) return
  const cwd = ctx.location?.directory
  const team = project(cwd, () => {})
  const context = async (event) => {
    for (const text of await team.context(event?.sessionID)) event.system?.push({ type: "text", text })
  }
  const hooks = [
    [ctx.session, "prompt", (event) => team.prompt(event?.sessionID, event?.prompt?.text)],
    [ctx.session, "context", context],
    [ctx.session, "compaction", context],
    [ctx.tool, "execute.before", (call) => team.before(call?.sessionID, call?.tool, call?.input)],
    [ctx.tool, "execute.after", (call) =>
      team.after(call?.sessionID, call?.tool, call?.input, call?.result ?? call?.error)],
  ]
  const registered = await Promise.allSettled(hooks.map(async ([on, name, run]) => on.hook(name, run)))

  const abort = new AbortController()
  const listen = async () => {
    for await (const { type, data, location } of await ctx.event.subscribe({ signal: abort.signal })) {
      // One server can hold several projects, each with its own copy of this plugin.
      if ((location?.directory ?? cwd) === cwd) team.event(type, data)
    }
  }
  listen().catch(() => {})

  return async () => {
    abort.abort()
    await Promise.allSettled([team.finish(), ...registered.map(async ({ value }) => value?.dispose())])
  }
}

export default { id: "teamai-hooks", server, setup }
