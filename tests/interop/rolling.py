"""Restarts replicas one by one while the Python SDK's client confirms restarts in both eras.

No modern call may fail. A handshake-era question lives in one replica, so it may be lost when its
session moves; the client then calls again, on the same session. It may fail at no other time.
"""

import asyncio
import logging
from dataclasses import dataclass, field
from itertools import count

import httpx2
from harness import REVISIONS, Failure, Service, expect
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client
from mcp.types import ElicitResult, TextContent

CLIENTS_PER_ERA = 4
ROUNDS = 3
# Calls that every client completes while a replica is down, and again once it is back.
CALLS_PER_STEP = 3
# Time for a restart to fall between a question and its answer.
THINKING_SECONDS = 0.03


@dataclass
class Load:
    """What the clients and the operator know of each other."""

    token: str
    # How often the set of live replicas has begun or finished changing: odd during a change.
    changes: int = 0
    finished: bool = False
    confirmed: dict[tuple[str, int], int] = field(default_factory=dict)
    lost: int = 0


async def agree(context: object, params: object) -> ElicitResult:
    await asyncio.sleep(THINKING_SECONDS)
    return ElicitResult(action="accept", content={"confirm": True})


async def confirm_until_finished(load: Load, era: str, number: int) -> None:
    headers = {"Authorization": f"Bearer {load.token}", "Host": "mcp.example.com"}
    async with (
        httpx2.AsyncClient(headers=headers, timeout=120) as http,
        Client(
            streamable_http_client("https://localhost/mcp", http_client=http),
            mode="auto" if era == "modern" else "legacy",
            elicitation_callback=agree,
            read_timeout_seconds=60 if era == "modern" else 10,
        ) as client,
    ):
        expect("revision", client.protocol_version, REVISIONS[era])
        for call in count():
            if load.finished:
                return
            name, changes = f"{era}-{number}-{call}", load.changes
            try:
                result = await client.call_tool("restart_service", {"name": name})
                text = "".join(c.text for c in result.content if isinstance(c, TextContent))
            except MCPError as error:
                text = str(error)
            if text == f"restart of {name} queued":
                load.confirmed[era, number] += 1
            elif era == "legacy" and (changes % 2 or changes != load.changes):
                load.lost += 1
            else:
                raise Failure(f"call {name} gave {text!r}")


async def every_client_advances(load: Load) -> None:
    before = dict(load.confirmed)
    async with asyncio.timeout(120):
        while any(load.confirmed[key] < done + CALLS_PER_STEP for key, done in before.items()):
            await asyncio.sleep(0.05)


async def operate(load: Load, services: list[Service]) -> None:
    await every_client_advances(load)
    for service in services * ROUNDS:
        for change in [service.stop, service.start]:
            load.changes += 1
            await asyncio.to_thread(change)
            load.changes += 1
            await every_client_advances(load)
    load.finished = True


async def run(load: Load, services: list[Service]) -> None:
    async with asyncio.TaskGroup() as group:
        for era in REVISIONS:
            for number in range(CLIENTS_PER_ERA):
                load.confirmed[era, number] = 0
                group.create_task(confirm_until_finished(load, era, number))
        group.create_task(operate(load, services))


def restart_under_load(services: list[Service], token: str) -> str:
    # The SDK logs each stream that a restart ends; the calls' outcomes are what counts.
    logging.getLogger("mcp").setLevel(logging.CRITICAL)
    load = Load(token)
    asyncio.run(run(load, services))
    modern, legacy = (
        sum(load.confirmed[era, number] for number in range(CLIENTS_PER_ERA)) for era in REVISIONS
    )
    return (
        f"{len(services) * ROUNDS} restarts; modern: {modern} confirmed, 0 failed; "
        f"legacy: {legacy} confirmed, {load.lost} called again"
    )
