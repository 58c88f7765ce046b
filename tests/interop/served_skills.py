"""The suite's three skill scenarios, and an official client that verifies every file."""

import json
import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from conformance import has_no_fault
from harness import FIXTURE, HERE, INSTALLED, OPS, PORT, ROOT, URL, Case, expect, output, running


def passes(scenario: str) -> str:
    results = INSTALLED / "logs" / scenario
    shutil.rmtree(results, ignore_errors=True)
    options = ["--url", URL, "--scenario", scenario, "--output-dir", str(results)]
    output("conformance", "server", *options)
    return has_no_fault(results, scenario)


def verifies(target: str | Path, folders: Path) -> str:
    modules = str(INSTALLED / "node_modules")
    seen = json.loads(output("node", HERE / "clients/skills.cjs", target, NODE_PATH=modules))
    expect("skills", set(seen), {file.parent.name for file in folders.glob("*/SKILL.md")})
    for name, report in seen.items():
        files = [file for file in (folders / name).rglob("*") if file.is_file()]
        uris = sorted(f"skill://{file.relative_to(folders)}" for file in files)
        expect(f"verified files of {name}", sorted(report["verified"]), uris)
        expect(f"files in the directories of {name}", sorted(report["walked"]), uris)
    return f"{sum(len(report['verified']) for report in seen.values())} files"


def cases() -> Iterator[Case]:
    client = "the TypeScript client verifies"
    with running(PORT, FIXTURE, "--http", str(PORT)):
        for part in ["enumeration", "manifest", "directory"]:
            yield f"sep-2640-skills-{part}", partial(passes, f"sep-2640-skills-{part}")
        yield f"{client} the example", partial(verifies, URL, ROOT / "examples/conformance/skills")
    yield f"{client} mcplet-ops", partial(verifies, OPS, ROOT / "tools/ops/skills")
