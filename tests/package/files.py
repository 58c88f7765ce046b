"""Checks one target's static files: what they are, what they weigh, and what they answer.

files.py DIRECTORY EMULATOR     EMULATOR is a command, or empty for this machine's processor
"""

import json
import os
import socket
import struct
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
FILES = Path(sys.argv[1])
EMULATOR = sys.argv[2].split()
ET_DYN, PT_INTERP = 3, 3
META = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
}


def call(program: str, tool: str, arguments: object) -> Any:
    """The result of one call on stdio."""
    params = {"name": tool, "arguments": arguments, "_meta": META}
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
    options = ["--service-manager", "none"] if program == "mcplet-ops" else []
    command = [*EMULATOR, str(FILES / program), *options]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as server:
        assert server.stdin and server.stdout
        print(request, file=server.stdin, flush=True)
        reply = json.loads(server.stdout.readline())
    assert server.returncode == 0, f"{program} exited {server.returncode}"
    assert "result" in reply and not reply["result"].get("isError"), reply
    return reply["result"]


def is_static_and_private(path: Path) -> None:
    elf = path.read_bytes()
    order = "<" if elf[5] == 1 else ">"
    layout = "16x H 14x Q 14x H H" if elf[4] == 2 else "16x H 10x I 10x H H"
    kind, start, size, count = struct.unpack_from(order + layout, elf)
    segments = [struct.unpack_from(order + "I", elf, start + size * n)[0] for n in range(count)]
    assert segments and PT_INTERP not in segments, f"{path} needs a dynamic loader"
    assert kind == ET_DYN or FILES.name.startswith("mips"), f"{path} has a fixed address"
    for directory in ROOT, os.environ.get("CARGO_HOME", Path.home() / ".cargo"), "/.rustup":
        assert f"{directory}/".encode() not in elf, f"{path} names {directory}"


def files_are_static_and_match_their_checksums() -> None:
    subprocess.run(["sha256sum", "--check", "--quiet", "SHA256SUMS"], cwd=FILES, check=True)
    names = [line.split()[1] for line in (FILES / "SHA256SUMS").read_text().splitlines()]
    assert {"hello", "demo", "mcplet-ops"} <= set(names), names
    for name in names:
        is_static_and_private(FILES / name)


def files_are_within_their_limits() -> None:
    over = []
    for line in (ROOT / "benches/driver/size-limits").read_text().splitlines():
        if not line.startswith("#"):
            name, limit = line.split()
            size = (FILES / name).stat().st_size
            if size > int(limit) * 1024:
                over.append(f"{name} is {size} bytes, over {limit} KiB")
    assert not over, f"{over}: see benches/driver/size-limits"


def hello_answers() -> None:
    text = "é\n static and sound"
    assert call("hello", "echo", {"text": text})["content"][0]["text"] == text


def the_checker_calls_hello() -> None:
    checker = [*EMULATOR, str(FILES / "mcplet-check"), "call", "echo", "--args", '{"text":"hi"}']
    printed = subprocess.check_output([*checker, "--", *EMULATOR, str(FILES / "hello")], text=True)
    assert printed.strip() == "hi", printed


def ops_reports_a_file_over_4_gib() -> None:
    # disk_hogs counts allocated blocks, so a sparse file would not do.
    with tempfile.TemporaryDirectory(dir=ROOT / "target") as directory:
        path = Path(directory) / "large"
        with path.open("wb") as file:
            os.posix_fallocate(file.fileno(), 0, (4 << 30) + (1 << 20))
        hogs = call("mcplet-ops", "disk_hogs", {"path": directory})["structuredContent"]
        (row,) = hogs["files"]
        assert row["bytes"] == path.stat().st_blocks * 512 > 4 << 30, row


def ops_reports_the_right_ports() -> None:
    # /proc gives an address in the kernel's byte order, which a program must take to be its own.
    # Under an emulator of the other order, the right reading is therefore the reverse.
    order = "big" if FILES.name.startswith("mips-") else "little"
    address = "127.0.0.1" if order == sys.byteorder else "1.0.0.127"
    for protocol, kind in ("tcp", socket.SOCK_STREAM), ("udp", socket.SOCK_DGRAM):
        with socket.socket(type=kind) as listener:
            listener.bind(("127.0.0.1", 0))
            if protocol == "tcp":
                listener.listen()
            port = listener.getsockname()[1]
            rows = call("mcplet-ops", "listening_ports", {"port": port})["structuredContent"]
            seen = [(r["protocol"], r["address"], r["port"], r["pid"]) for r in rows["listeners"]]
            assert (protocol, address, port, os.getpid()) in seen, rows


CHECKS = [
    files_are_static_and_match_their_checksums,
    hello_answers,
    ops_reports_a_file_over_4_gib,
    ops_reports_the_right_ports,
]
if (FILES / "mcplet-check").exists():
    CHECKS.append(the_checker_calls_hello)
if FILES.name.startswith("x86_64"):
    CHECKS.append(files_are_within_their_limits)
for check in CHECKS:
    check()
    print("ok", check.__name__.replace("_", " "), flush=True)
