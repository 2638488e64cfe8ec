// Drives `teamai mcp serve` with the official SDK, and prints what it saw as JSON.
// Arguments: `stdio PROGRAM` or `http URL TOKEN`.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const [kind, target, token] = process.argv.slice(2);
const transport =
  kind === "stdio"
    ? new StdioClientTransport({ command: target, args: ["mcp", "serve"], env: process.env })
    : new StreamableHTTPClientTransport(new URL(target), {
        requestInit: { headers: { Authorization: `Bearer ${token}` } },
      });
const client = new Client({ name: "test", version: "1" });
const errors = [];
client.onerror = (error) => errors.push(String(error));
await client.connect(transport);
await client.ping();

// After this, the SDK checks each result against its tool's output schema.
const { tools } = await client.listTools();
const call = (name, input) => client.callTool({ name, arguments: input });
const seen = {
  server: client.getServerVersion().name,
  tools: tools.map((tool) => tool.name),
  read: await call("Read", { file_path: "README.md" }),
  glob: await call("Glob", { pattern: "*.md" }),
  grep: await call("Grep", { pattern: "project" }),
  status: await call("GitStatus", {}),
  write: await call("Write", { file_path: "new.txt", content: "x" }),
  why: await call("why", { subject: "deploy" }),
  prompts: (await client.listPrompts()).prompts.map((prompt) => prompt.name),
  prompt: await client.getPrompt({ name: "deploy" }),
  errors: [...errors],
};
await transport.terminateSession?.();
await client.close();
console.log(JSON.stringify(seen));
