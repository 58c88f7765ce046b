"""What every group shares: where programs are, how to run them, how cases are counted."""

import os
import subprocess
import sys
import time
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from textwrap import indent
from typing import TypeVar

from claude_check import wait_for_port

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
INSTALLED = ROOT / "target/interop"
BUILT = Path(os.environ["BUILT"])
DEMO = BUILT / "examples/demo"
FIXTURE = BUILT / "examples/conformance"
OPS = BUILT / "mcplet-ops"

DEMO_TOOLS = ["echo", "restart_service", "wait"]
REVISIONS = {"modern": "2026-07-28", "legacy": "2025-11-25"}
# The network namespace is private, so no port is ever taken.
PORT = 8000
URL = f"http://127.0.0.1:{PORT}/mcp"

# A name, and a check that raises or returns a note for the report.
Case = tuple[str, Callable[[], str | None]]
Group = Callable[[], Iterator[Case]]
T = TypeVar("T")


class Failure(Exception):
    """A case saw the wrong thing; the message says what."""


def expect(what: str, seen: object, wanted: object) -> None:
    if seen != wanted:
        raise Failure(f"{what}: saw {seen!r}, wanted {wanted!r}")


def eventually(what: str, look: Callable[[], T], holds: Callable[[T], bool]) -> T:
    """The first thing that `look` gives for which `holds` is true, within a minute."""
    deadline = time.monotonic() + 60
    while not holds(seen := look()):
        if time.monotonic() > deadline:
            raise Failure(f"gave up waiting until {what}: saw {seen!r}")
        time.sleep(0.05)
    return seen


def output(*command: str | Path, **env: str) -> str:
    """What a command prints, if it succeeds."""
    done = subprocess.run(
        command,
        env={**os.environ, **env},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    if done.returncode != 0:
        raise Failure(f"{command[0]} exited {done.returncode}\n{done.stdout}{done.stderr}")
    return done.stdout


class Service:
    """A program that listens on a loopback port. Its output goes to target/interop/logs."""

    def __init__(self, port: int, *command: str | Path, **env: str) -> None:
        self.port, self.command, self.env = port, command, {**os.environ, **env}
        self.log = INSTALLED / f"logs/{Path(command[0]).name}-{port}.log"
        self.log.parent.mkdir(exist_ok=True)
        self.log.write_text("")
        self.start()

    def start(self) -> None:
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                self.command, env=self.env, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        try:
            wait_for_port(f"//127.0.0.1:{self.port}", self.process)
        except RuntimeError as error:
            raise Failure(f"{error}\n{self.log.read_text()}") from None

    def stop(self) -> None:
        self.process.terminate()
        expect(f"exit status after SIGTERM, see {self.log}", self.process.wait(120), 0)


@contextmanager
def running(port: int, *command: str | Path, **env: str) -> Iterator[Service]:
    service = Service(port, *command, **env)
    try:
        yield service
    finally:
        service.stop()


def failed(name: str, error: Exception) -> str:
    reason = str(error) if isinstance(error, Failure) else traceback.format_exc()
    print(f"FAILED  {name}\n{indent(reason.rstrip(), ' ' * 8)}", flush=True)
    return "failed"


def outcomes(group: str, cases: Group) -> Iterator[str]:
    try:
        for name, check in cases():
            try:
                note = check()
            except Exception as error:  # noqa: BLE001 - any fault fails this case alone
                yield failed(f"{group}: {name}", error)
            else:
                print(f"ok      {group}: {name}" + (f" ({note})" if note else ""), flush=True)
                yield "passed"
    except Exception as error:  # noqa: BLE001 - the other groups still run
        yield failed(f"{group}: set-up", error)


def main(groups: dict[str, Group]) -> int:
    """Runs the groups that the command line names, or all, and counts their cases."""
    chosen = sys.argv[1:] or list(groups)
    for name in chosen:
        if name not in groups:
            print(f"no group {name!r}; there are {', '.join(groups)}", file=sys.stderr)
            return 2
    count = Counter(outcome for name in chosen for outcome in outcomes(name, groups[name]))
    print(f"{count['passed']} passed, {count['failed']} failed")
    return 1 if count["failed"] else 0
