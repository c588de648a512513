"""Glyphs that their fonts misname: minus signs, symbols, bullets and ticked boxes."""

import re

from fovea.ingest.parsers.notation import in_font, is_symbol_font
from fovea.ingest.parsers.pdf.characters import UNKNOWN, Characters
from fovea.ingest.parsers.pdf.pieces import TICKED, UNTICKED

_NAMELESS = "\0\x01\x03-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd"
MEANINGLESS = re.compile(f"[{_NAMELESS}]")
# Typesetters' fonts for mathematics call their minus "2" or "À", and their equals sign "¼".
_DOUBTFUL = re.compile(rf"[{_NAMELESS}À¼þðÞ]|[2e)](?<![\w.,].)(?= ?\d)|[!-~¡-ÿ](?<!\S.)(?= )")
_MATHEMATICAL = {"¼": "=", "þ": "+", "ð": "(", "Þ": ")"}
_MATHEMATICAL_FONT = re.compile("AdvP4C4E74|TeX_CM_Maths_Symbols")
_FAMILY = re.compile(r"Symbol|Webdings|Wingdings(?:[ -]?([23]))?", re.IGNORECASE)
_BOXES = {TICKED: "☒", UNTICKED: "☐"}  # One character stands for one.
_OPENS_A_LINE = re.compile(r"(?<![^\n]).(?: |\r|$)")


def read_signs(characters: Characters) -> dict[int, str]:
    """What to read in place of characters, by index. UNKNOWN stands for a sign with no name."""
    read = {
        found.start(): _sign(characters, found.start())
        for found in _DOUBTFUL.finditer(characters.text)
    }
    return {index: sign for index, sign in read.items() if sign != characters.text[index]}


def _sign(characters: Characters, index: int) -> str:
    letter, (font, _) = characters.text[index], characters.font(index)
    nameless = MEANINGLESS.match(letter)
    if letter in _MATHEMATICAL and _MATHEMATICAL_FONT.match(font):
        return _MATHEMATICAL[letter]
    if "\uf730" <= letter <= "\uf739" or "\uf761" <= letter <= "\uf77a":
        return chr(ord(letter) - 0xF700)  # Adobe's old-style figures and small capitals
    if "\uf8e5" <= letter <= "\uf8fe":
        return " "  # a part of a tall bracket
    if family := _FAMILY.match(font):
        name = f"wingdings {family[1]}" if family[1] else family[0].lower()
        coded = "\uf020" <= letter <= "\uf0ff" or (name != "symbol" and not nameless)
        if coded and is_symbol_font(name):
            sign = in_font(letter, name)
            return _BOXES.get(sign, sign[:1] or " ")
    if not (nameless or letter in "2e)À!") or not (glyph := characters.glyph(index)):
        return letter
    left, top, right, bottom = glyph.frame.view(characters.ink(index))
    width, height = (right - left) / glyph.size, (bottom - top) / glyph.size
    raised = (glyph.y - bottom) / glyph.size
    if 0 < height < 0.14 and 0.2 < width < 1.1 and 0.12 < raised < 0.45:
        return "−"
    if _OPENS_A_LINE.match(characters.text, index) and 0.6 * height < width < 1.6 * height:
        return "•" if nameless or letter == "!" else letter
    if not nameless:
        return letter
    return UNKNOWN if min(width, height) > 0.02 else " "
