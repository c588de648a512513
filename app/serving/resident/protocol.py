"""What a client and a host say to each other. A connection carries one call.

After the handshake the client sends a `Call`, or `LEAVE`. The host replies with whether it takes
the call, and then with events, progress and notices until `Done` or an exception. To cancel, the
client hangs up.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

LEAVE = "leave"  # A plain string, which a host of any version understands.


@dataclass(frozen=True, slots=True)
class Call:
    """A method of `Library`."""

    method: Literal["load", "stream", "condense"]
    arguments: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Notice:
    """Something that the library logged."""

    level: int
    message: str


@dataclass(frozen=True, slots=True)
class Stderr:
    """Something that another package wrote, such as a download's progress bar."""

    text: str


@dataclass(frozen=True, slots=True)
class Done:
    pass
