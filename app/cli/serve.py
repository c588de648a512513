"""fovea serve."""

import signal
import sys
from contextlib import suppress
from typing import Annotated

import typer

import fovea
from fovea.cli.console import say
from fovea.cli.options import ALL, with_library


@with_library(*ALL, wait=0, background=True)
def serve(
    library: "fovea.Library",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 7860,
    host: Annotated[
        str, typer.Option(help="Address to listen on. Any but loopback needs --token.")
    ] = "127.0.0.1",
    token: Annotated[
        str | None, typer.Option(envvar="FOVEA_TOKEN", help="Password for every route.")
    ] = None,
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Another name that clients use.")
    ] = None,
    allow_origin: Annotated[
        list[str] | None, typer.Option(metavar="URL", help="A site whose pages may use the API.")
    ] = None,
) -> None:
    """Serve the web page and the HTTP API."""
    from fovea.cli.remote import lending
    from fovea.web.access import Access
    from fovea.web.server import Server

    server = Server(library, Access(host, token, allow_host or (), allow_origin or ()), port)
    # A closed terminal stops the server in good order, unless nohup has set its signal aside.
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) is signal.SIG_DFL:
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))
    say(f"Fovea is at {server.url} (Ctrl-C stops it)")
    with suppress(KeyboardInterrupt), lending(library):
        server.run()
