#!/usr/bin/env python3
"""Call one MCP tool through the real Claude Code, with no network and no account.

  claude_check.py --claude BIN --tool NAME [--args JSON] -- SERVER [ARG...]          stdio
  claude_check.py --claude BIN --tool NAME --url http://127.0.0.1:PORT/mcp -- SERVER  HTTP

Claude Code, the server and a mock Messages API run together under isolate.sh. Prints a JSON
report. Exits 0 only if the tool reached the model, its call succeeded and Claude Code logged no
complaint about the server.
"""

import argparse
import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

PREFIX = "mcp__check__"
COMPLAINT = re.compile(
    r"\[ERROR\].*MCP server|Connection error|omits required|invalid tools|truncated from"
)


class MockApi(ThreadingHTTPServer):
    """A model that calls one tool, and records what it is offered and what it gets back."""

    def __init__(self, tool: str, arguments: object) -> None:
        super().__init__(("127.0.0.1", 0), Turn)
        self.tool = PREFIX + re.sub(r"[^A-Za-z0-9_-]", "_", tool)
        self.arguments = arguments
        self.offered: set[str] = set()
        self.results: list[dict[str, Any]] = []


class Turn(BaseHTTPRequestHandler):
    """Answers the first turn with a tool_use, and ends the turn once it has the result."""

    server: MockApi

    def do_POST(self) -> None:
        raw = self.rfile.read(int(self.headers["Content-Length"]))
        counting = "count_tokens" in self.path  # asked about large tool results
        self.send_response(200)
        self.send_header("Content-Type", "application/json" if counting else "text/event-stream")
        self.end_headers()
        if counting:
            self.wfile.write(b'{"input_tokens":%d}' % (len(raw) // 4))
        else:
            self.reply(json.loads(raw))

    def reply(self, request: dict[str, Any]) -> None:
        api = self.server
        api.offered.update(tool["name"] for tool in request.get("tools", []))
        for message in request["messages"]:
            if isinstance(message["content"], list):
                api.results += [b for b in message["content"] if b["type"] == "tool_result"]
        self.say(request, None if api.results or not request.get("tools") else "toolu_1")

    def say(self, request: dict[str, Any], call: str | None) -> None:
        """Calls the tool under the id `call`, or with none ends the turn."""
        api = self.server
        block: dict[str, object]
        if call is None:
            block, stop = {"type": "text", "text": ""}, "end_turn"
            delta = {"type": "text_delta", "text": "done"}
        else:
            block = {"type": "tool_use", "id": call, "name": api.tool, "input": {}}
            stop = "tool_use"
            delta = {"type": "input_json_delta", "partial_json": json.dumps(api.arguments)}
        usage = {"input_tokens": 1, "output_tokens": 1}
        name = f"msg_{time.time_ns()}"
        opening = {"id": name, "type": "message", "role": "assistant", "content": []}
        self.event("message_start", message={**opening, "model": request["model"], "usage": usage})
        self.event("content_block_start", index=0, content_block=block)
        self.event("content_block_delta", index=0, delta=delta)
        self.event("content_block_stop", index=0)
        self.event("message_delta", delta={"stop_reason": stop}, usage=usage)
        self.event("message_stop")

    def event(self, kind: str, **fields: object) -> None:
        data = json.dumps({"type": kind, **fields})
        self.wfile.write(f"event: {kind}\ndata: {data}\n\n".encode())

    def log_message(self, format: str, *args: object) -> None:
        pass


def wait_for_port(url: str, server: subprocess.Popen[bytes]) -> None:
    """Returns once something listens at the URL; fails if the server exits or takes too long."""
    parts, deadline = urlsplit(url), time.monotonic() + 60
    while server.poll() is None and time.monotonic() < deadline:
        try:
            socket.create_connection((parts.hostname, parts.port or 80), 1).close()
            return
        except OSError:
            time.sleep(0.05)
    raise RuntimeError(f"{server.args!r} did not listen on {parts.netloc}")


def answering(content: object) -> list[str]:
    """Options that accept every question: without a hook, headless mode cancels them."""
    reply = {"hookEventName": "Elicitation", "action": "accept", "content": content}
    command = "printf %s " + shlex.quote(json.dumps({"hookSpecificOutput": reply}))
    hooks = {"Elicitation": [{"hooks": [{"type": "command", "command": command}]}]}
    return ["--settings", json.dumps({"hooks": hooks})]


def check(opts: argparse.Namespace) -> dict[str, Any]:
    api = MockApi(opts.tool, opts.args)
    threading.Thread(target=api.serve_forever, daemon=True).start()
    entry: dict[str, object]
    if opts.url:
        server = subprocess.Popen(opts.server, stdin=subprocess.DEVNULL, stdout=sys.stderr)
        wait_for_port(opts.url, server)
        entry = {"type": "http", "url": opts.url}
    else:  # Claude Code runs in the empty HOME; the server runs where this script was started
        entry = {"command": "env", "args": ["-C", os.getcwd(), *opts.server]}
    debug = Path.home() / "debug.txt"
    command = [opts.claude, "-p", "Call the tool.", "--output-format", "stream-json", "--verbose"]
    command += ["--debug-file", str(debug), "--allowedTools", api.tool, "--strict-mcp-config"]
    command += ["--mcp-config", json.dumps({"mcpServers": {"check": entry}})]
    if opts.answer is not None:
        command += answering(opts.answer)
    env = {
        **os.environ,
        "ANTHROPIC_API_KEY": "dummy",
        "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{api.server_port}",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "ENABLE_TOOL_SEARCH": "false",  # otherwise the model is sent only the tools' names
    }
    try:
        stream = subprocess.run(
            command,
            env=env,
            cwd=Path.home(),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            timeout=opts.timeout,
            check=False,
        ).stdout
    except subprocess.TimeoutExpired as expired:
        print(f"Claude Code did not finish in {opts.timeout}s", file=sys.stderr)
        stream = expired.stdout or b""
    return report(api, stream, debug.read_text(errors="replace"))


def report(api: MockApi, stream: bytes, log: str) -> dict[str, Any]:
    events = [json.loads(line) for line in stream.splitlines() if line.startswith(b"{")]
    init: dict[str, Any] = next((e for e in events if e.get("subtype") == "init"), {})
    statuses = {server["name"]: server["status"] for server in init.get("mcp_servers", [])}
    revision = re.search(r'"negotiatedProtocolVersion":"([^"]+)"', log)
    results = [
        {"is_error": bool(result.get("is_error")), "content": result.get("content")}
        for result in api.results
    ]
    warnings = [
        line.split("] ", 1)[-1][:400]
        for line in log.splitlines()
        if COMPLAINT.search(line) and "Server stderr:" not in line
    ]
    called = api.tool in api.offered and bool(results) and not results[0]["is_error"]
    return {
        "ok": called and not warnings,
        "claude_code": init.get("claude_code_version"),
        "status": statuses.get("check"),
        "revision": revision and revision[1],
        "tools": sorted(n.removeprefix(PREFIX) for n in api.offered if n.startswith(PREFIX)),
        "result": results[0] if results else None,
        "warnings": warnings,
    }


def program(name: str) -> str:
    path = shutil.which(name)
    if path is None:
        sys.exit(f"no such program: {name}")
    return os.path.abspath(path)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--claude", required=True, type=program, help="the claude binary")
    parser.add_argument("--tool", required=True)
    parser.add_argument("--args", type=json.loads, default={}, help="tool arguments, as JSON")
    parser.add_argument("--answer", type=json.loads, help="JSON with which to accept questions")
    parser.add_argument("--url", help="use Streamable HTTP; SERVER must listen at this URL")
    parser.add_argument(
        "--env",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="for Claude Code and the server, such as MCP_PROTOCOL_NEGOTIATION=legacy",
    )
    parser.add_argument("--timeout", type=float, default=120, help="seconds")
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("server", nargs="+")
    opts = parser.parse_args()
    opts.server[0] = program(opts.server[0])
    if not opts.isolated:
        isolate = str(Path(__file__).with_name("isolate.sh"))
        again = [sys.executable, __file__, "--isolated", *sys.argv[1:]]
        os.execv(isolate, [isolate, f"PATH={os.environ['PATH']}", *opts.env, *again])
    outcome = check(opts)
    print(json.dumps(outcome, indent=2))
    return 0 if outcome["ok"] else 1


if __name__ == "__main__":
    sys.exit(main())
