"""fovea mcp."""

from contextlib import suppress
from importlib.util import find_spec

import fovea
from fovea.cli.options import ALL, with_library
from fovea.errors import FoveaError


# Clients give up on a slow call, so no question waits for condensing.
@with_library(*ALL, shares_model=True, wait=0)
def mcp(library: "fovea.Library") -> None:
    """Serve the library to desktop assistants and editors, over MCP on stdio."""
    if find_spec("mcp") is None:
        raise FoveaError("MCP needs its SDK. In the Fovea folder, run: pip install '.[mcp]'")
    from fovea.mcp.server import build

    with suppress(KeyboardInterrupt):
        build(library).run("stdio")
