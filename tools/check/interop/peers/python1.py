"""A plain server on the Python SDK 1.x, with its defaults. Usage: python1.py [--http ADDR]"""

import sys
from typing import Any

from mcp.server.fastmcp import Context, FastMCP
from pydantic import BaseModel

http = len(sys.argv) > 1
server = FastMCP("python1", port=int(sys.argv[2].split(":")[1]) if http else 0)


class Confirmation(BaseModel):
    confirm: bool


@server.tool()
def echo(text: str, times: int | None = None) -> str:
    """Send the text back."""
    return text * (times or 1)


@server.tool()
async def ask(context: Context[Any, Any, Any]) -> str:
    """Ask the user."""
    answer = await context.elicit("Go ahead?", Confirmation)
    return "confirmed" if answer.action == "accept" and answer.data.confirm else "refused"


server.run("streamable-http" if http else "stdio")
