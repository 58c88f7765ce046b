"""The checker on mcplet's own servers, and what needs more than Rust: a terminal, and TLS."""

import json
import os
import pty
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import product
from pathlib import Path

from checker import CHECK, TRANSPORTS, check, found, run, target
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


def at_a_terminal(
    *words: str | Path, typed: bytes = b"", home: Path | None = None, status: int = 0
) -> str:
    ours, theirs = pty.openpty()
    os.write(ours, typed)
    done = subprocess.run(
        [CHECK, *words],
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        cwd=home,
        env={**os.environ, "HOME": str(home or Path.home())},
        timeout=60,
        check=False,
    )
    expect("exit status", done.returncode, status)
    os.close(theirs)
    screen = b""
    # Linux ends a terminal with an error.
    with suppress(OSError):
        while chunk := os.read(ours, 1 << 16):
            screen += chunk
    os.close(ours)
    return screen.decode()


def terminal_gets_colour_and_questions() -> None:
    screens = [("\x1b[1;32mNo faults.", at_a_terminal("--", DEMO))]
    for era in REVISIONS:
        screen = at_a_terminal(*RESTART, "--era", era, "--", DEMO, typed=b"y\n")
        screens += [("confirm (y/n", screen), (QUEUED, screen)]
    for wanted, screen in screens:
        if wanted not in screen:
            raise Failure(f"no {wanted!r} in {screen!r}")


def terminal_is_asked_before_found_servers_start() -> None:
    project = Path(tempfile.mkdtemp())
    servers = {"demo": {"command": str(DEMO)}}
    (project / ".mcp.json").write_text(json.dumps({"mcpServers": servers}))
    for typed, starts in [(b"\n", False), (b"Yes\n", True)]:
        screen = at_a_terminal(typed=typed, home=project, status=0 if starts else 2)
        expect("question", "Start 1 server? [y/N]" in screen, True)
        shown = ["0 of 1 done; checking demo" in screen, "Verdict" in screen]
        expect(f"progress and table in {screen!r}", shown, [starts, starts])


def certificate(name: str, *options: str) -> Path:
    """A self-signed certificate, with its key in the same file."""
    path = Path.home() / f"{name}.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -days 1"
    output("openssl", *request.split(), *options, "-keyout", path, "-out", path)
    return path


def https_is_trusted_as_node_trusts_it(options: str, hosts: list[str]) -> None:
    own, other = (certificate(name, *options.split()) for name in ["own", "other"])
    server = [INSTALLED / "python2/bin/python", Path(__file__).parent / "peers/python2.py"]
    with target("http", server, TLS_KEY=str(own), TLS_CERTIFICATE=str(own)):
        for host, trusted in product(["127.0.0.1", "localhost"], [own, other]):
            url, wanted = f"https://{host}:{PORT}/mcp", host in hosts and trusted == own
            fetch = "fetch(process.argv[1], {method: 'PUT'})"
            node = run("env", f"NODE_EXTRA_CA_CERTS={trusted}", "node", "-e", fetch, url)
            expect(f"Node trusts {url}", node.returncode == 0, wanted)
            report = check("--ca-file", trusted, url, status=0 if wanted else 2)
            expect("the cause is named", "certificate" in report.get("error", ""), not wanted)
        expect("with no --ca-file", "--ca-file" in check(url, status=2)["error"], True)
        plain = check(f"http://127.0.0.1:{PORT}/mcp", status=2)["error"]
        expect(f"the cause in {plain}", "speaks TLS" in plain, True)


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
    yield "a terminal is asked first", terminal_is_asked_before_found_servers_start
    address = "-subj /CN=localhost -addext subjectAltName=IP:127.0.0.1,DNS:other.invalid"
    for options, hosts in [
        ("-subj /CN=localhost", ["localhost"]),
        (address, ["127.0.0.1"]),
        (f"{address} -addext basicConstraints=CA:FALSE", ["127.0.0.1"]),
    ]:
        yield f"https with {options}", partial(https_is_trusted_as_node_trusts_it, options, hosts)
    yield "a full check of mcplet-ops over stdio", time_of_a_check
