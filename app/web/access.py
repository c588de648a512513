"""Who may use the server."""

import base64
import ipaddress
import re
import secrets
import shlex
import socket
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from fovea.errors import UsageError
from fovea.web.failures import Refusal

_SHORTEST_TOKEN = 8
_ORIGIN = re.compile(r"[a-z][a-z\d+.-]*://[^\s/*?#]+")


@dataclass(frozen=True, slots=True)
class Access:
    host: str = "127.0.0.1"  # the address to listen on
    token: str | None = field(default=None, repr=False)
    names: Sequence[str] = ()  # other host names that clients use, such as a proxy's
    origins: Sequence[str] = ()  # other sites whose pages may use the server

    def __post_init__(self) -> None:
        object.__setattr__(self, "origins", [each.lower().rstrip("/") for each in self.origins])
        for origin in self.origins:
            if not _ORIGIN.fullmatch(origin):
                raise UsageError(
                    f"{origin!r} is not the address of one site. Give --allow-origin its scheme, "
                    "host and port, such as http://localhost:3000."
                )
        if self.token is None and not all(map(_is_loopback, (self.host, *self.names))):
            raise UsageError(
                "Other machines could reach the library at that address. "
                "Set a password with --token or FOVEA_TOKEN."
            )
        if self.token is not None and len(self.token) < _SHORTEST_TOKEN:
            raise UsageError(f"The token is too short. Use at least {_SHORTEST_TOKEN} characters.")

    def check(self, headers: Mapping[str, str], method: str = "GET") -> None:
        """Refuse a request from another site's page, or one that lacks the token."""
        host = headers.get("host", "").lower()
        if not self._answers_to(name := _name_in(host)):
            raise Refusal(403, "foreign_host", self._how_to_allow(name))
        origin = headers.get("origin", f"http://{host}").lower()
        if origin not in (f"http://{host}", f"https://{host}", *self.origins):
            remedy = f" To let this one in, start Fovea with --allow-origin {shlex.quote(origin)}"
            raise Refusal(
                403,
                "foreign_origin",
                "Pages of other sites may not use this server."
                + (remedy if _ORIGIN.fullmatch(origin) else ""),
            )
        is_preflight = method == "OPTIONS" and "access-control-request-method" in headers
        if is_preflight and origin in self.origins:  # A browser sends this without the token.
            return
        given = _secret(headers.get("authorization", ""))
        if self.token is not None and not secrets.compare_digest(given, self.token.encode()):
            raise Refusal(
                401,
                "token_needed",
                "This server needs its token. Send it as a bearer token, or give it as the "
                "password, with any user name.",
            )

    def _how_to_allow(self, name: str) -> str:
        if not name:
            return "The request names no host. Use the address that Fovea printed."
        flags = f"--allow-host {shlex.quote(name)}" + ("" if self.token else " --token PASSWORD")
        return (
            f"Fovea does not answer to the name {name}. Use the address that it printed, or start "
            f"it with {flags}"
        )

    def _answers_to(self, name: str) -> bool:
        """A name that is not ours is how another site's page reaches a local port."""
        if _is_loopback(name) or name in map(str.lower, (self.host, *self.names)):
            return True
        is_ours = _address(name) is not None or name == socket.gethostname().lower()
        return is_ours and not _is_loopback(self.host)


def _name_in(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


def _secret(authorization: str) -> bytes:
    scheme, _, credentials = authorization.partition(" ")
    if scheme.lower() != "basic":
        return credentials.encode("latin-1") if scheme.lower() == "bearer" else b""
    try:
        return base64.b64decode(credentials).partition(b":")[2]
    except ValueError:
        return b""


def _is_loopback(name: str) -> bool:
    address = _address(name)
    return address.is_loopback if address else name.lower() == "localhost"


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None
