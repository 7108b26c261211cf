"""Who may talk to the lab: its own page, on this machine."""

import re
from secrets import compare_digest

from starlette.datastructures import Headers, MutableHeaders, QueryParams
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from glassnet.lab.sessions import TAB

LOCAL = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")  # any port, so that a forwarded one works
MOST_UPLOAD, MOST_JSON = 50 * 2**20, 2 * 2**20
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


class Guard:
    """A foreign `Host` is how another site's name, pointed at 127.0.0.1, would read the answers. A foreign `Origin`
    is another site's page. The token keeps out the machine's other users; only the page's own code needs none."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self.app, self.token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        refusal = None
        if scope["type"] == "http":
            TAB.set((headers := Headers(scope=scope)).get("x-tab", ""))
            refusal = _refusal(headers, scope["path"]) or self._unknown(scope, headers)
        await (JSONResponse({"error": refusal[1]}, refusal[0]) if refusal else self.app)(scope, receive, with_headers)

    def _unknown(self, scope: Scope, headers: Headers) -> tuple[int, str] | None:
        given = QueryParams(scope["query_string"]).get("token") or headers.get("authorization", "").removeprefix(
            "token "
        )
        if (scope["path"] == "/" or scope["path"].startswith("/api/")) and not compare_digest(
            given.encode(), self.token.encode()
        ):
            return 403, "This address lacks the token. Open the whole address that glassnet printed."
        return None


def _refusal(headers: Headers, path: str) -> tuple[int, str] | None:
    host = headers.get("host", "").lower()
    if not LOCAL.fullmatch(host):
        return 403, "The lab answers only at 127.0.0.1 or localhost. Open the address that it printed."
    if headers.get("origin", f"http://{host}") != f"http://{host}":
        return 403, "The lab answers only its own page."
    if "transfer-encoding" in headers:
        return 411, "The request does not say how large it is. Send a Content-Length."
    most = MOST_UPLOAD if path.endswith("/photos") else MOST_JSON
    if int(headers.get("content-length", 0)) > most:
        return 413, f"That is larger than {most // 2**20} MB, which is the most. Send something smaller."
    return None
