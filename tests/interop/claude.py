"""Both Claude Code releases, in both eras, on both transports."""

import json
import shutil
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

from harness import DEMO, DEMO_TOOLS, HERE, OPS, REVISIONS, URL, Case, expect, output


def call(
    release: str,
    era: str,
    transport: str,
    server: Path,
    *options: str,
    arguments: Sequence[str] = (),
) -> dict[str, Any]:
    """The report of a call that succeeded, without warnings, in the era asked for."""
    negotiation = "auto" if era == "modern" else "legacy"
    command = ["--claude", release, "--env", f"MCP_PROTOCOL_NEGOTIATION={negotiation}", *options]
    if transport == "http":
        command += ["--url", URL, "--", str(server), "--http", URL.split("/")[2]]
    else:
        command += ["--", str(server), *arguments]
    report: dict[str, Any] = json.loads(output(sys.executable, HERE / "claude_check.py", *command))
    expect("revision", report["revision"], REVISIONS[era])
    return report


def confirms_a_restart(release: str, era: str, transport: str, server: Path = DEMO) -> str:
    options = ["--tool=restart_service", '--args={"name":"web"}', '--answer={"confirm":true}']
    report = call(release, era, transport, server, *options)
    expect("tools", report["tools"], DEMO_TOOLS)
    queued = [{"type": "text", "text": "restart of web queued"}]
    expect("result", report["result"]["content"], queued)
    return str(report["claude_code"])


def takes_progress_just_before_a_reply(release: str, era: str, transport: str) -> None:
    report = call(release, era, transport, DEMO, "--tool=wait", '--args={"ms":5}')
    expect("result", report["result"]["content"], [{"type": "text", "text": "waited 5 ms"}])


def reads_disk_usage(release: str, era: str, transport: str) -> str:
    report = call(release, era, transport, OPS, "--tool=disk_usage", '--args={"path":"/"}')
    (root,) = json.loads(report["result"]["content"])["filesystems"]
    expect("size of the root file system", root["total_bytes"], shutil.disk_usage("/").total)
    return f"{report['claude_code']}, {len(report['tools'])} tools"


def cases() -> Iterator[Case]:
    for setting in product(["claude-strict", "claude-latest"], REVISIONS, ["stdio", "http"]):
        name = " ".join(setting)
        yield f"{name} confirms a restart on demo", partial(confirms_a_restart, *setting)
        yield f"{name} takes late progress", partial(takes_progress_just_before_a_reply, *setting)
        yield f"{name} reads disk_usage on mcplet-ops", partial(reads_disk_usage, *setting)
