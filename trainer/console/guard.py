"""Who may see the page and give orders through it."""

import ipaddress
import secrets
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

PAGE = Path(__file__).with_name("page")

#: No outside resource, no inline script, and no frame in which another page could steer clicks.
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src data:; base-uri 'none'; form-action 'self'; "
        "frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}

# Letters and digits that cannot be mistaken for each other when typed on a phone. 16 give 79 bits.
_TOKEN_LETTERS = "abcdefghjkmnpqrstuvwxyz23456789"
_TOKEN_LENGTH = 16


def new_token() -> str:
    return "".join(secrets.choice(_TOKEN_LETTERS) for _ in range(_TOKEN_LENGTH))


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def guard(token: str | None) -> Middleware:
    """Without a token, only requests that name a loopback host are served.

    Any other name is that of a site which has pointed its DNS at this machine. With a token such a
    site gets nothing, as the browser keeps the cookie for the name under which it was set.
    """

    @web.middleware
    async def admit(request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            host, port = request.url.host, request.url.port
        except ValueError:
            raise web.HTTPBadRequest(text="the Host header is malformed") from None
        if token is None and not is_loopback(host):
            raise web.HTTPForbidden(text="open the console as localhost or 127.0.0.1")
        # Browsers name the origin of every POST. Another port of this machine is another origin.
        origin = request.headers.get("Origin")
        if origin is not None and origin.partition("://")[2] != request.host:
            raise web.HTTPForbidden(text="another page may not use the console")
        if token is None or request.path == "/console.css":
            return await handler(request)

        # Cookies take no notice of ports, so each console on a machine names its own.
        cookie = f"nextlook-{port}"
        offered = request.query.get("token", request.cookies.get(cookie, "")).strip()
        if not secrets.compare_digest(offered.encode(errors="replace"), token.encode()):
            return web.FileResponse(PAGE / "locked.html", status=401)
        response = await handler(request)
        if "token" in request.query:
            response.set_cookie(cookie, token, httponly=True, samesite="Lax")
        return response

    return admit
