"""Real clients confirm what the findings say of them.

For each broken server in ../tests/cases.json, `clients` gives the tools that a client is left with.
"""

import json
import sys
from collections.abc import Iterator
from functools import partial
from typing import Any

from checker import CHECK, run
from harness import HERE, Case, Failure, expect
from mocks import ALL, CASES, MOCK, seen_by, start_visits, started

# How a finding's text names a client, and the clients that can bear it out.
CLAIMS = {
    "Claude Code 2.1.286": ["claude-strict"],
    "Claude Code 2.1.358": ["claude-latest"],
    "Claude Code": ["claude-strict", "claude-latest"],
    "TypeScript SDK 1": ["typescript1"],
    "Python SDK 2": ["python2"],
    "Inspector": ["inspector"],
}


def claude_calls(release: str, case: Any) -> None:
    script = [sys.executable, str(HERE / "claude_check.py"), "--claude", release, "--tool", "echo"]
    era = ["--env", "MCP_PROTOCOL_NEGOTIATION=auto"]
    report = json.loads(run(*script, *era, "--", MOCK, json.dumps(case["edits"])).stdout)
    expect("the model got an error", report["result"]["is_error"], True)
    expect("tools", report["tools"], case["clients"][release])


def inspector(name: str, case: Any) -> None:
    """A client that fails has no tools; the sound server's case shows that it can succeed."""
    with started("http", {name: case}) as servers:
        command = ["mcp-inspector", "--cli", servers[name]["url"], "--method"]
        if "list" in case:
            done = run(*command, case["list"], "--verify", "--protocol-era", "modern")
            expect(f"exit status, after {done.stderr}", done.returncode, 7 * ("fault" in case))
            return
        listed = json.loads(run(*command, "tools/list").stdout or '{"tools":[]}')["tools"]
    expect("tools", [tool["name"] for tool in listed], case["clients"]["inspector"])


def is_left_with_what_the_case_says(client: str, name: str, case: Any) -> None:
    if client == "inspector":
        return inspector(name, case)
    if client.startswith("claude") and "call" in case:
        return claude_calls(client, case)
    transport = case.get("over", "stdio")
    # The strict release probes over stdio only when told to.
    negotiation = "auto" if (client, transport) == ("claude-strict", "stdio") else None
    seen = seen_by(client, transport, negotiation)[name]
    expect("tools", seen["tools"], case["clients"][client])
    if client == "typescript1" and ("call" in case or "list" in case):
        expect(f"whether it threw, with {seen['error']}", bool(seen["error"]), "fault" in case)
    return None


def each_named_client_has_a_case() -> str:
    faults = {case["fault"]: case for case in ALL if "fault" in case and "replica" not in case}
    for fault, case in faults.items():
        options = ["--json", "--timeout", "3", *(["call", *case["call"]] if "call" in case else [])]
        with started(case.get("over", "stdio"), {fault: case}) as servers:
            server = servers[fault]
            words = [server["url"]] if "url" in server else ["--", str(MOCK), *server["args"]]
            findings = json.loads(run(CHECK, *options, *words).stdout)["findings"]
        breaks = next(finding["breaks"] for finding in findings if finding["id"] == fault)
        losers = {
            client
            for sibling in ALL
            if sibling.get("fault") == fault
            for client, tools in sibling.get("clients", {}).items()
            if len(tools) < 2 or "call" in sibling or "list" in sibling
        }
        for name, clients in CLAIMS.items():
            if name in breaks and losers.isdisjoint(clients):
                raise Failure(f"{fault} names {name}, but no case shows it")
    return f"{len(faults)} faults"


def cases() -> Iterator[Case]:
    yield "each client that a fault names has a case", each_named_client_has_a_case
    start_visits()
    for name, case in CASES.items():
        for client, tools in case.get("clients", {}).items():
            title = f"{case['name']}: {client} has {', '.join(tools) or 'no tools'}"
            yield title, partial(is_left_with_what_the_case_says, client, name, case)
