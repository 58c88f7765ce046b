// The TypeScript SDK 1.x on many servers. See ../clients.py for what it reads and prints.
// CommonJS, because only `require` finds packages through NODE_PATH.

const load = (path) => require(`@modelcontextprotocol/sdk/${path}.js`);
const { Client } = load("client/index");
const { StdioClientTransport } = load("client/stdio");
const { StreamableHTTPClientTransport } = load("client/streamableHttp");

const LISTS = {
  "prompts/list": "listPrompts",
  "resources/list": "listResources",
  "resources/templates/list": "listResourceTemplates",
};
const options = { timeout: Number(process.argv[2]) * 1000 };

async function listTools(client) {
  const [names, cursors] = [[], new Set()];
  for (let cursor; !cursors.has(cursor); ) {
    cursors.add(cursor);
    const page = await client.listTools({ cursor }, options);
    if (page.nextCursor !== undefined && cursors.has(page.nextCursor)) break;
    names.push(...page.tools.map((tool) => tool.name));
    cursor = page.nextCursor;
  }
  return names;
}

async function visit({ url, command, args, call, list }) {
  const client = new Client({ name: "interop", version: "1.0.0" });
  const seen = { tools: [], error: null };
  try {
    const transport = url
      ? new StreamableHTTPClientTransport(new URL(url))
      : new StdioClientTransport({ command, args, stderr: "ignore" });
    await client.connect(transport, options);
    seen.tools = await listTools(client);
    if (call) await client.callTool({ name: call, arguments: {} }, undefined, options);
    if (list in LISTS) await client[LISTS[list]]({}, options);
  } catch (error) {
    seen.error = String(error);
  }
  await client.close();
  return seen;
}

async function main() {
  const servers = Object.entries(JSON.parse(require("fs").readFileSync(process.argv[3], "utf8")));
  const visits = servers.map(async ([name, server]) => [name, await visit(server)]);
  console.log(JSON.stringify(Object.fromEntries(await Promise.all(visits))));
}

main();
