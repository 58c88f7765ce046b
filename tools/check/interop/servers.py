"""Plain servers on the official SDKs: no fault is found in them."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from urllib.request import Request, urlopen

from checker import TRANSPORTS, Command, check, found, target
from harness import INSTALLED, REVISIONS, ROOT, URL, Case, expect

PEERS = Path(__file__).parent / "peers"
BOTH, LEGACY = list(REVISIONS), ["legacy"]
SERVERS: dict[str, tuple[Command, list[str]]] = {
    "Python SDK 1": ([INSTALLED / "python1/bin/python", PEERS / "python1.py"], LEGACY),
    "Python SDK 2": ([INSTALLED / "python2/bin/python", PEERS / "python2.py"], BOTH),
    "TypeScript SDK 1": (["node", INSTALLED / "peers/typescript1.mts"], LEGACY),
    "TypeScript SDK 2": (["node", INSTALLED / "peers/typescript2.mts"], BOTH),
    "Rust SDK": ([ROOT / "target/peers/debug/peer-rmcp"], BOTH),
}
# By default these two check Host but not Origin.
ANY_ORIGIN = ["TypeScript SDK 1", "Rust SDK"]


def status_for_a_foreign_origin() -> int:
    """Asks without the checker. The specification requires 403, which would raise here."""
    client = {"name": "page", "version": "1"}
    params = {"protocolVersion": REVISIONS["legacy"], "capabilities": {}, "clientInfo": client}
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params})
    headers = {
        "Origin": "https://page.invalid",
        "Content-Type": "application/json",
        "Accept": "application/json, text/event-stream",
    }
    with urlopen(Request(URL, body.encode(), headers), timeout=60) as response:
        return int(response.status)


def is_checked_and_called(name: str, transport: str) -> str | None:
    command, eras = SERVERS[name]
    exposed = transport == "http" and name in ANY_ORIGIN
    with target(transport, command) as words:
        report = check(*words)
        expect("faults", found(report, "fault"), [])
        expect("advice on Origin", "origin-unchecked" in found(report, "advice"), exposed)
        seen = {row["era"] for row in report["revisions"] if "echo" in row["tools"]}
        expect("eras with the tool", seen, set(eras))
        for era, revision in [("auto", REVISIONS[eras[0]]), ("legacy", REVISIONS["legacy"])]:
            # A start that takes over 3 s, as on a busy machine, rightly ends in the handshake.
            for _ in range(3):
                called = check("call", "echo", "--era", era, "--args", '{"text":"é"}', *words)
                if called["revision"] == revision:
                    break
            expect(
                "call",
                (called["revision"], called["result"]["content"][0]["text"]),
                (revision, "é"),
            )
        if "ask" in report["revisions"][0]["tools"]:
            asked = check("call", "ask", "--answer", '{"confirm":true}', *words)
            expect("question", asked["result"]["content"][0]["text"], "confirmed")
        if exposed:
            expect("status for a foreign Origin", status_for_a_foreign_origin(), 200)
    return "it does serve a foreign Origin" if exposed else None


def cases() -> Iterator[Case]:
    for name in SERVERS:
        for transport in TRANSPORTS:
            yield f"{name} over {transport}", partial(is_checked_and_called, name, transport)
