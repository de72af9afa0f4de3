"""Who may talk to a server: programs on this machine and its own pages, or whoever has the token."""

import re
from dataclasses import dataclass
from secrets import compare_digest

from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_LOOPBACK = re.compile(r"(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d{1,5})?", re.IGNORECASE)
_LOOPBACK_PAGES = "http://localhost:* http://127.0.0.1:*"
_CONTENT_POLICY = "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'self'"
_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class Guard:
    """Lets through to `app` only the requests that no other website could have made.

    With a `token`, every request carries it as `Authorization: Bearer TOKEN` or begins its path with
    `/~TOKEN`. A cookie would not do, as browsers send it to every port of a host.
    The routes under `shared` are also open to other pages on loopback, or to any page that has the token.
    """

    app: ASGIApp
    token: str | None = None
    shared: str | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        headers, path = Headers(scope=scope), scope["path"]
        given = headers.get("authorization", "").partition(" ")[2].strip()
        if self.token and (in_path := re.match(r"/~([^/]*)", path)):
            given, path, scope = in_path[1], path[in_path.end() :], {**scope, "root_path": in_path[0]}
        is_shared = bool(self.shared) and f"{path}/".startswith(f"{self.shared}/")
        framers = ("*" if self.token else _LOOPBACK_PAGES) if is_shared else "'none'"
        safe = _HEADERS | {"Content-Security-Policy": f"{_CONTENT_POLICY}; frame-ancestors {framers}"}

        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in safe.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        app = self.app
        if self.token and not compare_digest(given.encode(), self.token.encode()):
            detail = "use the address that the server printed, or send Authorization: Bearer TOKEN"
            app = JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})
        elif not self.token and not _LOOPBACK.fullmatch(headers.get("host", "")):
            # Any website can point its own name at 127.0.0.1.
            app = JSONResponse({"detail": "use localhost or 127.0.0.1; any other name needs --token"}, 403)
        elif not self._is_welcome(headers, scope["method"], is_shared):
            app = JSONResponse({"detail": "requests from another website are refused"}, 403)
        elif is_shared:
            origins = headers.getlist("origin")
            app = CORSMiddleware(app, origins, allow_methods=["GET", "POST"], allow_headers=["*"])
        await app(scope, receive, send_safely)

    def _is_welcome(self, headers: Headers, method: str, is_shared: bool) -> bool:
        if (origin := headers.get("origin")) is None:
            # A browser sends no origin for an image, a script or a link. Only the link is harmless.
            is_link = method == "GET" and headers.get("sec-fetch-mode") == "navigate"
            return is_link or headers.get("sec-fetch-site") not in ("cross-site", "same-site")
        site = origin.partition("://")[2].lower()
        if is_shared and (self.token or _LOOPBACK.fullmatch(site)):
            return True
        return bool(site) and site == headers.get("host", "").lower()
