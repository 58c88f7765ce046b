"""The official SDKs' clients and MCP Inspector against demo.

Each program in clients/ takes `ERA TARGET CALLS`: a URL or a server to start, and a JSON list of
`{name, arguments, answer}`. It makes the calls, gives `answer` to any question, and prints what
it saw. What it should have seen is written once, here.
"""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from harness import (
    DEMO,
    DEMO_TOOLS,
    HERE,
    INSTALLED,
    PORT,
    REVISIONS,
    URL,
    Case,
    Failure,
    expect,
    output,
    running,
)

CLIENTS: dict[str, tuple[list[str], list[str | Path]]] = {
    "Python SDK 1": (["legacy"], [INSTALLED / "python1/bin/python", HERE / "clients/python1.py"]),
    "Python SDK 2": ([*REVISIONS], [INSTALLED / "python2/bin/python", HERE / "clients/python2.py"]),
    "TypeScript SDK 1": (["legacy"], ["node", HERE / "clients/typescript.cjs", "1"]),
    "TypeScript client 2": ([*REVISIONS], ["node", HERE / "clients/typescript.cjs", "2"]),
}

# Escapes, characters that some line readers split at, and one outside the basic plane.
TEXT = 'a "quoted" \\ line\r\n\u2028\u0085 é 🦀'
RESTART = {"name": "restart_service", "arguments": {"name": "web"}}
CALLS = [
    {"name": "echo", "arguments": {"text": TEXT}},
    {"name": "wait", "arguments": {"ms": 500}},
    {"name": "wait", "arguments": {"ms": "soon"}},
    {**RESTART, "answer": {"action": "accept", "content": {"confirm": True}}},
    {**RESTART, "answer": {"action": "accept", "content": {"confirm": False}}},
    {**RESTART, "answer": {"action": "decline"}},
]


def lists_calls_and_answers(client: list[str | Path], era: str, target: str) -> None:
    modules = str(INSTALLED / "node_modules")
    seen = json.loads(output(*client, era, target, json.dumps(CALLS), NODE_PATH=modules))
    expect("revision", seen["revision"], REVISIONS[era])
    expect("tools", sorted(seen["tools"]), DEMO_TOOLS)
    echo, wait, mistake, confirmed, *refused = seen["calls"]
    expect("echo", echo["text"], TEXT)
    expect("wait failed, and reported progress", (wait["error"], wait["progress"]), (False, True))
    expect("a bad argument is an error", mistake["error"], True)
    expect("questions asked", [call["questions"] for call in seen["calls"]], [0, 0, 0, 1, 1, 1])
    expect("confirmed", confirmed["text"], "restart of web queued")
    for call in refused:
        if not call["text"].startswith("restart of web cancelled"):
            raise Failure(f"a refusal gave {call['text']!r}")


def inspector_lists_and_calls(era: str, target: str) -> None:
    def inspect(*options: str) -> Any:
        return json.loads(output("mcp-inspector", "--cli", target, "--protocol-era", era, *options))

    # --strict fails on a schema that some client would refuse.
    listed = inspect("--method", "tools/list", "--strict")
    expect("tools", sorted(tool["name"] for tool in listed["tools"]), DEMO_TOOLS)
    arguments = json.dumps({"text": TEXT})
    echo = inspect("--method", "tools/call", "--tool-name", "echo", "--tool-args-json", arguments)
    expect("echo", echo["content"], [{"type": "text", "text": TEXT}])


def cases() -> Iterator[Case]:
    with running(PORT, DEMO, "--http", str(PORT)):
        for transport, target in [("stdio", str(DEMO)), ("http", URL)]:
            for name, (eras, client) in CLIENTS.items():
                for era in eras:
                    check = partial(lists_calls_and_answers, client, era, target)
                    yield f"{name} {era} {transport} lists, calls and answers", check
            for era in REVISIONS:
                check = partial(inspector_lists_and_calls, era, target)
                yield f"Inspector {era} {transport} lists and calls", check
