"""Who may reach the server, and under which names."""

import hashlib
import hmac
import ipaddress
import re
import secrets
from dataclasses import dataclass
from urllib.parse import SplitResult, quote, urlsplit

from flask import Flask, Response, has_request_context, request

from conatlas.components.pages.login import login_page
from conatlas.data.errors import InputError

TOKEN = re.compile(r"[A-Za-z0-9._~-]{16,200}")
PUBLIC_URL = re.compile(r"https?://([\w.-]+|\[[\da-fA-F:]+\])(:\d{1,5})?(/\w[\w.~-]*)*/?", re.ASCII)
PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-IP")
BEHIND_PROXY = "This server is for its own machine. To share it through a proxy, start it with --public-url."
LONGEST_LOGIN = 1000  # bytes
LOGIN_DAYS = 30


def is_loopback(host: str) -> bool:
    """Whether only this machine can reach the address."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


@dataclass(frozen=True)
class Access:
    """A `shared` server asks everyone for the token. Any other shows the public data to a visitor without it."""

    host: str = "127.0.0.1"
    token: str = ""
    public_url: str = ""
    shared: bool = False

    @classmethod
    def of(cls, host: str, token: str, public_url: str) -> "Access":
        """A server is shared if it is given a token, or if other machines can reach it. Every server has a token."""
        if token and not TOKEN.fullmatch(token):
            raise InputError("The token must be 16 to 200 letters, digits or any of . _ ~ -. Or leave it out.")
        if public_url and not PUBLIC_URL.fullmatch(public_url):
            raise InputError("--public-url must be what visitors type, such as https://lab.example/atlas/.")
        shared = bool(token or public_url or not is_loopback(host))
        return cls(host, token or secrets.token_urlsafe(24), public_url, shared)

    @property
    def address(self) -> str:
        """The host as a URL writes it."""
        return f"[{self.host}]" if ":" in self.host else self.host

    @property
    def _public(self) -> SplitResult:
        return urlsplit(self.public_url)

    @property
    def prefix(self) -> str:
        """The path under which a proxy shows the dashboard, such as /atlas; else empty."""
        return self._public.path.rstrip("/")

    def link(self, port: int) -> str:
        """The token is in the fragment, which browsers send to no server, so no proxy logs it."""
        base = self.public_url.rstrip("/") or f"http://{self.address}:{port}"
        return f"{base}/#token={self.token}"

    def guard(self, server: Flask) -> None:
        """Have the server check each request's host name and token."""
        if self.public_url or is_loopback(self.host):
            # Otherwise a web page could reach this server under a name of its own.
            names = "localhost", "127.0.0.1", self.address, self._public.netloc
            server.config["TRUSTED_HOSTS"] = [name for name in names if name]
        # First, so that Dash does nothing for a stranger.
        server.before_request_funcs.setdefault(None, []).insert(0, self._admit)
        server.add_url_rule("/sign-out", view_func=self._sign_out, methods=["POST"])

    def _sign_out(self) -> Response:
        response = Response(status=204)
        response.delete_cookie(self._cookie, path=f"{self.prefix}/")
        return response

    def _digest(self, purpose: str) -> str:
        return hmac.new(self.token.encode(), purpose.encode(), hashlib.sha256).hexdigest()

    @property
    def _cookie(self) -> str:
        """Cookies are shared between a host's ports, so each token has its own."""
        return f"conatlas-{self._digest('name')[:8]}"

    def has_token(self) -> bool:
        """Whether the request in hand is from a browser that gave the token. Outside a request, no."""
        if not self.token or not has_request_context():
            return False
        return _same(request.cookies.get(self._cookie, ""), self._digest("proof"))

    def _admit(self) -> Response | None:
        if request.routing_exception and request.routing_exception.code == 400:
            raise request.routing_exception  # a foreign Host
        if not self.shared and any(name in request.headers for name in PROXY_HEADERS):
            return Response(BEHIND_PROXY, 403, mimetype="text/plain")
        if request.method == "POST" and request.routing_exception:  # to a page, where only the token is posted
            return self._log_in()
        if self.shared and not self.has_token():
            return Response(login_page(wrong=False, shared=True), 401)
        return None

    def _log_in(self) -> Response:
        small = 0 < (request.content_length or 0) < LONGEST_LOGIN
        given = request.form.get("token", "").strip() if small else ""
        if not given or not _same(given, self.token):
            return Response(login_page(wrong=bool(given), shared=self.shared), 401)
        # Relative, so that it holds behind a proxy and cannot lead to another site.
        _, _, page = request.path.rpartition("/")
        location = f"./{quote(page)}"
        if request.query_string:
            location += "?" + request.query_string.decode("latin-1")
        response = Response(status=303, headers={"Location": location})
        response.set_cookie(
            self._cookie,
            self._digest("proof"),
            LOGIN_DAYS * 86400,
            path=f"{self.prefix}/",
            secure=self._public.scheme == "https",
            httponly=True,
            samesite="Lax",
        )
        return response


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())
