"""`echo` on the official Python SDK, with uvloop, httptools, JSON replies and no sessions.

Usage: python server.py [--http ADDR]
"""

import socket
import sys

import uvloop
from mcp.server.mcpserver import MCPServer

server = MCPServer("peer-python", log_level="ERROR")


@server.tool(structured_output=False)
async def echo(text: str) -> str:
    """Send the text back."""
    return text


async def serve_http(address: str) -> None:
    import uvicorn

    host, _, port = address.rpartition(":")
    listener = socket.create_server((host, int(port)), backlog=4096)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    app = server.streamable_http_app(json_response=True, stateless_http=True)
    config = uvicorn.Config(app, log_level="error", timeout_keep_alive=120)
    url = f"http://{host}:{listener.getsockname()[1]}/mcp"
    print("listening on", url, file=sys.stderr)
    await uvicorn.Server(config).serve([listener])


if sys.argv[1:2] == ["--http"]:
    uvloop.run(serve_http(sys.argv[2]))
else:
    uvloop.run(server.run_stdio_async())
