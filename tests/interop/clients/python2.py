"""The Python SDK 2.x as a client. See ../sdks.py."""

import asyncio
import json
import sys
from typing import Any

from mcp import Client, StdioServerParameters
from mcp.types import ElicitResult, TextContent


async def main(era: str, target: str, calls: list[dict[str, Any]]) -> None:
    seen: list[dict[str, Any]] = []

    async def answer(context: object, params: object) -> ElicitResult:
        seen[-1]["questions"] += 1
        return ElicitResult(**calls[len(seen) - 1]["answer"])

    async def progress(progress: float, total: float | None, message: str | None) -> None:
        seen[-1]["progress"] = True

    server = target if target.startswith("http") else StdioServerParameters(command=target)
    mode = "auto" if era == "modern" else "legacy"
    async with Client(server, mode=mode, elicitation_callback=answer) as client:
        tools = [tool.name for tool in (await client.list_tools()).tools]
        for call in calls:
            seen.append({"questions": 0, "progress": False})
            result = await client.call_tool(call["name"], call["arguments"], None, progress)
            text = "".join(c.text for c in result.content if isinstance(c, TextContent))
            seen[-1].update(text=text, error=result.is_error)
        print(json.dumps({"revision": client.protocol_version, "tools": tools, "calls": seen}))


asyncio.run(main(sys.argv[1], sys.argv[2], json.loads(sys.argv[3])))
