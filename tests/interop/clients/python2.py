"""The Python SDK 2.x as a client. See ../sdks.py."""

import asyncio
import sys

from mcp import Client, StdioServerParameters
from record import Record


async def main(era: str, target: str, record: Record) -> None:
    server = target if target.startswith("http") else StdioServerParameters(command=target)
    mode = "auto" if era == "modern" else "legacy"
    async with Client(server, mode=mode, elicitation_callback=record.answer) as client:
        tools = [tool.name for tool in (await client.list_tools()).tools]
        for name, arguments in record.calls():
            result = await client.call_tool(name, arguments, progress_callback=record.progress)
            record.result(result.content, result.is_error)
        record.report(client.protocol_version, tools)


asyncio.run(main(sys.argv[1], sys.argv[2], Record(sys.argv[3])))
