"""Fields, which Word and RTF files store as an instruction beside the text that it last gave."""

import re
from dataclasses import dataclass

from fovea.ingest.parsers.notation import address_after, in_font

_LINK = re.compile(r'\s*HYPERLINK\s+"?([^"\s]+)"?(?:\s+\\l\s+"([^"]*)")?', re.IGNORECASE)
_SYMBOL = re.compile(r'\s*SYMBOL\s+(\d{2,3})\b(?:.*?\\f\s*"([^"]*)")?', re.IGNORECASE)
_FRACTION = re.compile(r"\s*EQ\s+\\f\s*\(([^,;()]*)[,;]([^,;()]*)\)\s*", re.IGNORECASE)


@dataclass(slots=True)
class Field:
    start: int  # how many pieces of text had been written before it
    instruction: str = ""
    value: str = ""  # of a tick box or drop-down list

    def ending(self, shown: str) -> str:
        """What the page has to say beyond `shown`, the text that the field stores."""
        if link := _LINK.match(self.instruction):
            return address_after(shown, "#".join(filter(None, link.groups())))
        if shown.strip():
            return ""
        if symbol := _SYMBOL.match(self.instruction):
            return in_font(chr(int(symbol[1])), symbol[2] or "")
        if fraction := _FRACTION.fullmatch(self.instruction):
            return "/".join(
                p if p.isalnum() else f"({p})" for p in map(str.strip, fraction.groups())
            )
        return self.value
