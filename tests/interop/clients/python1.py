"""The Python SDK 1.x as a client, which speaks the handshake era only. See ../sdks.py."""

import asyncio
import sys

from mcp import ClientSession, StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
from record import Record


async def main(target: str, record: Record) -> None:
    transport = (
        streamable_http_client(target)
        if target.startswith("http")
        else stdio_client(StdioServerParameters(command=target))
    )
    async with (
        transport as streams,
        ClientSession(streams[0], streams[1], elicitation_callback=record.answer) as session,
    ):
        revision = (await session.initialize()).protocolVersion
        tools = [tool.name for tool in (await session.list_tools()).tools]
        for name, arguments in record.calls():
            result = await session.call_tool(name, arguments, progress_callback=record.progress)
            record.result(result.content, result.isError)
        record.report(revision, tools)


asyncio.run(main(sys.argv[2], Record(sys.argv[3])))
