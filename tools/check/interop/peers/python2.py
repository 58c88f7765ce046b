"""A plain server on the Python SDK 2.x, with its defaults. Usage: python2.py [--http ADDR]

With the paths TLS_KEY and TLS_CERTIFICATE in its environment, it serves https.
"""

import os
import sys

import uvicorn
from mcp.server.mcpserver import MCPServer

server = MCPServer("python2")


@server.tool()
def echo(text: str) -> str:
    """Send the text back."""
    return text


if len(sys.argv) > 1:
    uvicorn.run(
        server.streamable_http_app(),
        port=int(sys.argv[2].split(":")[1]),
        ssl_keyfile=os.environ.get("TLS_KEY"),
        ssl_certfile=os.environ.get("TLS_CERTIFICATE"),
    )
else:
    server.run()
