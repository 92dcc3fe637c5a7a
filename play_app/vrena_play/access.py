"""Who may reach the server: the secret link, and checks on the host and the origin."""

import ipaddress
import re
import secrets
import socket
from dataclasses import dataclass
from urllib.parse import SplitResult, urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from vrena_env.storage.errors import InputError
from vrena_play.settings import PlaySettings
from vrena_survey.hosting.listener import authority

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


@dataclass(frozen=True)
class AccessRules:
    """A server that others can reach has a secret in its link. One on loopback needs none."""

    settings: PlaySettings
    secret: str | None
    public: SplitResult | None

    @classmethod
    def of(cls, settings: PlaySettings) -> "AccessRules":
        secret = settings.secret
        public = _public_address(settings.public_url)
        if secret is not None and not re.fullmatch(r"[A-Za-z0-9_-]{16,128}", secret):
            raise InputError("The secret must have 16 to 128 letters, digits, hyphens or underscores.")
        if secret is None and (public or not is_loopback(settings.host)):
            secret = secrets.token_hex(12)
        return cls(settings, secret, public)

    def link(self, port: int) -> str:
        """The address to give to players."""
        host = socket.gethostname() if self.settings.host in ("", "0.0.0.0", "::") else self.settings.host
        scheme = "https" if self.settings.certificate else "http"
        own = f"{scheme}://{authority(host, port)}"
        base = self.public.geturl().rstrip("/") if self.public else own
        return f"{base}/{self.secret}/" if self.secret else f"{base}/"

    def refusal(self, scope: Scope) -> str | None:
        """Why a request is turned away, or None if it may pass."""
        headers = Headers(scope=scope)
        host = headers.get("host", "").lower()
        origin = headers.get("origin")
        if self.secret:
            given = scope["path"].removeprefix("/").partition("/")[0]
            if not secrets.compare_digest(given.encode(errors="replace"), self.secret.encode()):
                return "This link is not complete, or is out of date. Ask for the whole link."
        # Another site can point a name of its own at this computer, and would then pass the origin's check.
        elif not is_loopback(re.sub(r":\d+$", "", host).strip("[]")):
            return "Open this server as localhost. To let others in, start it with --host or --public-url."
        if origin is None and scope.get("method") in ("GET", "HEAD"):
            return None
        own = [f"http://{host}", f"https://{host}"]
        if self.public:
            own.append(f"{self.public.scheme}://{self.public.netloc.lower()}")
        return None if origin in own else "Only the game's own page may do this."


class AccessMiddleware:
    """Turns away what the rules refuse. The app behind it sees paths without the secret."""

    def __init__(self, app: ASGIApp, rules: AccessRules) -> None:
        self._app = app
        self._rules = rules

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        app = self._app
        secret = self._rules.secret
        if scope["type"] != "lifespan":
            if reason := self._rules.refusal(scope):
                app = PlainTextResponse(reason, 403) if scope["type"] == "http" else WebSocketClose()
            elif secret and scope["type"] == "http" and scope["path"] == f"/{secret}":
                app = RedirectResponse(f"{secret}/")  # The page's own addresses are relative to this.
            elif secret:
                scope = {**scope, "root_path": f"/{secret}"}
        await app(scope, receive, send_with_headers)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _public_address(url: str | None) -> SplitResult | None:
    if url is None:
        return None
    if not re.fullmatch(r"https?://(\[[0-9a-f:]+\]|[\w.-]+)(:\d+)?(/[^?#\s]*)?", url, re.IGNORECASE):
        raise InputError(
            f"The public URL {url!r} is not a web address. Write it as https://play.example.org."
        )
    address = urlsplit(url)
    # An origin leaves out its scheme's own port.
    usual_port = ":443" if address.scheme == "https" else ":80"
    return address._replace(netloc=address.netloc.removesuffix(usual_port))
