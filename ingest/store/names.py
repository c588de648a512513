"""Which document someone means by a name."""

import difflib
from collections.abc import Sequence

from fovea.errors import UnknownDocumentError
from fovea.ingest.records import Document

_SUGGESTED = 3


def match(name: str, documents: Sequence[Document], *, by_prefix: bool) -> Document:
    """The only one with this name or id, else this name in another case, else this beginning."""
    folded = name.casefold()
    found = (
        [each for each in documents if name in (each.name, each.id)][:1]
        or [each for each in documents if each.name.casefold() == folded]
        or [e for e in documents if by_prefix and name and e.name.casefold().startswith(folded)]
    )
    if len(found) == 1:
        return found[0]
    if found:
        names = ", ".join(repr(each.name) for each in found[:_SUGGESTED])
        more = f" and {len(found) - _SUGGESTED:,} more" if len(found) > _SUGGESTED else ""
        raise UnknownDocumentError(f"{name!r} could mean {names}{more}. Give the whole name.")
    raise _unknown(name, [document.name for document in documents])


def _unknown(name: str, names: Sequence[str]) -> UnknownDocumentError:
    if not names:
        return UnknownDocumentError(
            f"There is no document {name!r}: the library is empty. Add one with `fovea add`."
        )
    folded = {known.casefold(): known for known in names}
    near = [known for known in folded if name and name.casefold() in known]
    near = near[:_SUGGESTED] or difflib.get_close_matches(name.casefold(), folded, cutoff=0.7)
    advice = " or ".join(repr(folded[known]) for known in near)
    return UnknownDocumentError(
        f"The library has no document {name!r}. "
        + (f"Did you mean {advice}?" if near else "`fovea list` shows what it has.")
    )
