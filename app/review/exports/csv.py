"""CSV that Excel opens properly."""

import codecs
import csv
import re
from typing import BinaryIO

from fovea.review.exports.columns import COLUMNS, Field, fields
from fovea.review.table import Table

_FORMULA = re.compile(r"\s*(?![-+][\d.,]+%?\Z)[-+=@＝＋－＠]")  # A signed number is none.


def write(review: Table, file: BinaryIO) -> None:
    writer = csv.writer(codecs.getwriter("utf-8-sig")(file))
    writer.writerow(COLUMNS)
    for row in review:
        writer.writerow(map(_written, fields(row).values()))


def _written(field: Field) -> Field:
    if isinstance(field, bool):
        return str(field).lower()
    return f"'{field}" if isinstance(field, str) and _FORMULA.match(field) else field
