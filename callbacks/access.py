"""Who may reach the server, and under which names."""

import hashlib
import hmac
import ipaddress
import re
import secrets
from dataclasses import dataclass
from urllib.parse import SplitResult, quote, urlsplit

from flask import Flask, Response, request

from components.pages.login import login_page
from data.errors import InputError

TOKEN = re.compile(r"[A-Za-z0-9._~-]{16,200}")
PUBLIC_URL = re.compile(r"https?://([\w.-]+|\[[\da-fA-F:]+\])(:\d{1,5})?(/\w[\w.~-]*)*/?", re.ASCII)
PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-IP")
BEHIND_PROXY = "This server is for its own machine. To share it through a proxy, start it with --public-url."
LONGEST_LOGIN, LOGIN_DAYS = 1000, 30


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


@dataclass(frozen=True)
class Access:
    host: str = "127.0.0.1"
    token: str = ""
    public_url: str = ""

    @classmethod
    def of(cls, host: str, token: str, public_url: str) -> "Access":
        """A server that other machines can reach always has a token."""
        if token and not TOKEN.fullmatch(token):
            raise InputError("The token must be 16 to 200 letters, digits or any of . _ ~ -. Or leave it out.")
        if public_url and not PUBLIC_URL.fullmatch(public_url):
            raise InputError("--public-url must be what visitors type, such as https://lab.example/atlas/.")
        shared = public_url or not is_loopback(host)
        return cls(host, token or (secrets.token_urlsafe(24) if shared else ""), public_url)

    @property
    def address(self) -> str:
        return f"[{self.host}]" if ":" in self.host else self.host

    @property
    def _public(self) -> SplitResult:
        return urlsplit(self.public_url)

    @property
    def prefix(self) -> str:
        return self._public.path.rstrip("/")

    def link(self, port: int) -> str:
        """The token is in the fragment, which browsers send to no server, so no proxy logs it."""
        base = self.public_url.rstrip("/") or f"http://{self.address}:{port}"
        return f"{base}/" + f"#token={self.token}" * bool(self.token)

    def guard(self, server: Flask) -> None:
        if self.public_url or is_loopback(self.host):
            # Otherwise a web page could reach this server under a name of its own.
            names = "localhost", "127.0.0.1", self.address, self._public.netloc
            server.config["TRUSTED_HOSTS"] = [name for name in names if name]
        # First, so that Dash does nothing for a stranger.
        server.before_request_funcs.setdefault(None, []).insert(0, self._admit)

    def _digest(self, purpose: str) -> str:
        return hmac.new(self.token.encode(), purpose.encode(), hashlib.sha256).hexdigest()

    def _admit(self) -> Response | None:
        if request.routing_exception and request.routing_exception.code == 400:
            raise request.routing_exception  # a foreign Host
        if not self.token:
            proxied = any(name in request.headers for name in PROXY_HEADERS)
            return Response(BEHIND_PROXY, 403, mimetype="text/plain") if proxied else None
        # Cookies are shared between a host's ports, so each token has its own.
        name, proof = f"conatlas-{self._digest('name')[:8]}", self._digest("proof")
        if _same(request.cookies.get(name, ""), proof):
            return None
        small = 0 < (request.content_length or 0) < LONGEST_LOGIN
        given = request.form.get("token", "").strip() if small else ""
        if not _same(given, self.token):
            return Response(login_page(wrong=bool(given)), 401)
        # Relative, so that it holds behind a proxy and cannot lead to another site.
        page, query = quote(request.path.rpartition("/")[2]), request.query_string.decode("latin-1")
        response = Response(status=303, headers={"Location": f"./{page}" + f"?{query}" * bool(query)})
        options = {"httponly": True, "secure": self._public.scheme == "https"}
        response.set_cookie(name, proof, LOGIN_DAYS * 86400, path=f"{self.prefix}/", samesite="Lax", **options)  # type: ignore[arg-type]
        return response


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())
