"""A small authorization server on loopback: discovery, registration, and codes with PKCE.

PyJWT signs its tokens. There is no login page: alice is at the browser.
"""

import hashlib
import json
import secrets
import threading
import time
from base64 import urlsafe_b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

PORT = 8100
ISSUER = f"http://127.0.0.1:{PORT}"
METADATA = {
    "issuer": ISSUER,
    "authorization_endpoint": f"{ISSUER}/authorize",
    "token_endpoint": f"{ISSUER}/token",
    "registration_endpoint": f"{ISSUER}/register",
    "response_types_supported": ["code"],
    "code_challenge_methods_supported": ["S256"],
    "token_endpoint_auth_methods_supported": ["none"],
    "authorization_response_iss_parameter_supported": True,
}


class Issuer(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", PORT), Handler)
        # Each key's id is the name of its algorithm.
        self.keys: dict[str, Any] = {
            "RS256": rsa.generate_private_key(65537, 2048),
            "ES256": ec.generate_private_key(ec.SECP256R1()),
            "EdDSA": ed25519.Ed25519PrivateKey.generate(),
        }
        self.algorithm = "ES256"
        # The authorization requests so far, and those whose code has not been used.
        self.asked: list[dict[str, str]] = []
        self.codes: dict[str, dict[str, str]] = {}

    def jwks(self) -> str:
        def public(name: str) -> dict[str, Any]:
            key = self.keys[name].public_key()
            return {**jwt.get_algorithm_by_name(name).to_jwk(key, as_dict=True), "kid": name}

        return json.dumps({"keys": [public(name) for name in self.keys]})

    def claims(self, audience: str, **changes: object) -> dict[str, object]:
        expiry = int(time.time()) + 600
        return {"iss": ISSUER, "aud": audience, "sub": "alice", "exp": expiry, **changes}

    def sign(self, claims: dict[str, object], algorithm: str, key_id: str = "") -> str:
        headers = {"kid": key_id or algorithm, "typ": "at+jwt"}
        return jwt.encode(claims, self.keys[algorithm], algorithm, headers)

    def authorize(self, query: dict[str, str]) -> str:
        """Where to send the browser."""
        self.asked.append(query)
        code = secrets.token_hex(16)
        self.codes[code] = query
        answer = urlencode({"code": code, "state": query["state"], "iss": ISSUER})
        return f"{query['redirect_uri']}?{answer}"

    def redeem(self, form: dict[str, str]) -> dict[str, object] | None:
        grant = self.codes.pop(form.get("code", ""), None)
        digest = hashlib.sha256(form.get("code_verifier", "").encode()).digest()
        sent = {**form, "code_challenge": urlsafe_b64encode(digest).decode().rstrip("=")}
        bound = ["code_challenge", "client_id", "redirect_uri", "resource"]
        if grant is None or any(grant[name] != sent.get(name) for name in bound):
            return None
        token = self.sign(self.claims(grant["resource"], scope=grant["scope"]), self.algorithm)
        return {"access_token": token, "token_type": "Bearer", "scope": grant["scope"]}


class Handler(BaseHTTPRequestHandler):
    server: Issuer

    def answer(self, status: int, body: object, **headers: str) -> None:
        self.send_response(status)
        for name, value in {"content-type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        if url.path == "/.well-known/oauth-authorization-server":
            self.answer(200, METADATA)
        elif url.path == "/authorize":
            self.answer(302, {}, location=self.server.authorize(dict(parse_qsl(url.query))))
        else:
            self.answer(404, {})

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["content-length"])).decode()
        if self.path == "/register":
            client = {"client_id": secrets.token_hex(8), "token_endpoint_auth_method": "none"}
            self.answer(201, {**json.loads(body), **client})
        elif self.path == "/token" and (tokens := self.server.redeem(dict(parse_qsl(body)))):
            self.answer(200, tokens)
        else:
            self.answer(400, {"error": "invalid_grant"})

    def log_message(self, format: str, *args: object) -> None:
        pass


@contextmanager
def issuing() -> Iterator[Issuer]:
    with Issuer() as issuer:
        threading.Thread(target=issuer.serve_forever).start()
        try:
            yield issuer
        finally:
            issuer.shutdown()
