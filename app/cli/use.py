"""fovea use."""

import os
from typing import Annotated

import typer

import fovea
from fovea import config
from fovea.cli.console import say, warn
from fovea.cli.options import with_library
from fovea.errors import UsageError
from fovea.settings import ModelOptions

_MODELS = "small, medium or large, or the hub name or folder of a chat model."


@with_library(ModelOptions, model=None)
def use(
    library: "fovea.Library", model: Annotated[str, typer.Argument(metavar="MODEL", help=_MODELS)]
) -> None:
    """Choose the library's model. It is downloaded and tried now."""
    if not model.strip():
        raise UsageError(f"The model's name is empty. Give {_MODELS}")
    say(f"This library now answers with {library.use(model)}.")
    if os.environ.get("FOVEA_MODEL", model) not in (model, ""):
        warn("FOVEA_MODEL names another model, and comes first. Unset it.")
    elif config.defaults().get("model", model) != model:
        warn(f"{config.location()} names another model, and comes first. Delete that line.")
