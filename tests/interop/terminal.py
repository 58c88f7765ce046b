"""Claude Code in a terminal, where alone it declares tasks, against the `conformance` example.

One session also shows the effect of each `anthropic/` option of a tool.
"""

import fcntl
import itertools
import json
import os
import pty
import re
import struct
import subprocess
import termios
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from claude_check import PREFIX, MockApi, Turn
from harness import FIXTURE, INSTALLED, Case, Failure, expect

KEY = "dummy"
PATIENCE = 60
ESCAPES = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(\x07|\x1b\\)|.)|\s")


class Model(MockApi):
    """Makes the call that it was last given, once, and keeps what it is sent."""

    def __init__(self) -> None:
        super().__init__("", {})
        self.RequestHandlerClass = Step
        self.is_due = False
        self.calls = 0
        self.conversation = ""
        self.loaded: set[str] = set()


class Step(Turn):
    server: Model

    def reply(self, request: dict[str, Any]) -> None:
        model, tools = self.server, request.get("tools", [])
        # Read first: a test that hears this turn may ask for the next call at once.
        is_due = model.is_due
        if tools:
            model.loaded = {tool["name"] for tool in tools}
            model.conversation = json.dumps(request["messages"])
        if tools and is_due:
            model.is_due, model.calls = False, model.calls + 1
            self.say(request, f"toolu_{model.calls}")
        else:
            self.say(request, None)


class Session:
    """A terminal with Claude Code in it."""

    def __init__(self, model: Model, keyboard: int) -> None:
        self.model, self.keyboard, self.written = model, keyboard, b""
        threading.Thread(target=self.read, daemon=True).start()

    def read(self) -> None:
        # Linux ends a terminal with an error.
        with suppress(OSError):
            while chunk := os.read(self.keyboard, 65536):
                self.written += chunk

    def shows(self, pattern: str) -> bool:
        """Spaces are left out of both, since the cursor is moved in their place."""
        text = ESCAPES.sub("", self.written.decode(errors="replace"))
        return re.search(pattern.replace(" ", ""), text) is not None

    def until(
        self, what: str, holds: Callable[[], bool], nudge: Callable[[], object] = lambda: None
    ) -> None:
        """Waits for something, with a `nudge` each second."""
        deadline, ticks = time.monotonic() + PATIENCE, itertools.count()
        while not holds():
            if next(ticks) % 10 == 0:
                nudge()
            if time.monotonic() > deadline:
                log = INSTALLED / "logs/terminal.log"
                log.parent.mkdir(exist_ok=True)
                log.write_bytes(self.written + b"\n" + self.model.conversation.encode())
                raise Failure(f"gave up waiting for {what}; see {log}")
            time.sleep(0.1)

    def see(self, pattern: str) -> None:
        self.until(f"{pattern!r} on the screen", partial(self.shows, pattern))

    def hear(self, words: str) -> None:
        self.until(f"{words[:50]!r} at the model", lambda: words in self.model.conversation)

    def confirm(self, what: str, has_effect: Callable[[], bool]) -> None:
        """Presses return until it counts. One that comes right after text or a dialog does not."""
        self.written = b""
        self.until(what, has_effect, lambda: os.write(self.keyboard, b"\r"))

    def enter(self, line: str, has_effect: Callable[[], bool]) -> None:
        self.written = b""
        os.write(self.keyboard, line.encode())
        self.see(line[-3:])
        self.confirm(f"the effect of {line}", has_effect)

    def has_tools(self) -> bool:
        """Takes a turn, since the prompt opens before the server has connected."""
        self.enter("Ready", partial(self.shows, "done"))
        return PREFIX + "slow_compute" in self.model.conversation

    def call(self, tool: str, arguments: object) -> None:
        """Has the model call a tool."""
        self.model.tool, self.model.arguments, self.model.is_due = PREFIX + tool, arguments, True
        self.enter(f"Step{self.model.calls}", lambda: not self.model.is_due)

    def result(self) -> str:
        """What the model was given for its last call."""
        call = f"toolu_{self.model.calls}"
        self.hear(f'"tool_use_id": "{call}"')
        contents = [message["content"] for message in json.loads(self.model.conversation)]
        blocks = [block for content in contents if isinstance(content, list) for block in content]
        return json.dumps(next(block for block in blocks if block.get("tool_use_id") == call))


@contextmanager
def session() -> Iterator[Session]:
    with Model() as model, TemporaryDirectory() as home:
        threading.Thread(target=model.serve_forever, daemon=True).start()
        settings = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": [KEY]},
            "projects": {home: {"hasTrustDialogAccepted": True}},
        }
        Path(home, ".claude.json").write_text(json.dumps(settings))
        servers = json.dumps({"mcpServers": {"check": {"command": str(FIXTURE)}}})
        command = ["claude-latest", "--strict-mcp-config", "--mcp-config", servers]
        command += ["--allowedTools", PREFIX + "*", "--permission-mode", "default"]
        env = {
            "PATH": os.environ["PATH"],
            "HOME": home,
            "TERM": "xterm-256color",
            "ANTHROPIC_API_KEY": KEY,
            "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{model.server_port}",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "ENABLE_TOOL_SEARCH": "true",
            "MCP_PROTOCOL_NEGOTIATION": "auto",
        }
        keyboard, screen = pty.openpty()
        fcntl.ioctl(screen, termios.TIOCSWINSZ, struct.pack("4H", 50, 160, 0, 0))
        claude = subprocess.Popen(
            command, env=env, cwd=home, stdin=screen, stdout=screen, stderr=screen
        )
        os.close(screen)
        try:
            terminal = Session(model, keyboard)
            terminal.see("for shortcuts")
            terminal.until("the server's tools", terminal.has_tools)
            yield terminal
        finally:
            claude.kill()
            claude.wait()
            os.close(keyboard)
            model.shutdown()


def gives_a_long_result_whole(terminal: Session) -> None:
    for tool, is_whole in [("long_text", False), ("long_text_whole", True)]:
        terminal.call(tool, {})
        result = terminal.result()
        expect(f"part of {tool} reached the model", "ten bytes." * 10 in result, True)
        expect(f"all of {tool} reached the model", "ten bytes." * 8000 in result, is_whole)


def loads_only_that_tool(terminal: Session) -> None:
    own = {name for name in terminal.model.loaded if name.startswith(PREFIX)}
    expect("tools that are loaded without a search", own, {PREFIX + "always_loaded"})


def asks_although_allowed(terminal: Session) -> None:
    terminal.call("attended", {})
    terminal.see("Do you want to proceed")
    expect("it ran unasked", "a person agreed" in terminal.model.conversation, False)
    terminal.confirm("the call", lambda: "a person agreed" in terminal.model.conversation)
    terminal.result()


def runs_a_task_to_its_end(terminal: Session) -> None:
    terminal.call("slow_compute", {"seconds": 3, "label": "short"})
    expect("the call became a task", "server-side task" in terminal.result(), True)
    terminal.hear("short took 3 s")


def shows_a_task_s_status(terminal: Session) -> None:
    terminal.call("slow_compute", {"seconds": 600, "label": "long"})
    terminal.result()
    terminal.enter("/tasks", partial(terminal.shows, "MCP tasks"))
    terminal.see("MCP tasks.*working.*long: [0-9]+ of 600 s")


def cases() -> Iterator[Case]:
    with session() as terminal:
        yield "max_result_size_chars", partial(gives_a_long_result_whole, terminal)
        yield "always_load", partial(loads_only_that_tool, terminal)
        yield "requires_user_interaction", partial(asks_although_allowed, terminal)
        yield "a task runs to its end", partial(runs_a_task_to_its_end, terminal)
        yield "/tasks shows a task's status", partial(shows_a_task_s_status, terminal)
