// A plain server on the TypeScript SDK 2.x, with its defaults and the guards that its manual shows.
// Usage: node typescript2.mts [--http ADDR]

import { createServer } from "node:http";
import {
  localhostHostValidation,
  localhostOriginValidation,
  toNodeHandler,
} from "@modelcontextprotocol/node";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

function make(): McpServer {
  const mcp = new McpServer({ name: "typescript2", version: "1.0.0" });
  mcp.registerTool("echo", { inputSchema: z.object({ text: z.string() }) }, ({ text }) => ({
    content: [{ type: "text", text }],
  }));
  return mcp;
}

const address = process.argv[3];
if (address === undefined) {
  serveStdio(make);
} else {
  const guards = [localhostHostValidation(), localhostOriginValidation()];
  const handle = toNodeHandler(createMcpHandler(make));
  createServer((request, response) => {
    if (guards.every((guard) => guard(request, response))) void handle(request, response);
  }).listen(Number(address.split(":")[1]), "127.0.0.1");
}
