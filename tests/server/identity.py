"""An OpenID provider for loopback, which logs everyone in as Ada."""

import base64
import hashlib
import secrets
import time
from contextlib import contextmanager
from urllib.parse import urlencode

from fastapi import FastAPI, HTTPException, Request
from fastapi.responses import RedirectResponse
from joserfc import jwk, jwt

from tests.servers import serving

AUDIENCE = "office"
CLIENT_SECRET = "the-client-secret-of-the-office"


def new_key(kind="RSA", size=2048, name="rsa"):
    return jwk.generate_key(kind, size, {"kid": name})


class Provider:
    def __init__(self):
        self.url = ""
        self.keys = {"RS256": new_key(), "ES256": new_key("EC", "P-256", "ec")}
        self._grants = {}
        self.app = app = FastAPI()
        app.get("/.well-known/openid-configuration")(self._metadata)
        app.get("/jwks")(lambda: {"keys": [key.as_dict(private=False) for key in self.keys.values()]})
        app.post("/register", status_code=201)(self._register)
        app.get("/authorize")(self._authorize)
        app.post("/token")(self._exchange)

    @property
    def gate(self):
        return {"jwt_issuer": self.url, "jwt_audience": AUDIENCE, "jwt_jwks_uri": f"{self.url}/jwks"}

    def token(self, algorithm="RS256", key=None, **claims):
        key = key or self.keys[algorithm]
        usual = {
            "iss": self.url,
            "aud": AUDIENCE,
            "sub": "ada",
            "scope": "desk",
            "exp": int(time.time()) + 600,
        }
        given = {name: value for name, value in (usual | claims).items() if value is not None}
        return jwt.encode({"alg": algorithm, "kid": key.kid}, given, key)

    def _metadata(self):
        return {
            "issuer": self.url,
            "authorization_endpoint": f"{self.url}/authorize",
            "token_endpoint": f"{self.url}/token",
            "registration_endpoint": f"{self.url}/register",
            "jwks_uri": f"{self.url}/jwks",
            "response_types_supported": ["code"],
            "subject_types_supported": ["public"],
            "id_token_signing_alg_values_supported": ["RS256"],
            "code_challenge_methods_supported": ["S256"],
            "token_endpoint_auth_methods_supported": ["none", "client_secret_basic"],
        }

    def _register(self, metadata: dict):
        return metadata | {"client_id": "public", "token_endpoint_auth_method": "none"}

    def _authorize(self, client_id: str, redirect_uri: str, state: str, code_challenge: str):
        code = secrets.token_hex()
        self._grants[code] = (client_id, code_challenge)
        return RedirectResponse(f"{redirect_uri}?{urlencode({'code': code, 'state': state})}")

    async def _exchange(self, request: Request):
        form = await request.form()
        client_id, challenge = self._grants.pop(form["code"])
        proof = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest())
        basic = base64.b64encode(f"{client_id}:{CLIENT_SECRET}".encode()).decode()
        known = client_id == "public" or request.headers.get("authorization") == f"Basic {basic}"
        if not known or proof.decode().rstrip("=") != challenge:
            raise HTTPException(400)
        return {"access_token": self.token(), "token_type": "Bearer", "expires_in": 600, "scope": "desk"}


@contextmanager
def identity_provider():
    provider = Provider()
    with serving(provider.app) as provider.url:
        yield provider
