// A plain server on the TypeScript SDK 1.x, with its defaults and a session for each client.
// Usage: node typescript1.mts [--http ADDR]

import { randomUUID } from "node:crypto";
import { createMcpExpressApp } from "@modelcontextprotocol/sdk/server/express.js";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { z } from "zod";

function make(): McpServer {
  const mcp = new McpServer({ name: "typescript1", version: "1.0.0" });
  mcp.registerTool("echo", { inputSchema: { text: z.string() } }, ({ text }) => ({
    content: [{ type: "text", text }],
  }));
  // Over HTTP this question travels on the GET stream, not on the call's own.
  mcp.registerTool("ask", {}, async () => {
    const answer = await mcp.server.elicitInput({
      message: "Go ahead?",
      requestedSchema: { type: "object", properties: { confirm: { type: "boolean" } } },
    });
    return { content: [{ type: "text", text: answer.content?.confirm ? "confirmed" : "refused" }] };
  });
  return mcp;
}

const sessions = new Map<string, StreamableHTTPServerTransport>();

async function open(): Promise<StreamableHTTPServerTransport> {
  const transport: StreamableHTTPServerTransport = new StreamableHTTPServerTransport({
    sessionIdGenerator: randomUUID,
    onsessioninitialized: (id) => void sessions.set(id, transport),
  });
  await make().connect(transport);
  return transport;
}

const address = process.argv[3];
if (address === undefined) {
  await make().connect(new StdioServerTransport());
} else {
  const app = createMcpExpressApp();
  app.all("/mcp", async (request, response) => {
    const transport = sessions.get(request.get("mcp-session-id") ?? "") ?? (await open());
    await transport.handleRequest(request, response, request.body);
  });
  app.listen(Number(address.split(":")[1]), "127.0.0.1");
}
