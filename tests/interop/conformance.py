"""The official conformance suite against the `conformance` example, a case for each scenario.

The suite's exit status covers only its scored scenarios and ignores warnings and skips, so the
saved checks are read as well.
"""

import json
import re
import shutil
import subprocess
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness import FIXTURE, INSTALLED, PORT, URL, Case, Failure, expect, output, running

SCORED = {"2026-07-28": 37, "2025-11-25": 30}
NOT_COUNTED = [
    # Stream resumption, which 2026-07-28 retired and mcplet does not implement.
    "server-sse-polling",
    # The suite skips this one for every server.
    "tasks-status-notifications",
]


def scenarios(revision: str) -> tuple[list[str], list[str]]:
    """The names of a revision's scored and unscored server scenarios."""
    listing = output("conformance", "list", "--requirements", revision)
    scored = listing.split("Server scenarios")[1].split("\n\n")[0]
    return re.findall(r"^  - (\S+)$", scored, re.MULTILINE), re.findall(r"(\S+) \[server]", listing)


def has_no_fault(results: Path, scenario: str) -> str:
    saved = list(results.glob(f"server-{scenario}-[0-9][0-9][0-9][0-9]-*/checks.json"))
    expect("saved results", len(saved), 1)
    checks = json.loads(saved[0].read_text())
    faults = [
        f"{check['status']} {check['id']}: {check.get('errorMessage', check['description'])}"
        for check in checks
        if check["status"] not in ("SUCCESS", "INFO")
    ]
    if faults or not checks:
        raise Failure("\n".join([*faults, f"see {saved[0]}"]))
    statuses = Counter(check["status"].lower() for check in checks)
    return ", ".join(f"{count} {status}" for status, count in statuses.items())


def cases(server: Path = FIXTURE) -> Iterator[Case]:
    for revision, count in SCORED.items():
        results = INSTALLED / "logs" / f"{server.name}-{revision}"
        shutil.rmtree(results, ignore_errors=True)
        command = ["conformance", "server", "--url", URL, "--requirements", revision]
        with running(PORT, server, "--http", str(PORT)):
            suite = subprocess.run(
                [*command, "--output-dir", results], capture_output=True, timeout=900, check=False
            )
        scored, unscored = scenarios(revision)
        for scenario in scored:
            yield f"{revision} {scenario}", partial(has_no_fault, results, scenario)
        for scenario in unscored:
            if scenario not in NOT_COUNTED:
                yield f"{revision} unscored {scenario}", partial(has_no_fault, results, scenario)
        verdict = len(scored), suite.returncode
        yield (
            f"{revision} the suite passes {count} of {count}",
            partial(expect, "scored scenarios and exit status", verdict, (count, 0)),
        )
