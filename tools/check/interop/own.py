"""The checker on mcplet's own servers, and what needs more than Rust: a terminal, and TLS."""

import os
import pty
import statistics
import subprocess
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from checker import CHECK, TRANSPORTS, check, found, target
from harness import DEMO, INSTALLED, OPS, PORT, REVISIONS, Case, Failure, expect, output

RESTART = ["call", "restart_service", "--args", '{"name":"web"}']
YES = ["--answer", '{"confirm":true}']
QUEUED = "restart of web queued"


def has_no_finding(server: Path, transport: str) -> None:
    with target(transport, [server]) as words:
        report = check(*words)
    expect("findings", report["findings"], [])
    expect("revisions with tools", sum(bool(row["tools"]) for row in report["revisions"]), 5)


def confirms(era: str, transport: str) -> None:
    with target(transport, [DEMO]) as words:
        result = check(*RESTART, *YES, "--era", era, *words)["result"]
    expect("result", result["content"][0]["text"], QUEUED)


def replica_shows_its_key(key: str, faults: list[str]) -> None:
    with (
        target("http", [DEMO], MCP_STATE_KEY="a" * 64) as first,
        target("http", [DEMO], PORT + 1, MCP_STATE_KEY=key * 64) as second,
    ):
        report = check(*RESTART, *YES, "--retry-url", *second, *first, status=len(faults))
    expect("faults", found(report, "fault"), faults)


def at_a_terminal(*words: str | Path, typed: bytes = b"") -> str:
    ours, theirs = pty.openpty()
    os.write(ours, typed)
    subprocess.run(
        [CHECK, *words], stdin=theirs, stdout=theirs, stderr=theirs, timeout=60, check=True
    )
    screen = os.read(ours, 1 << 16).decode()
    os.close(ours)
    os.close(theirs)
    return screen


def terminal_gets_colour_and_questions() -> None:
    screens = [("\x1b[1;32mNo faults.", at_a_terminal("--", DEMO))]
    for era in REVISIONS:
        screen = at_a_terminal(*RESTART, "--era", era, "--", DEMO, typed=b"y\n")
        screens += [("confirm (y/n", screen), (QUEUED, screen)]
    for wanted, screen in screens:
        if wanted not in screen:
            raise Failure(f"no {wanted!r} in {screen!r}")


def https_needs_a_trusted_certificate() -> None:
    key, certificate = Path.home() / "key.pem", Path.home() / "certificate.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=check"
    request += " -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    output("openssl", *request.split(), "-keyout", key, "-out", certificate)
    server = [INSTALLED / "python2/bin/python", Path(__file__).parent / "peers/python2.py"]
    with target("http", server, TLS_KEY=str(key), TLS_CERTIFICATE=str(certificate)):
        url = f"https://127.0.0.1:{PORT}/mcp"
        expect("refusal", "certificate" in check(url, status=2)["error"], True)
        expect("tools", check("--ca-file", certificate, url)["revisions"][0]["tools"], ["echo"])


def time_of_a_check() -> str:
    """A figure to read, not a limit: these are debug builds, on whatever machine this is."""
    times = []
    for _ in range(21):
        start = time.perf_counter()
        check("--", OPS)
        times.append(time.perf_counter() - start)
    return f"median {statistics.median(times) * 1000:.0f} ms"


def cases() -> Iterator[Case]:
    for transport in TRANSPORTS:
        for server in [DEMO, OPS]:
            yield (
                f"{server.name} over {transport} has no finding",
                partial(has_no_finding, server, transport),
            )
        for era in REVISIONS:
            yield f"demo's question, {era} over {transport}", partial(confirms, era, transport)
    yield "a replica with the same key", partial(replica_shows_its_key, "a", [])
    yield "a replica with another key", partial(replica_shows_its_key, "b", ["unshared-state"])
    yield "a terminal gets colour and questions", terminal_gets_colour_and_questions
    yield "https needs a trusted certificate", https_needs_a_trusted_certificate
    yield "a full check of mcplet-ops over stdio", time_of_a_check
