"""The Python SDK 2.x logs in to tests/oauth/server.rs through a real issuer, oidc-provider."""

import asyncio
from collections.abc import Iterator
from functools import partial

import httpx2
from harness import HERE, INSTALLED, REVISIONS, URL, Case, expect, running
from mcp import Client
from mcp.client.oauth import ClientCredentialsAuth
from mcp.types import TextContent
from oauth import LOGINS, protected, use_as_alice

PORT = 8101
ISSUER = f"http://127.0.0.1:{PORT}"


def logs_in_and_steps_up(era: str) -> None:
    httpx2.get(f"{ISSUER}/consents")
    use_as_alice(era)
    consents = [set(scopes) for scopes in httpx2.get(f"{ISSUER}/consents").json()]
    expect("what alice agreed to", consents, LOGINS)


async def calls_for_itself() -> None:
    auth = ClientCredentialsAuth(
        URL, issuer=ISSUER, client_id="alice", client_secret="for-tests", scopes=["notes:read"]
    )
    async with Client(URL, auth=auth) as client:
        blocks = [(await client.call_tool(tool, {})).content[0] for tool in ["whoami", "read"]]
    texts = [block.text for block in blocks if isinstance(block, TextContent)]
    expect("results", texts, ["client_id:alice", "read"])


def cases() -> Iterator[Case]:
    modules = str(INSTALLED / "issuer/node_modules")
    with (
        running(PORT, "node", HERE / "oidc_provider.cjs", ISSUER, URL, NODE_PATH=modules),
        protected(ISSUER, httpx2.get(f"{ISSUER}/jwks").text),
    ):
        for era in REVISIONS:
            yield f"{era} client logs in and steps up", partial(logs_in_and_steps_up, era)
        yield (
            "a client named as a user gets its own token, and is not that user",
            lambda: asyncio.run(asyncio.wait_for(calls_for_itself(), 120)),
        )
