"""On generated output schemas and values, the checker finds what the TypeScript SDK 1 finds."""

import json
import random
from collections.abc import Iterator
from typing import Any

from checker import CHECK, found, run
from clients import sdk
from harness import Case, Failure
from mocks import MOCK

SOUND: list[tuple[str, object]] = [
    *[("type", name) for name in ["string", "integer", "number", "object", "array", "null"]],
    ("type", ["string", "null"]),
    ("enum", [1, "a", None]),
    ("const", 1.0),
    ("minimum", 1),
    ("exclusiveMaximum", 2),
    ("maxLength", 1),
    ("minItems", 1),
    ("required", ["a"]),
    ("pattern", r"^\p{L}(?!b)"),
    *[("format", name) for name in ["date-time", "date", "uri", "email", "uuid", "uint32"]],
    ("$ref", "#/$defs/a%20b"),
    ("description", None),
    ("additionalProperties", False),
]
BROKEN: list[tuple[str, object]] = [
    ("type", "str"),
    ("$ref", "#/$defs/gone"),
    ("$ref", "other.json"),
    ("pattern", r"a\-b"),
    ("pattern", "(?i)a"),
    ("required", True),
    ("exclusiveMinimum", True),
    ("enum", []),
    ("id", "a"),
    ("nullable", True),
    ("maxLength", "1"),
]
VALUES: list[object] = [
    *[None, True, 0, 1, 1.5, 2, "", "a", "ab", "\N{GRINNING FACE}", "a@b.example", "a:b"],
    *["2026-01-02", "2026-01-02T03:04:05", "2026-01-02T03:04:05Z", [], [1], ["a"], {}, {"a": 1}],
]
COUNT = 150


def schema(rng: random.Random, depth: int = 0) -> Any:
    made = dict(
        rng.choice(BROKEN if rng.random() < 0.07 else SOUND) for _ in range(rng.randint(1, 2))
    )
    if depth < 2 and rng.random() < 0.5:
        one, two = schema(rng, depth + 1), schema(rng, depth + 1)
        holders = {"items": one, "properties": {"a": one}, "anyOf": [one, two], "allOf": [one]}
        made.update([rng.choice(list(holders.items()))])
    return made


def agrees() -> str:
    rng, servers = random.Random(1), {}
    for index in range(COUNT):
        output = {
            "type": "object",
            "properties": {"a": schema(rng)},
            "$defs": {"a b": {"type": "string"}, "unused": {"type": "str"}},
        }
        result = {"structuredContent": {"a": rng.choice(VALUES)}}
        edits = {"/eras": ["legacy"], "/list/tools/0/outputSchema": output, "/call": result}
        args = [json.dumps({"set": edits})]
        servers[str(index)] = {"command": str(MOCK), "args": args, "call": "echo"}
    outcomes, wrong = [], []
    for name, seen in sdk("typescript1", servers).items():
        real = "lost" if not seen["tools"] else "threw" if seen["error"] else "passed"
        words = ["--json", "--", str(MOCK), *servers[name]["args"]]
        if "invalid-output-schema" in found(json.loads(run(CHECK, *words).stdout), "fault"):
            said = "lost"
        else:
            said = "threw" if run(CHECK, "call", "echo", *words).returncode else "passed"
        outcomes.append(real)
        if said != real:
            wrong.append(f"said {said}, but {seen['error']}: {servers[name]['args'][0]}")
    if wrong or len(set(outcomes)) < 3:
        raise Failure("\n".join(wrong) or "an outcome never came up")
    return ", ".join(f"{outcomes.count(kind)} {kind}" for kind in sorted(set(outcomes)))


def cases() -> Iterator[Case]:
    yield f"{COUNT} schemas, each with a value", agrees
