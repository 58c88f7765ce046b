// The TypeScript SDK 1.x or client 2.x, as the first argument says. See ../sdks.py.
// For 2.x the era may also be the date of a handshake revision.
// CommonJS, because only `require` finds packages through NODE_PATH.

const [major, era, target, calls] = process.argv.slice(2);

function sdk1() {
  const load = (path) => require(`@modelcontextprotocol/sdk/${path}.js`);
  return {
    ...load("client/index"),
    ...load("client/stdio"),
    ...load("client/streamableHttp"),
    question: load("types").ElicitRequestSchema,
    call: (client, params, options) => client.callTool(params, undefined, options),
  };
}

function sdk2() {
  return {
    ...require("@modelcontextprotocol/client"),
    ...require("@modelcontextprotocol/client/stdio"),
    question: "elicitation/create",
    call: (client, params, options) => client.callTool(params, options),
  };
}

async function main(sdk) {
  const client = new sdk.Client(
    { name: "interop", version: "1.0.0" },
    {
      capabilities: { elicitation: {} },
      versionNegotiation: { mode: era === "modern" ? "auto" : "legacy" },
      supportedProtocolVersions: /^\d/.test(era) ? [era] : undefined,
    },
  );
  client.onerror = (error) => {
    console.error(error);
    process.exitCode = 1;
  };
  const transport = target.startsWith("http")
    ? new sdk.StreamableHTTPClientTransport(new URL(target))
    : new sdk.StdioClientTransport({ command: target });
  // Both SDKs tell the transport the revision; 1.x has no other way to learn it.
  let revision;
  const tell = transport.setProtocolVersion?.bind(transport);
  transport.setProtocolVersion = (version) => {
    revision = version;
    tell?.(version);
  };
  await client.connect(transport);

  const tools = (await client.listTools()).tools.map((tool) => tool.name);
  const seen = [];
  for (const { answer, ...params } of JSON.parse(calls)) {
    let questions = 0;
    let progress = false;
    client.setRequestHandler(sdk.question, () => {
      questions += 1;
      return answer;
    });
    const result = await sdk
      .call(client, params, { onprogress: () => (progress = true) })
      .catch((error) => ({ isError: true, content: [{ text: `${error.code} ${error.message}` }] }));
    const text = result.content.map((block) => block.text).join("");
    seen.push({ questions, progress, text, error: result.isError ?? false });
  }
  console.log(JSON.stringify({ revision, tools, calls: seen }));
  // Closing aborts any open stream, which 1.x reports as an error.
  client.onerror = undefined;
  await client.close();
}

main(major === "1" ? sdk1() : sdk2());
