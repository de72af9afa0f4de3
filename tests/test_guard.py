import socket
import threading
from contextlib import contextmanager

import httpx
import pytest
import uvicorn
from fastapi import Request

from termkin import InputError, TermkinWarning
from termkin.web.guard import Guard
from termkin.web.running import MAX_REQUEST_BYTES, listen, new_app

TOKEN = "0123456789abcdef"
ELSEWHERE = "https://example.org"


@contextmanager
def guarded(token):
    app = new_app("A test")

    @app.api_route("/private", methods=["GET", "POST"])
    @app.api_route("/open/query", methods=["GET", "POST"])
    @app.get("/opened")
    async def length(request: Request):
        return len(await request.body())

    server = uvicorn.Server(uvicorn.Config(Guard(app, token, "/open"), log_config=None))
    with listen("127.0.0.1", 0, token) as listener:
        thread = threading.Thread(target=server.run, args=([listener.socket],))
        thread.start()
        try:
            with httpx.Client(base_url=listener.url.partition("~")[0], trust_env=False) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture(scope="module")
def local():
    with guarded(None) as client:
        yield client


@pytest.fixture(scope="module")
def secret():
    with guarded(TOKEN) as client:
        yield client


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:9999", 200),
        ("[::1]:80", 200),
        ("127.0.0.1", 200),
        ("example.org", 403),
        ("localhost.example.org", 403),
        ("127.0.0.1.example.org:80", 403),
    ],
)
def test_without_a_token_the_host_must_be_loopback(local, host, status):
    for path in ("/private", "/open/query"):
        assert local.get(path, headers={"Host": host}).status_code == status


@pytest.mark.parametrize("method", ["GET", "POST"])
@pytest.mark.parametrize(
    "origin", [ELSEWHERE, "null", "http://127.0.0.1:3333", "http://localhost.example.org"]
)
def test_only_its_own_pages_reach_a_private_route(local, method, origin):
    own = str(local.base_url).rstrip("/")
    assert local.request(method, "/private", headers={"Origin": own}).status_code == 200
    refused = local.request(method, "/private", headers={"Origin": origin})
    assert refused.status_code == 403
    assert "access-control-allow-origin" not in refused.headers


@pytest.mark.parametrize(
    ("method", "mode", "status"),
    [("GET", "navigate", 200), ("GET", "no-cors", 403), ("POST", "navigate", 403)],
)
def test_another_site_may_link_to_a_page_but_not_load_it(local, method, mode, status):
    headers = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": mode}
    response = local.request(method, "/private", headers=headers)
    assert response.status_code == status
    assert response.headers["content-security-policy"].endswith("frame-ancestors 'none'")
    assert response.headers["x-content-type-options"] == "nosniff"


def test_shared_routes_are_open_to_pages_on_loopback_alone(local):
    refine = {"Origin": "http://127.0.0.1:3333"}
    for response in (
        local.post("/open/query", headers=refine),
        local.options("/open/query", headers=refine | {"Access-Control-Request-Method": "POST"}),
    ):
        assert response.status_code == 200
        assert response.headers["access-control-allow-origin"] == refine["Origin"]
    assert response.headers["content-security-policy"].endswith("http://localhost:* http://127.0.0.1:*")
    assert local.get("/open/query", headers={"Origin": ELSEWHERE}).status_code == 403
    assert local.get("/opened", headers=refine).status_code == 403


def test_every_request_needs_the_token_if_there_is_one(secret):
    assert secret.get("/private").status_code == 401
    assert secret.get("/open/query").status_code == 401
    assert secret.get(f"/~{TOKEN[:-1]}é/private").status_code == 401
    assert secret.get("/private", headers={"Authorization": f"Bearer {TOKEN}0"}).status_code == 401
    assert secret.get("/private", headers={"Authorization": f"Bearer {TOKEN}"}).json() == 0
    assert secret.get(f"/~{TOKEN}/private", headers={"Host": "lab.example.org"}).json() == 0


def test_the_token_opens_only_the_shared_routes_to_other_sites(secret):
    shared, private = (
        secret.get(f"/~{TOKEN}{path}", headers={"Origin": ELSEWHERE}) for path in ("/open/query", "/private")
    )
    assert shared.headers["access-control-allow-origin"] == ELSEWHERE
    assert private.status_code == 403


def test_a_body_past_the_limit_is_refused_with_or_without_a_length(local):
    body = b"x" * MAX_REQUEST_BYTES
    assert local.post("/private", content=body).json() == MAX_REQUEST_BYTES
    assert local.post("/private", content=body + b"x").status_code == 413
    assert local.post("/private", content=iter([body, b"x"])).status_code == 413


def test_an_address_that_other_machines_reach_needs_a_token():
    with pytest.raises(InputError, match="give a secret with --token"), listen("0.0.0.0", 0, None):
        pass


def test_a_token_must_fit_in_an_address_and_should_be_long():
    with pytest.raises(InputError, match="only letters"), listen("127.0.0.1", 0, "a/b"):
        pass
    with pytest.warns(TermkinWarning, match="guessed"), listen("127.0.0.1", 0, "short") as listener:
        assert listener.url.endswith("/~short/")


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with (
            pytest.raises(InputError, match=f"port {port}: address already in use"),
            listen("127.0.0.1", port, None),
        ):
            pass
