"""The Python SDK 1.x as a client, which speaks the handshake era only. See ../sdks.py."""

import asyncio
import json
import sys
from typing import Any

from mcp import ClientSession, StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import ElicitResult, TextContent


async def main(target: str, calls: list[dict[str, Any]]) -> None:
    seen: list[dict[str, Any]] = []

    async def answer(context: object, params: object) -> ElicitResult:
        seen[-1]["questions"] += 1
        return ElicitResult(**calls[len(seen) - 1]["answer"])

    async def progress(progress: float, total: float | None, message: str | None) -> None:
        seen[-1]["progress"] = True

    transport = (
        streamable_http_client(target)
        if target.startswith("http")
        else stdio_client(StdioServerParameters(command=target))
    )
    async with (
        transport as streams,
        ClientSession(streams[0], streams[1], elicitation_callback=answer) as session,
    ):
        revision = (await session.initialize()).protocolVersion
        tools = [tool.name for tool in (await session.list_tools()).tools]
        for call in calls:
            seen.append({"questions": 0, "progress": False})
            result = await session.call_tool(call["name"], call["arguments"], None, progress)
            text = "".join(c.text for c in result.content if isinstance(c, TextContent))
            seen[-1].update(text=text, error=result.isError)
    print(json.dumps({"revision": revision, "tools": tools, "calls": seen}))


asyncio.run(main(sys.argv[2], json.loads(sys.argv[3])))
