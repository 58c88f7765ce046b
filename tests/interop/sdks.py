"""The official SDKs' clients and MCP Inspector against the examples.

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
    FIXTURE,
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

# The revisions that no client here chooses by itself, and whether they can show a form.
OLDER = {"2025-06-18": True, "2025-03-26": False, "2024-11-05": False}

CLIENTS: dict[str, tuple[list[str], list[str | Path]]] = {
    "Python SDK 1": (["legacy"], [INSTALLED / "python1/bin/python", HERE / "clients/python1.py"]),
    "Python SDK 2": ([*REVISIONS], [INSTALLED / "python2/bin/python", HERE / "clients/python2.py"]),
    "TypeScript SDK 1": (["legacy"], ["node", HERE / "clients/typescript.cjs", "1"]),
    "TypeScript client 2": ([*REVISIONS, *OLDER], ["node", HERE / "clients/typescript.cjs", "2"]),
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
    expect("revision", seen["revision"], REVISIONS.get(era, era))
    expect("tools", sorted(seen["tools"]), DEMO_TOOLS)
    echo, wait, mistake, confirmed, *refused = seen["calls"]
    expect("echo", echo["text"], TEXT)
    expect("wait failed, and reported progress", (wait["error"], wait["progress"]), (False, True))
    expect("a bad argument is an error", mistake["error"], True)
    asks = OLDER.get(era, True)
    expect("questions asked", [call["questions"] for call in seen["calls"]], [0] * 3 + [asks] * 3)
    if not asks:
        refusal = confirmed["error"], "did not run" in confirmed["text"]
        expect(f"{confirmed['text']!r} is an error that says so", refusal, (True, True))
        return
    expect("confirmed", confirmed["text"], "restart of web queued")
    for call in refused:
        if not call["text"].startswith("restart of web cancelled"):
            raise Failure(f"a refusal gave {call['text']!r}")


def inspect(era: str, target: str, method: str, *options: str) -> Any:
    command = ["mcp-inspector", "--cli", target, "--protocol-era", era, "--method", method]
    return json.loads(output(*command, *options))


def inspector_call(era: str, target: str, tool: str, **arguments: object) -> object:
    options = ["--tool-name", tool, "--tool-args-json", json.dumps(arguments)]
    return inspect(era, target, "tools/call", *options)["content"][0]["text"]


def inspector_lists_and_calls(era: str, target: str) -> None:
    # --strict fails on a schema that some client would refuse.
    listed = inspect(era, target, "tools/list", "--strict")
    expect("tools", sorted(tool["name"] for tool in listed["tools"]), DEMO_TOOLS)
    expect("echo", inspector_call(era, target, "echo", text=TEXT), TEXT)


def inspector_uses_the_rest(era: str) -> None:
    """In the modern era Inspector polls the task, and sends TEXT as a Base64 header too."""
    expect("task", inspector_call(era, URL, "slow_compute", seconds=1), "work took 1 s")
    expect("mirrored argument", inspector_call(era, URL, "mirrored_region", region=TEXT), TEXT)
    read = inspect(era, URL, "resources/read", "--uri", "test://template/é%201/data")
    expect("resource", json.loads(read["contents"][0]["text"]), {"id": "é 1"})
    options = ["--prompt-name", "test_prompt_with_arguments", "--prompt-args", "arg1=a", "arg2=b"]
    messages = inspect(era, URL, "prompts/get", *options)["messages"]
    expect("prompt", messages[0]["content"]["text"], "Compare a with b.")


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
    with running(PORT, FIXTURE, "--http", str(PORT)):
        for era in REVISIONS:
            name = f"Inspector {era} http uses a task, a mirrored argument, a template and a prompt"
            yield name, partial(inspector_uses_the_rest, era)
