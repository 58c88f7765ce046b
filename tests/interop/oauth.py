"""The Python SDK 2.x logs in to tests/oauth/server.rs, knowing nothing but its URL."""

import asyncio
import hmac
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx2
import jwt
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from harness import BUILT, PORT, REVISIONS, URL, Case, expect, running
from issuer import ISSUER, Issuer, issuing
from jwt.utils import base64url_encode
from mcp import Client
from mcp.client.oauth import BrowserAuth
from mcp.types import ElicitResult, TextContent

YES = {"action": "accept", "content": {"confirm": True}}
# The least scopes first, and a step up when `erase` is refused.
LOGINS = [{"notes:read"}, {"notes:read", "notes:write"}]


async def log_in_and_call(era: str, tools: list[str]) -> list[str]:
    visits: list[asyncio.Task[None]] = []

    async def browse(url: str) -> None:
        async with httpx2.AsyncClient(follow_redirects=True, timeout=60) as browser:
            (await browser.get(url)).raise_for_status()

    async def open_url(url: str) -> None:
        visits.append(asyncio.create_task(browse(url)))

    async def agree(context: object, params: object) -> ElicitResult:
        return ElicitResult.model_validate(YES)

    auth, mode = BrowserAuth("interop", open_url=open_url), "auto" if era == "modern" else "legacy"
    async with Client(URL, auth=auth, mode=mode, elicitation_callback=agree) as client:
        expect("revision", client.protocol_version, REVISIONS[era])
        results = [await client.call_tool(tool, {}) for tool in tools]
    await asyncio.gather(*visits)
    return [it.text for result in results for it in result.content if isinstance(it, TextContent)]


def use_as_alice(era: str) -> None:
    texts = asyncio.run(asyncio.wait_for(log_in_and_call(era, ["whoami", "read", "erase"]), 120))
    expect("results", texts, ["alice", "read", "erased"])


def completes_the_flow(issuer: Issuer, era: str, algorithm: str) -> None:
    issuer.algorithm, issuer.asked = algorithm, []
    use_as_alice(era)
    asked = [(query["resource"], set(query["scope"].split())) for query in issuer.asked]
    expect("authorizations", asked, [(URL, scopes) for scopes in LOGINS])


def post(token: str, method: str, params: dict[str, Any], **headers: str) -> httpx2.Response:
    message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    headers["authorization"] = f"Bearer {token}"
    return httpx2.post(URL, json=message, headers=headers, timeout=60)


def stateless(token: str, method: str, **params: Any) -> httpx2.Response:
    revision, name = REVISIONS["modern"], params.get("name") or params["taskId"]
    capabilities: object = {"elicitation": {}, "extensions": {"io.modelcontextprotocol/tasks": {}}}
    params["_meta"] = {
        "io.modelcontextprotocol/protocolVersion": revision,
        "io.modelcontextprotocol/clientCapabilities": capabilities,
    }
    return post(
        token, method, params, mcp_protocol_version=revision, mcp_method=method, mcp_name=name
    )


def is_refused(token: str, status: int, cause: str) -> None:
    response = stateless(token, "tools/call", name="read")
    error = "invalid_token" if status == 401 else "insufficient_scope"
    challenged = f'error="{error}"' in response.headers.get("www-authenticate", "")
    seen = (response.status_code, challenged, cause in response.text)
    expect(f"status, challenge and cause of {response.text}", seen, (status, True, True))


def bad_tokens(issuer: Issuer, algorithm: str) -> Iterator[tuple[str, str, int, str]]:
    """What is wrong, the token, and the status and the words that refuse it."""
    claims = partial(issuer.claims, URL, scope="notes:read")
    sign = partial(issuer.sign, algorithm=algorithm)
    yield "a wrong audience", sign(claims(aud="http://127.0.0.1:1/mcp")), 401, "`aud`"
    yield "an expired token", sign(claims(exp=int(time.time()) - 60)), 401, "expired"
    yield "a missing scope", sign(claims(scope="notes:write")), 403, "`notes:read`"
    yield "alg none", jwt.encode(claims(), "", "none", {"kid": algorithm}), 401, "`alg`"
    other = next(name for name in issuer.keys if name != algorithm)
    yield f"a swap to {other}", issuer.sign(claims(), other, key_id=algorithm), 401, "no key"
    # PyJWT declines to use a public key as a secret.
    public = issuer.keys[algorithm].public_key()
    secret = public.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
    parts = [{"alg": "HS256", "kid": algorithm}, claims()]
    signed = b".".join(base64url_encode(json.dumps(part).encode()) for part in parts)
    swapped = signed + b"." + base64url_encode(hmac.digest(secret, signed, "sha256"))
    yield "a swap to HS256", swapped.decode(), 401, "`alg`"


def keeps_a_state(owner: str, other: str) -> None:
    asked = stateless(owner, "tools/call", name="erase").json()["result"]
    answers = dict.fromkeys(asked["inputRequests"], YES)
    retry = {"name": "erase", "requestState": asked["requestState"], "inputResponses": answers}
    expect("the other", stateless(other, "tools/call", **retry).json()["error"]["code"], -32602)
    result = stateless(owner, "tools/call", **retry).json()["result"]
    expect("the owner", result["content"][0]["text"], "erased")


def keeps_a_session(owner: str, other: str) -> None:
    client = {"name": "interop", "version": "1"}
    params = {"protocolVersion": REVISIONS["legacy"], "capabilities": {}, "clientInfo": client}
    session = post(owner, "initialize", params).headers["mcp-session-id"]
    pings = [post(token, "ping", {}, mcp_session_id=session) for token in (other, owner)]
    expect("the other, then the owner", [ping.status_code for ping in pings], [404, 200])


def keeps_a_task(owner: str, other: str) -> None:
    task = stateless(owner, "tools/call", name="watch").json()["result"]["taskId"]
    for method in ("tasks/get", "tasks/cancel"):
        expect(method, stateless(other, method, taskId=task).json()["error"]["code"], -32602)
    result = stateless(owner, "tasks/get", taskId=task).json()["result"]
    expect("the owner", result["status"], "working")


def checks(issuer: Issuer) -> Iterator[Case]:
    for era in REVISIONS:
        flow = partial(completes_the_flow, issuer, era)
        for algorithm in issuer.keys:
            yield f"{era} flow with {algorithm}", partial(flow, algorithm)
    for algorithm in issuer.keys:
        for fault, token, status, cause in bad_tokens(issuer, algorithm):
            yield f"{algorithm} key refuses {fault}", partial(is_refused, token, status, cause)
    claims = partial(issuer.claims, URL, scope="notes:read notes:write")
    alice, bob = (issuer.sign(claims(sub=name), "EdDSA") for name in ("alice", "bob"))
    yield "a request state is its caller's alone", partial(keeps_a_state, alice, bob)
    yield "a session is its caller's alone", partial(keeps_a_session, alice, bob)
    yield "a task is its caller's alone", partial(keeps_a_task, alice, bob)


@contextmanager
def protected(issuer: str, keys: str) -> Iterator[None]:
    with TemporaryDirectory() as folder:
        jwks = Path(folder, "jwks.json")
        jwks.write_text(keys)
        options = ["--oauth-issuer", issuer, "--oauth-resource", URL, "--oauth-jwks", str(jwks)]
        with running(PORT, BUILT / "examples/protected", "--http", str(PORT), *options):
            yield


def cases() -> Iterator[Case]:
    with issuing() as issuer, protected(ISSUER, issuer.jwks()):
        yield from checks(issuer)
