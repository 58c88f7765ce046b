"""Real clients confirm what the findings say of them.

For each broken server in ../tests/cases.json, `clients` gives the tools that a client is left with.
"""

import json
import shlex
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from checker import CHECK, run, target
from harness import BUILT, HERE, INSTALLED, PORT, URL, Case, Failure, expect

MOCK = BUILT / "examples/mock_server"
CASES = json.loads((Path(__file__).parent / "../tests/cases.json").read_text())

# How a finding's text names a client, and the clients that can bear it out.
CLAIMS = {
    "Claude Code 2.1.286": ["claude-strict"],
    "Claude Code 2.1.358": ["claude-latest"],
    "Claude Code": ["claude-strict", "claude-latest"],
    "TypeScript SDK 1": ["typescript1"],
    "Python SDK 2": ["python2"],
    "Inspector": ["inspector"],
}


def mock(edits: object) -> Path:
    """The mock as a program with no arguments, which is all that some clients can start."""
    script = Path.home() / "mock"
    script.write_text(
        f'#!/bin/sh\nexec {shlex.quote(str(MOCK))} "$@" {shlex.quote(json.dumps(edits))}\n'
    )
    script.chmod(0o755)
    return script


def claude(release: str, case: Any, server: Path) -> Any:
    # It probes over stdio only when told to, and otherwise waits 30 s for a lost reply.
    options = ["--env", "MCP_PROTOCOL_NEGOTIATION=auto", "--env", "MCP_TIMEOUT=10000"]
    command = [str(server)]
    if case.get("over") == "http":
        options, command = [*options, "--url", URL], [*command, "--http", f"127.0.0.1:{PORT}"]
    script = [sys.executable, str(HERE / "claude_check.py"), "--claude", release, "--tool", "echo"]
    done = run(*script, *options, "--", *command)
    report = json.loads(done.stdout)
    if report["status"] is None:
        raise Failure(f"Claude Code did not start: {done.stderr}")
    if "call" in case:
        expect("the model got an error", report["result"]["is_error"], True)
    return report["tools"]


def other(client: str, case: Any, server: Path) -> Any:
    """A client that fails has no tools; the sound server's case shows that it can succeed."""
    with target(case.get("over", "stdio"), [server]) as words:
        where = words[-1]
        if client == "inspector":
            done = run("mcp-inspector", "--cli", where, "--method", "tools/list")
            return [tool["name"] for tool in json.loads(done.stdout or '{"tools":[]}')["tools"]]
        if client == "python2":
            done = run(sys.executable, HERE / "clients/python2.py", "modern", where, "[]")
        else:
            node = ["env", f"NODE_PATH={INSTALLED / 'node_modules'}", "node"]
            done = run(*node, HERE / "clients/typescript.cjs", "1", "legacy", where, "[]")
        return json.loads(done.stdout)["tools"] if done.stdout else []


def is_left_with_what_the_case_says(client: str, case: Any) -> None:
    ask = claude if client.startswith("claude") else other
    expect("tools", ask(client, case, mock(case["edits"])), case["clients"][client])


def each_named_client_has_a_case() -> str:
    faults = {case["fault"]: case for case in CASES if "fault" in case and "replica" not in case}
    for fault, case in faults.items():
        options = ["--json", "--timeout", "3", *(["call", *case["call"]] if "call" in case else [])]
        with target(case.get("over", "stdio"), [mock(case["edits"])]) as words:
            findings = json.loads(run(CHECK, *options, *words).stdout)["findings"]
        breaks = next(finding["breaks"] for finding in findings if finding["id"] == fault)
        losers = {
            client
            for sibling in CASES
            if sibling.get("fault") == fault
            for client, tools in sibling.get("clients", {}).items()
            if len(tools) < 2 or "call" in sibling
        }
        for name, clients in CLAIMS.items():
            if name in breaks and losers.isdisjoint(clients):
                raise Failure(f"{fault} names {name}, but no case shows it")
    return f"{len(faults)} faults"


def cases() -> Iterator[Case]:
    yield "each client that a fault names has a case", each_named_client_has_a_case
    for case in CASES:
        for client, tools in case.get("clients", {}).items():
            name = f"{case['name']}: {client} has {', '.join(tools) or 'no tools'}"
            yield name, partial(is_left_with_what_the_case_says, client, case)
