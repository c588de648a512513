"""fovea resident."""

from contextlib import suppress
from typing import Annotated

import typer

from fovea.cli.console import say, say_json, warn
from fovea.cli.options import JsonFlag


def resident(
    stop: Annotated[bool, typer.Option("--stop", help="Stop it, and free its memory.")] = False,
    json: JsonFlag = False,
    run: Annotated[bool, typer.Option("--run", hidden=True)] = False,
) -> None:
    """Show or stop the process that keeps the model loaded between commands."""
    if run:
        from fovea.cli.remote import reside

        reside()
    import psutil

    from fovea.serving.resident import client, registry

    rows = []
    for entry in registry.running():
        stopped = stop and entry.kind == "resident"  # A server is its own terminal's to stop.
        with suppress(psutil.NoSuchProcess):
            memory = psutil.Process(entry.pid).memory_info().rss
            shown = {name: getattr(entry, name) for name in ("pid", "kind", "model", "library")}
            rows.append(shown | {"memory": memory, "stopped": stopped})
        if stopped:
            client.stop(entry)
    if json:
        say_json(rows)
    elif not rows:
        warn("No model is being kept loaded.")
    else:
        for row in rows:
            say(
                f"{'stopped' if row['stopped'] else row['kind']}: process {row['pid']}, "
                f"{row['model'] or 'the default model'}, {row['memory'] / 1e9:.1f} GB, "
                f"library {row['library']}"
            )
