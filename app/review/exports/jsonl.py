"""JSON Lines, with every field of every answer."""

import json
from typing import BinaryIO

from fovea.review.table import Table

# JSON allows these within a string, but many readers end a line at them.
_LINE_ENDS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


def write(review: Table, file: BinaryIO) -> None:
    for row in review:
        line = json.dumps(row.to_json(), ensure_ascii=False).translate(_LINE_ENDS)
        file.write(f"{line}\n".encode())
