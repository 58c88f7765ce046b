"""Claude Code, Gemini CLI and Codex read each file of ../tests/configs.json as the checker does.

The checker's own tests hold it to the same `starts`.
"""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from harness import INSTALLED, Case, expect
from mocks import MOCK

CASES = json.loads((Path(__file__).parent / "../tests/configs.json").read_text())
PROGRAMS = INSTALLED / "configured/node_modules/.bin"
SHELL = {"PLAIN": "plain", "EMPTY": "", "MY_TOKEN": "t0ken-of-the-shell"}
QUIET = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "GEMINI_CLI_TRUST_WORKSPACE": "true"}

# What makes each client start its servers. Codex does so when its app server is asked about them.
COMMANDS: dict[str, list[list[str | Path]]] = {
    "Claude Code": [[release, "mcp", "list"] for release in ["claude-strict", "claude-latest"]],
    "Gemini CLI": [["node", PROGRAMS / "gemini", "mcp", "list"]],
    "Codex": [["node", PROGRAMS / "codex", "app-server"]],
}


def home_for(case: Any) -> tuple[Path, Any]:
    """A home directory with the case's file in it, and what should start there."""
    home = Path(tempfile.mkdtemp())
    case = json.loads(
        json.dumps(case).replace("@MOCK@", "@HOME@/mock").replace("@HOME@", str(home))
    )
    (home / "project/sub").mkdir(parents=True)
    (home / "mock").symlink_to(MOCK)
    trusted = {"projects": {str(home / "project"): {"hasTrustDialogAccepted": True}}}
    for file, text in {
        "project/.env": "FROM_FILE=a b\n",
        ".claude.json": json.dumps(trusted),
        ".claude/settings.json": json.dumps({"enableAllProjectMcpServers": True}),
        case["file"]: "\n".join(case["lines"]),
    }.items():
        (home / file).parent.mkdir(exist_ok=True)
        (home / file).write_bytes(text.encode())
    return home, case["starts"] if case.get("loaded", True) else {}


def start_servers(command: list[str | Path], home: Path) -> None:
    with subprocess.Popen(
        ["timeout", "120", *command],
        cwd=home / "project",
        env={**os.environ, **SHELL, **QUIET, "HOME": str(home)},
        stdin=subprocess.PIPE if "app-server" in command else subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    ) as client:
        assert client.stdout
        if client.stdin:
            hello = {"clientInfo": {"name": "interop", "version": "1"}}
            for message in [
                {"id": 1, "method": "initialize", "params": hello},
                {"method": "initialized"},
                {"id": 2, "method": "mcpServerStatus/list", "params": {}},
            ]:
                print(json.dumps(message), file=client.stdin, flush=True)
            any(json.loads(line).get("id") == 2 for line in client.stdout)
        client.communicate()


def starts_what_the_case_says(command: list[str | Path], case: Any) -> None:
    home, starts = home_for(case)
    start_servers(command, home)
    records = {path.name: json.loads(path.read_text()) for path in home.glob("started/*")}
    expect("started", sorted(records), sorted(starts))
    for name, wanted in starts.items():
        seen = records[name]
        seen["env"] = {variable: seen["env"].get(variable) for variable in wanted.get("env", {})}
        expect(name, {key: seen[key] for key in wanted}, wanted)


def cases() -> Iterator[Case]:
    with ThreadPoolExecutor(2) as pool:
        runs = [
            (f"{case['name']} ({Path(command[command[0] == 'node']).name})", command, case)
            for case in CASES
            for command in COMMANDS.get(case["name"].split(":")[0], [])
        ]
        results = [pool.submit(starts_what_the_case_says, *run[1:]) for run in runs]
        for run, result in zip(runs, results, strict=True):
            yield run[0], result.result
