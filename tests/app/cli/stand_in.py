"""A resident process without torch. Its answer is its own id; some questions make it misbehave."""

import itertools
import logging
import os
import sys
import time
from pathlib import Path

from fovea import Answer, Library
from fovea.cli.remote import reside
from fovea.errors import ModelError


def load(library):
    if library.settings.model == "broken":
        raise ModelError("broken could not be loaded.")
    if library.settings.model == "slow":
        print("Downloading", file=sys.stderr)
        time.sleep(600)
    return "stand-in"


def stream(library, question, **options):
    if question == "Die":
        os._exit(9)
    if question == "Crash":
        raise KeyError("a bug")
    if question == "Notice":
        logging.getLogger("fovea").warning("Downloading %s GB, which is 100%% of it.", 6)
    if question.startswith("Ramble"):
        try:
            yield from itertools.repeat("word ")
        finally:
            Path(question.partition(" ")[2]).touch()
    yield Answer(str(os.getpid()), "not_found")


Library.load, Library.stream = load, stream
reside()
