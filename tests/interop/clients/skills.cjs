// The TypeScript client 2.x lists a server's skills and verifies every file. See ../served_skills.py.

const { Client, StreamableHTTPClientTransport } = require("@modelcontextprotocol/client");
const { SkillsClient, DIRECTORY_MIME_TYPE } = require("@modelcontextprotocol/client/ext/skills");
const { StdioClientTransport } = require("@modelcontextprotocol/client/stdio");

async function filesUnder(skills, directory) {
  const files = [];
  for (const { uri, mimeType } of (await skills.readDirectory(directory)).resources) {
    files.push(...(mimeType === DIRECTORY_MIME_TYPE ? await filesUnder(skills, uri) : [uri]));
  }
  return files;
}

async function main(target) {
  const options = { versionNegotiation: { mode: "auto" } };
  const client = new Client({ name: "interop", version: "1.0.0" }, options);
  await client.connect(
    target.startsWith("http")
      ? new StreamableHTTPClientTransport(new URL(target))
      : new StdioClientTransport({ command: target }),
  );
  const [skills, report] = [new SkillsClient(client), {}];
  for (const listed of (await skills.list()).skills) {
    const { skill } = await skills.get(listed.uri);
    const verified = [];
    // `read` throws unless the size, the digest and the front matter are the manifest's.
    for (const { uri } of skill.resources) {
      if ((await skills.read(listed, uri)).verified) verified.push(uri);
    }
    const walked = await filesUnder(skills, skill.uri.replace(/\/SKILL\.md$/, ""));
    report[skill.frontmatter.name] = { verified, walked };
  }
  console.log(JSON.stringify(report));
  await client.close();
}

main(process.argv[2]);
