// `echo` on the official TypeScript SDK, straight on node:http with JSON replies.
// Usage: node server.mjs [--http ADDR]

import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const echo = { description: "Send the text back.", inputSchema: z.object({ text: z.string() }) };

function makeServer(): McpServer {
  const server = new McpServer({ name: "peer-typescript", version: "0.0.0" });
  server.registerTool("echo", echo, ({ text }) => ({ content: [{ type: "text", text }] }));
  return server;
}

const address = process.argv[2] === "--http" ? process.argv[3] : undefined;
if (address === undefined) {
  serveStdio(makeServer);
} else {
  const { hostname, port } = new URL(`http://${address}`);
  const handler = toNodeHandler(createMcpHandler(makeServer));
  const http = createServer({ keepAliveTimeout: 120_000 }, (request, response) => {
    void handler(request, response);
  });
  http.listen({ host: hostname, port: Number(port), backlog: 4096 }, () => {
    console.error(`listening on http://${hostname}:${(http.address() as AddressInfo).port}/mcp`);
  });
}
