"""Real clients, each given many servers at once, since starting one is most of the cost.

A server is an entry of Claude Code's file. For the TypeScript SDK it may also name a tool to `call`
or a `list` to ask for. The answer has each server's `tools`, and any `error`.
"""

import json
import sys
import tempfile
import threading
from pathlib import Path
from typing import Any

from claude_check import MockApi
from harness import INSTALLED, Failure, output

DRIVERS = Path(__file__).parent / "drivers"
# How long a client waits for a server that never answers, in seconds.
PATIENCE = 15

Servers = dict[str, Any]


def claude(release: str, servers: Servers, **env: str) -> Servers:
    """What a mock model is offered."""
    api = MockApi("none", {})
    threading.Thread(target=api.serve_forever, daemon=True).start()
    config = written({"mcpServers": servers})
    command = [release, "-p", "Hello.", "--strict-mcp-config", "--mcp-config", str(config)]
    settings = {
        "ANTHROPIC_API_KEY": "dummy",
        "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{api.server_port}",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "ENABLE_TOOL_SEARCH": "false",
        "MCP_TIMEOUT": str(PATIENCE * 1000),
        "MCP_CONNECTION_NONBLOCKING": "false",
        "MCP_CONNECT_TIMEOUT_MS": str(PATIENCE * 1000),
        "MCP_SERVER_CONNECTION_BATCH_SIZE": str(len(servers)),
        "MCP_REMOTE_SERVER_CONNECTION_BATCH_SIZE": str(len(servers)),
    }
    said = output("env", "-C", config.parent, *command, HOME=str(config.parent), **settings, **env)
    api.shutdown()
    if not api.offered:
        raise Failure(f"Claude Code never asked the model: {said}")
    offered = sorted(name.split("__", 2)[1:] for name in api.offered if name.startswith("mcp__"))
    return {name: {"tools": [tool for own, tool in offered if own == name]} for name in servers}


def sdk(name: str, servers: Servers) -> Servers:
    driver = {
        "typescript1": ["node", str(DRIVERS / "typescript1.cjs")],
        "python2": [sys.executable, str(DRIVERS / "python2.py")],
    }[name]
    modules = str(INSTALLED / "node_modules")
    seen: Servers = json.loads(output(*driver, str(PATIENCE), written(servers), NODE_PATH=modules))
    return seen


def written(content: object) -> Path:
    """A file of JSON, in a new directory."""
    file = Path(tempfile.mkdtemp()) / "servers.json"
    file.write_text(json.dumps(content))
    return file
