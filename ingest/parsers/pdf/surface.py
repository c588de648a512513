"""One page, between reading it and putting its text in order."""

from dataclasses import dataclass, field

from fovea.ingest.parsers.pdf.pieces import Frame, Piece
from fovea.ingest.parsers.pdf.rules import Rules


@dataclass(slots=True)
class Surface:
    """What is written on one page, in the order in which it was drawn."""

    frame: Frame
    pieces: list[Piece] = field(default_factory=list)
    sideways: list[list[Piece]] = field(default_factory=list)  # for each other direction
    rules: Rules = field(default_factory=Rules)
    insets: list[Piece] = field(default_factory=list)  # the whole text of each picture
    comments: list[str] = field(default_factory=list)
    form: bool = False  # Its boxes and columns are those of fields.
    struck: bool = False  # Words were left out because they are struck through.
    ocr: bool = False

    def in_margin(self, piece: Piece) -> bool:
        return not 0.15 < piece.y / self.frame.height < 0.8
