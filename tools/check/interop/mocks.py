"""The servers of ../tests/cases.json, all started at once, and what each real client gets of them."""

import json
import subprocess
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from clients import Servers, claude, sdk
from harness import BUILT

MOCK = BUILT / "examples/mock_server"
ALL = json.loads((Path(__file__).parent / "../tests/cases.json").read_text())
# Each name is as long as the one that the mock gives itself. Floods would only burn the processor.
CASES = {
    f"s{index:03}": case
    for index, case in enumerate(ALL)
    if "replica" not in case and "endless" not in json.dumps(case["edits"])
}
# A client that prefers 2026-07-28 meets the same mistakes in a server that lacks it.
CASES |= {
    "h" + name[1:]: {
        "name": f"{case['name']}, with only the handshake",
        "over": "stdio",
        "edits": case["edits"] | {"set": case["edits"]["set"] | {"/eras": ["legacy"]}},
    }
    for name, case in CASES.items()
    if "over" not in case
    and "/eras" not in case["edits"].get("set", {})
    and any(path.startswith(("/list", "/pages")) for path in case["edits"].get("set", {}))
}


@contextmanager
def started(transport: str, cases: dict[str, Any]) -> Iterator[Servers]:
    """An entry for each case that can be run over `transport`."""
    servers: Servers = {}
    listeners = []
    for name, case in cases.items():
        edits = json.dumps(case["edits"])
        if case.get("over", transport) != transport:
            continue
        if transport == "stdio":
            servers[name] = {"command": str(MOCK), "args": [edits]}
            continue
        command = [str(MOCK), "--http", "127.0.0.1:0", edits]
        listener = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        )
        listeners.append(listener)
        assert listener.stdout
        servers[name] = {"type": "http", "url": listener.stdout.readline().strip()}
        listener.stdout.close()
    try:
        yield servers
    finally:
        for listener in listeners:
            listener.kill()
            listener.wait()


def visit(client: str, transport: str, negotiation: str | None) -> Servers:
    with started(transport, CASES) as servers:
        if client.startswith("claude"):
            era = {"MCP_PROTOCOL_NEGOTIATION": negotiation} if negotiation else {}
            return claude(client, servers, MOCK_NEEDS="1", **era)
        for name, server in servers.items():
            server |= {"call": CASES[name].get("call", [None])[0], "list": CASES[name].get("list")}
        return sdk(client, servers)


@cache
def start_visits() -> dict[tuple[str, str, str | None], Future[Servers]]:
    """Each visit is mostly a wait for the servers that never answer, so they overlap."""
    pool = ThreadPoolExecutor(3)
    clients = ["claude-strict", "claude-latest", "typescript1", "python2"]
    settings: list[tuple[str, str, str | None]] = [("claude-strict", "stdio", "auto")]
    settings += [(client, over, None) for over in ["stdio", "http"] for client in clients]
    return {setting: pool.submit(visit, *setting) for setting in settings}


def seen_by(client: str, transport: str, negotiation: str | None = None) -> Servers:
    return start_visits()[client, transport, negotiation].result()
