"""The Python SDK 2 on many servers. See ../clients.py for what it reads and prints."""

import asyncio
import json
import sys
from pathlib import Path
from typing import Any

from mcp import Client, StdioServerParameters


async def list_tools(client: Client) -> list[str]:
    names: list[str] = []
    cursors: list[str | None] = [None]
    while True:
        page = await client.list_tools(cursor=cursors[-1])
        if page.next_cursor is not None and page.next_cursor in cursors:
            return names
        names += [tool.name for tool in page.tools]
        if page.next_cursor is None:
            return names
        cursors.append(page.next_cursor)


async def visit(server: Any, turns: asyncio.Semaphore) -> dict[str, object]:
    where = server.get("url") or StdioServerParameters(
        command=server["command"], args=server["args"]
    )
    try:
        async with turns, Client(where, read_timeout_seconds=float(sys.argv[1])) as client:
            return {"tools": await list_tools(client), "error": None}
    except Exception as error:  # noqa: BLE001 - any failure leaves it with no tools
        return {"tools": [], "error": repr(error)}


async def main() -> None:
    servers, turns = json.loads(Path(sys.argv[2]).read_text()), asyncio.Semaphore(12)
    seen = await asyncio.gather(*(visit(server, turns) for server in servers.values()))
    print(json.dumps(dict(zip(servers, seen, strict=True))))


asyncio.run(main())
