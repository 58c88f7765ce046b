"""The callbacks and the report that both major versions of the Python SDK share."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from mcp.types import ElicitResult, TextContent


class Record:
    """The calls to make, and what the client has seen of each."""

    def __init__(self, calls: str) -> None:
        self.wanted: list[dict[str, Any]] = json.loads(calls)
        self.seen: list[dict[str, Any]] = []

    def calls(self) -> Iterator[tuple[str, dict[str, Any]]]:
        for call in self.wanted:
            self.seen.append({"questions": 0, "progress": False})
            yield call["name"], call["arguments"]

    async def answer(self, context: object, params: object) -> ElicitResult:
        self.seen[-1]["questions"] += 1
        return ElicitResult(**self.wanted[len(self.seen) - 1]["answer"])

    async def progress(self, progress: float, total: float | None, message: str | None) -> None:
        self.seen[-1]["progress"] = True

    def result(self, content: Sequence[object], error: bool) -> None:
        text = "".join(block.text for block in content if isinstance(block, TextContent))
        self.seen[-1].update(text=text, error=error)

    def report(self, revision: object, tools: list[str]) -> None:
        print(json.dumps({"revision": revision, "tools": tools, "calls": self.seen}))
