"""The names of the method's choices. They need no torch, so the command line can list them."""

from typing import Literal

Scheme = Literal["segmentation", "step-expansion", "full-coverage"]
RandomPolicy = Literal["instance-random", "step-random", "mix-random"]
Grouping = Literal["strict", "relaxed"]
Order = Literal["shuffled", "ascending", "descending"]
