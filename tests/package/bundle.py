"""Has the official mcpb tool validate demo's bundle, and Claude Code call a tool from it.

bundle.py DIRECTORY MCPB     run under tests/interop/isolate.sh
"""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

from claude_check import MockApi

directory, mcpb = Path(sys.argv[1]), sys.argv[2]
home = Path.home()
(bundle,) = directory.glob("*.mcpb")

(package,) = json.loads((directory / "server.json").read_text())["packages"]
assert package["fileSha256"] == hashlib.sha256(bundle.read_bytes()).hexdigest(), package

subprocess.run([mcpb, "unpack", bundle, home / "unpacked"], check=True)
subprocess.run([mcpb, "validate", home / "unpacked/manifest.json"], check=True)
manifest = json.loads((home / "unpacked/manifest.json").read_text())
tools = [tool["name"] for tool in manifest["tools"]]
assert sorted(tools) == ["echo", "restart_service", "wait"], tools

plugin = home / "plugin"
(plugin / ".claude-plugin").mkdir(parents=True)
shutil.copy(bundle, plugin)
(plugin / ".claude-plugin/plugin.json").write_text(
    json.dumps({"name": "shipped", "mcpServers": f"./{bundle.name}"})
)

api = MockApi("echo", {"text": "from a bundle"})
api.tool = "mcp__plugin_shipped_demo__echo"
threading.Thread(target=api.serve_forever, daemon=True).start()
subprocess.run(
    ["claude-latest", "-p", "Call the tool.", "--plugin-dir", plugin, "--allowedTools", api.tool],
    env=os.environ
    | {
        "ANTHROPIC_API_KEY": "dummy",
        "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{api.server_port}",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "ENABLE_TOOL_SEARCH": "false",
    },
    cwd=home,
    stdin=subprocess.DEVNULL,
    stdout=subprocess.DEVNULL,
    timeout=300,
    check=True,
)
assert api.tool in api.offered, api.offered
assert api.results[0]["content"] == [{"type": "text", "text": "from a bundle"}], api.results
print("ok Claude Code called echo from", bundle.name)
