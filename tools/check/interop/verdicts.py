"""The table's numbers are true: each real client, with its defaults, gets what the checker says."""

import json
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

from checker import CHECK, TRANSPORTS, run
from harness import Case, Failure
from mocks import CASES, seen_by, started

# Each client, and its key in the checker's report.
COLUMNS = {
    "claude-strict": "claude-code-2.1.286",
    "claude-latest": "claude-code-2.1.358",
    "typescript1": "typescript-sdk-1",
    "python2": "python-sdk-2",
}


@cache
def reports(transport: str) -> dict[str, Any]:
    # The SDKs are not started from a file here, so what they pass of the environment differs.
    cases = {name: case for name, case in CASES.items() if case.get("advice") != "shell-variable"}
    file = Path.home() / "verdicts.json"
    with started(transport, cases) as servers:
        file.write_text(json.dumps({"mcpServers": servers}))
        done = run(CHECK, "--json", "--timeout", "5", "--config", file)
    return {server["name"]: server for server in json.loads(done.stdout)["servers"]}


def agrees(client: str, transport: str) -> str:
    seen, wrong, unknown = seen_by(client, transport), [], 0
    for name, report in reports(transport).items():
        said, got = report["clients"][COLUMNS[client]], len(seen[name]["tools"])
        unknown += said is None
        if said not in (None, got):
            wrong.append(f"{CASES[name]['name']}: said {said}, got {seen[name]}")
    if wrong:
        raise Failure("\n".join(wrong))
    return f"{len(reports(transport)) - unknown} agree, {unknown} are left open"


def cases() -> Iterator[Case]:
    for transport in TRANSPORTS:
        for client in COLUMNS:
            yield f"{client} over {transport}", partial(agrees, client, transport)
