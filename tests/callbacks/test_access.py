import socket
import time
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest
import requests

from conatlas.callbacks import data
from conatlas.callbacks.access import Access
from conatlas.callbacks.denovo import buttons
from conatlas.callbacks.server import create_app
from conatlas.callbacks.site import READ_ONLY, Site, guarded
from conatlas.data.errors import InputError
from tests.dashboard import serving

TOKEN = "a-token-for-this-test"


def client(store, host="127.0.0.1", token="", url=""):
    return create_app(Site(store), Access.of(host, token, url)).server.test_client()


def test_by_default_it_answers_only_to_its_own_name_and_to_no_proxy(store):
    visitor = client(store)
    assert "default-src 'self'" in visitor.get("/").headers["Content-Security-Policy"]
    assert visitor.get("/", headers={"Host": "rebound.example"}).status_code == 400
    assert "--public-url" in visitor.get("/", headers={"X-Forwarded-For": "192.0.2.1"}).text


@pytest.mark.parametrize(
    ("host", "url"), [("0.0.0.0", ""), ("lab.example", ""), ("127.0.0.1", "https://lab.example/a")]
)
def test_a_server_that_others_can_reach_makes_a_token(host, url):
    first, second = (Access.of(host, "", url) for _ in range(2))
    assert len(first.token) >= 32 and first.token != second.token and first.link(1).endswith(f"/#token={first.token}")


@pytest.mark.parametrize(("token", "url"), [("short", ""), ("", "lab.example"), ("", 'http://lab.example/"><b>')])
def test_a_weak_token_or_an_odd_address_is_refused(token, url):
    with pytest.raises(InputError):
        Access.of("127.0.0.1", token, url)


def test_every_route_needs_the_token(store):
    visitor = client(store, "0.0.0.0", TOKEN)
    paths = [rule.rule for rule in visitor.application.url_map.iter_rules()] + ["/assets/chart.js", "/board.zip"]
    assert {send(path).status_code for path in paths for send in (visitor.get, visitor.post)} == {401}
    assert "not the token" in visitor.post("/", data={"token": "é" + TOKEN}).text
    entered = visitor.post("/denovo?tab=go", data={"token": TOKEN})
    assert entered.location == "./denovo?tab=go" and "HttpOnly" in entered.headers["Set-Cookie"]
    assert TOKEN not in entered.headers["Set-Cookie"] and visitor.get("/_dash-layout").status_code == 200


def test_behind_a_proxy_only_the_public_name_is_answered(store):
    visitor = client(store, token=TOKEN, url="https://lab.example:8443/atlas/")
    assert [visitor.get("/", headers={"Host": host}).status_code for host in ("lab.example", "other.example")] == [
        401,
        400,
    ]
    assert "Secure" in visitor.post("/", data={"token": TOKEN}).headers["Set-Cookie"]


def test_visitors_cannot_change_the_store(store):
    site = Site(store, writable=False)
    with pytest.raises(InputError, match="cannot change"):
        data._start_import(site, {}, {})
    for change in (
        data._remove(site, "x"),
        buttons._save(site, {}, "x", replace=True),
    ):
        assert [note.text for note in guarded(change)] == [READ_ONLY]


def test_large_uploads_wait_their_turn(store):
    with serving(store.root) as (link, _), requests.Session() as session, ExitStack() as senders:
        address = link.partition("#")[0]
        session.trust_env = False

        def upload():
            time.sleep(0.3)
            return session.post(f"{address}upload", b"x" * 2_000_000, headers={"X-File-Name": "a"}).status_code

        head = b"POST /upload HTTP/1.1\r\nHost: localhost\r\nContent-Length: 100000000\r\n\r\n"
        for _ in range(5):
            last = senders.enter_context(socket.create_connection(("127.0.0.1", urlsplit(address).port), 20))
            last.sendall(head)
            time.sleep(0.2)
        assert b"Too many large uploads" in last.makefile("rb").read()
        senders.close()
        assert upload() == 200
