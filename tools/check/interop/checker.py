"""Running mcplet-check, and the servers that it is pointed at."""

import json
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from harness import BUILT, PORT, Service, expect

CHECK = BUILT / "mcplet-check"
TRANSPORTS = ["stdio", "http"]

Command = Sequence[str | Path]


def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=300, check=False
    )


def check(*words: str | Path, status: int = 0) -> Any:
    """The JSON report of a run that must end with `status`."""
    done = run(CHECK, "--json", *words)
    expect(f"exit status, after {done.stdout}", done.returncode, status)
    return json.loads(done.stdout)


def found(report: Any, level: str) -> list[str]:
    return [finding["id"] for finding in report["findings"] if finding["level"] == level]


@contextmanager
def target(transport: str, server: Command, port: int = PORT, **env: str) -> Iterator[Command]:
    """The words that name a server to the checker. Over HTTP, it runs meanwhile."""
    if transport == "stdio":
        yield ["--", *server]
        return
    service = Service(port, *server, "--http", f"127.0.0.1:{port}", **env)
    try:
        yield [f"http://127.0.0.1:{port}/mcp"]
    finally:
        service.process.kill()
        service.process.wait()
