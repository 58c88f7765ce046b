"""deploy/nginx.conf, unchanged, in front of three replicas that share a key."""

import http.client
import json
import os
import secrets
import shutil
import signal
import ssl
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import rolling
from harness import (
    DEMO,
    FIXTURE,
    REVISIONS,
    ROOT,
    Case,
    Failure,
    Service,
    eventually,
    expect,
    output,
    running,
)

REPLICAS = {"a": 8001, "b": 8002, "c": 8003}
TOKEN = secrets.token_hex(32)
PREFIX = Path.home() / "nginx"
CERTIFICATE = PREFIX / "mcp.crt"
# Longer than nginx's default proxy_read_timeout.
QUIET_SECONDS = 65

# One process: in a user namespace there is no other account for workers to switch to.
MAIN = f"""
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
    access_log off;
    client_body_temp_path body;
    proxy_temp_path proxy;
    fastcgi_temp_path fastcgi;
    scgi_temp_path scgi;
    uwsgi_temp_path uwsgi;
    include "{ROOT / "deploy/nginx.conf"}";
}}
"""


@contextmanager
def nginx() -> Iterator[Service]:
    for program in ["nginx", "openssl"]:
        if not shutil.which(program):
            raise Failure(f"needs {program}")
    PREFIX.mkdir(exist_ok=True)
    (PREFIX / "nginx.conf").write_text(MAIN)
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost"
    names = ["-addext", "subjectAltName=DNS:localhost"]
    output("openssl", *request.split(), *names, "-keyout", PREFIX / "mcp.key", "-out", CERTIFICATE)
    os.environ["SSL_CERT_FILE"] = str(CERTIFICATE)
    with running(443, "nginx", "-p", PREFIX, "-c", "nginx.conf", "-e", "stderr") as proxy:
        yield proxy


@contextmanager
def replicas(server: Path, *own: str) -> Iterator[list[Service]]:
    env = {"MCP_STATE_KEY": secrets.token_hex(32), "MCP_AUTH_TOKEN": TOKEN}
    options = ["--allow-host", "mcp.example.com", "--log", *own]
    with ExitStack() as stack:
        yield [
            stack.enter_context(
                running(port, server, "--http", str(port), "--replica", name, *options, **env)
            )
            for name, port in REPLICAS.items()
        ]


def connect() -> http.client.HTTPSConnection:
    context = ssl.create_default_context(cafile=CERTIFICATE)
    return http.client.HTTPSConnection("localhost", timeout=120, context=context)


def send(
    connection: http.client.HTTPSConnection, method: str, params: dict[str, Any], **headers: str
) -> None:
    """Sends a 2026-07-28 request through nginx."""
    tasks: dict[str, object] = {"io.modelcontextprotocol/tasks": {}}
    meta = {
        "io.modelcontextprotocol/protocolVersion": REVISIONS["modern"],
        "io.modelcontextprotocol/clientCapabilities": {"elicitation": {}, "extensions": tasks},
    }
    body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": {**params, "_meta": meta}}
    name = params.get("name") or params.get("taskId")
    headers = {
        "Host": "mcp.example.com",
        "Authorization": f"Bearer {TOKEN}",
        "Content-Type": "application/json",
        "Accept": "application/json, text/event-stream",
        "MCP-Protocol-Version": REVISIONS["modern"],
        "Mcp-Method": method,
        **({"Mcp-Name": name} if name else {}),
        **headers,
    }
    connection.request("POST", "/mcp", json.dumps(body), headers)


def post(method: str, params: dict[str, Any], **headers: str) -> http.client.HTTPResponse:
    connection = connect()
    send(connection, method, params, **headers)
    return connection.getresponse()


def result(method: str, **params: object) -> Any:
    with post(method, params) as response:
        body = response.read()
    if response.headers.get_content_type() == "text/event-stream":
        body = body.rpartition(b"data:")[2]
    if response.status != 200 or "result" not in json.loads(body):
        raise Failure(f"{method} gave {response.status} {body!r}")
    return json.loads(body)["result"]


def guards_hold() -> None:
    expect("with a wrong token", post("tools/list", {}, Authorization="Bearer wrong").status, 401)
    foreign = post("tools/list", {}, Host="pi.test:8080")
    refusal = foreign.status, b"--allow-host" in foreign.read()
    expect("status with another Host, and whether it names --allow-host", refusal, (403, True))


def large_message_passes() -> None:
    text = "x" * (3 << 20)
    echoed = result("tools/call", name="echo", arguments={"text": text})["content"][0]["text"]
    expect("the text came back whole", echoed == text, True)


def quiet_streams_live() -> str:
    """A listen with no events and a call with no progress both outlast nginx's patience."""
    with (
        ThreadPoolExecutor() as pool,
        post("subscriptions/listen", {"notifications": {}}) as stream,
    ):
        slow = pool.submit(
            result, "tools/call", name="wait", arguments={"ms": QUIET_SECONDS * 1000}
        )
        # The stream never ends, so a buffering proxy would never deliver its first event.
        first = next(line for line in stream if line.startswith(b"data:"))
        acknowledged = "notifications/subscriptions/acknowledged"
        expect("first event", json.loads(first.removeprefix(b"data:"))["method"], acknowledged)
        start, comments = time.monotonic(), 0
        while time.monotonic() - start < QUIET_SECONDS:
            line = stream.readline()
            if not line:
                raise Failure(f"the stream ended after {time.monotonic() - start:.0f} s")
            comments += line.startswith(b":")
        expect("the slow call failed", slow.result().get("isError", False), False)
        return f"{comments} comments in {time.monotonic() - start:.0f} s"


def busy_proxy_loses_no_call(proxy: Service, replica: Service) -> None:
    """A replica stops while nginx is too busy to notice, with requests waiting for it."""
    connections = [connect() for _ in range(2 * len(REPLICAS))]
    for connection in connections:
        send(connection, "tools/list", {})
        connection.getresponse().read()
    proxy.process.send_signal(signal.SIGSTOP)
    try:
        for connection in connections:
            send(connection, "tools/list", {})
        replica.stop()
    finally:
        proxy.process.send_signal(signal.SIGCONT)
    statuses = {connection.getresponse().status for connection in connections}
    replica.start()
    expect("statuses", statuses, {200})


def start_tasks() -> list[str]:
    start = partial(result, "tools/call", name="confirm_delete", arguments={"filename": "a.txt"})
    return [start()["taskId"] for _ in range(2 * len(REPLICAS))]


def poll(task: str, status: str) -> Any:
    get = partial(result, "tasks/get", taskId=task)
    return eventually(f"{task} is {status}", get, lambda state: state["status"] == status)


def tasks_reach_their_replica(services: list[Service]) -> None:
    # Requests that fail over while a replica is down are the ones that a hash would lose.
    services[0].stop()
    tasks = start_tasks()
    services[0].start()
    tasks += start_tasks()
    expect("creators", {task.partition(".")[0] for task in tasks}, set(REPLICAS))
    for task in tasks:
        keys = poll(task, "input_required")["inputRequests"]
        answers = {key: {"action": "accept", "content": {"confirm": True}} for key in keys}
        result("tasks/update", taskId=task, inputResponses=answers)
        expect("the task failed", poll(task, "completed")["result"].get("isError", False), False)


def lost_task_is_reported(services: list[Service]) -> None:
    task = {"taskId": next(task for task in start_tasks() if task.startswith("a."))}
    services[0].stop()
    expect("status while its replica is down", post("tasks/get", task).status, 502)
    services[0].start()
    expect("error once it is back", json.load(post("tasks/get", task))["error"]["code"], -32602)


def cases() -> Iterator[Case]:
    with nginx() as proxy:
        with replicas(DEMO) as services:
            yield "a wrong token and a foreign Host are refused", guards_hold
            yield "a message of 3 MiB passes", large_message_passes
            yield "quiet streams are unbuffered and kept alive", quiet_streams_live
            yield (
                "no call is lost if a replica stops while nginx is busy",
                partial(busy_proxy_loses_no_call, proxy, services[0]),
            )
            yield (
                "both eras confirm while the replicas restart",
                partial(rolling.restart_under_load, services, TOKEN),
            )
        with replicas(FIXTURE) as services:
            yield "task polls reach their replica", partial(tasks_reach_their_replica, services)
            yield "a task lost in a restart is reported", partial(lost_task_is_reported, services)
