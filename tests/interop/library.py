"""The server inside other programs: a subcommand, an axum route, and replicas that share Redis."""

import json
import secrets
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import claude
import conformance
import proxy
from harness import BUILT, REVISIONS, Case, Failure, Service, eventually, expect, output, running

REDIS_PORT = 6379
REFUSED = -32602
UNREACHABLE = -32603


def echoes_within_its_own_limit(era: str) -> None:
    options = ["--tool=echo", '--args={"text":"abcdef"}']
    own = ["--threads", "2", "--limit", "3", "mcp"]
    cli = BUILT / "example-cli"
    report = claude.call("claude-latest", era, "stdio", cli, *options, arguments=own)
    expect("result", report["result"]["content"], [{"type": "text", "text": "abc"}])


def confirmation(order: int) -> dict[str, Any]:
    """The retry that confirms a refund, unsent."""
    params = {"name": "refund", "arguments": {"order": order}}
    asked = proxy.result("tools/call", **params)
    agreed = {"action": "accept", "content": {"confirm": True}}
    answers = dict.fromkeys(asked["inputRequests"], agreed)
    return {**params, "requestState": asked["requestState"], "inputResponses": answers}


def error_code(retry: dict[str, Any]) -> int:
    """0 for a result."""
    with proxy.post("tools/call", retry) as response:
        reply = json.loads(response.read().rpartition(b"data:")[2])
    return int(reply["error"]["code"]) if "error" in reply else 0


def lines(services: list[Service], text: str) -> list[int]:
    return [service.log.read_text().count(text) for service in services]


def send_to_each(services: list[Service], retry: dict[str, Any]) -> list[int]:
    """nginx deals requests in turn, so this many at once give each replica two."""
    before = lines(services, "tools/call")
    with ThreadPoolExecutor(2 * len(services)) as pool:
        codes = sorted(pool.map(error_code, [retry] * 2 * len(services)))
    restart(services)
    reached = [
        after > old for old, after in zip(before, lines(services, "tools/call"), strict=True)
    ]
    expect("replicas that got the confirmation", reached, [True] * len(services))
    return codes


def restart(services: list[Service]) -> None:
    """Also completes their logs."""
    for service in services:
        service.stop()
        service.start()


def wait_until_loaded() -> None:
    """Redis listens before it has read its file, and refuses commands meanwhile."""
    ping = partial(output, "redis-cli", "-p", str(REDIS_PORT), "ping")
    eventually("Redis has loaded its file", ping, lambda reply: reply.strip() == "PONG")


def runs_once(services: list[Service], redis: Service) -> None:
    used, kept = confirmation(1), confirmation(2)
    expect("outcomes", send_to_each(services, used), [REFUSED] * 5 + [0])
    restart([redis])
    wait_until_loaded()
    expect("outcomes after a restart of everything", send_to_each(services, used), [REFUSED] * 6)
    expect("runs", sum(lines(services, "refunding order 1")), 1)
    expect("outcome of an unused confirmation from before", error_code(kept), 0)


def does_not_run_without_redis(services: list[Service], redis: Service) -> None:
    retry = confirmation(3)
    redis.stop()
    try:
        expect("outcomes", send_to_each(services, retry), [UNREACHABLE] * 6)
    finally:
        redis.start()
    wait_until_loaded()
    expect("runs", sum(lines(services, "refunding order 3")), 0)
    expect("outcomes once it is back", send_to_each(services, retry), [REFUSED] * 5 + [0])
    expect("runs", sum(lines(services, "refunding order 3")), 1)


def redis_cases() -> Iterator[Case]:
    if not shutil.which("redis-server"):
        raise Failure("needs redis-server")
    data = Path.home() / f"redis-{secrets.token_hex(4)}"
    data.mkdir()
    # Redis syncs its file when it is stopped. A sync for each write would wait on a busy disk.
    durable = ["--dir", str(data), "--appendonly", "yes", "--appendfsync", "no"]
    with ExitStack() as stack:
        listen = ["--bind", "127.0.0.1", "--port", str(REDIS_PORT)]
        redis = stack.enter_context(running(REDIS_PORT, "redis-server", *listen, *durable))
        stack.enter_context(proxy.nginx())
        url = f"redis://127.0.0.1:{REDIS_PORT}"
        services = stack.enter_context(proxy.replicas(BUILT / "example-redis", "--redis", url))
        yield "three replicas and a restart run it once", partial(runs_once, services, redis)
        yield "nothing runs without Redis", partial(does_not_run_without_redis, services, redis)


def host_cases() -> Iterator[Case]:
    for era in REVISIONS:
        yield f"{era} Claude Code calls example-cli", partial(echoes_within_its_own_limit, era)
    for release, era in product(["claude-strict", "claude-latest"], REVISIONS):
        confirm = partial(claude.confirms_a_restart, release, era, "http", BUILT / "example-axum")
        yield f"{release} {era} confirms a restart on example-axum", confirm


def tower_cases() -> Iterator[Case]:
    return conformance.cases(BUILT / "fixture-tower")
