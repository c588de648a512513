"""Plain text for what a page says by other means: symbol fonts, raised figures, links, colour."""

import re

from fovea.ingest.parsers.content import SUPERSCRIPTS

TICKED, UNTICKED = "[x]", "[ ]"

_SUBSCRIPTS = str.maketrans("0123456789+-−", "₀₁₂₃₄₅₆₇₈₉₊₋₋")
_FIGURES = re.compile(r"[-−+]?[0-9]*")
_SUFFIX = re.compile(r"st|nd|rd|th|er|re|e|ème|o|a|TM|\W.*")  # 1st, 2e, 5®
_LONGEST_ADDRESS = 200

# These fonts put signs where letters are: "m" in Symbol is drawn as "μ".
_SYMBOL = dict(
    zip(
        [*range(0x20, 0x7F), *range(0xA0, 0xE6), 0xF1, 0xF2],
        " !∀#∃%&∋()*+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾"
        "αβχδεφγηιϕκλμνοπθρστυϖωξψζ"
        "{|}∼€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…|—↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊⟨®©™∑⟩∫",
        strict=True,
    )
)
_FONTS: dict[str, dict[int, str]] = {
    "symbol": _SYMBOL,
    "wingdings": {
        **dict.fromkeys(b"opqr\xa8\xa1m", UNTICKED),
        **dict.fromkeys(b"x\xfd\xfe\xa4", TICKED),
        **dict(zip(b"\xfb\xfcJKL(*", "✗✓☺😐☹☎✉", strict=True)),
        **dict(zip(b"\xdf\xe0\xe1\xe2\xe7\xe8\xe9\xea\xef\xf0", "←→↑↓←→↑↓⇦⇨", strict=True)),
        **dict(zip(range(0x81, 0x95), "①②③④⑤⑥⑦⑧⑨⑩⓿❶❷❸❹❺❻❼❽❾", strict=True)),
    },
    "wingdings 2": {
        **dict.fromkeys(b"*\xa3\x99", UNTICKED),
        **dict.fromkeys(b"QRST", TICKED),
        **dict(zip(b"OP", "✗✓", strict=True)),
    },
    "wingdings 3": dict(zip(b"pqtu\x81\x82fghi", "▲▼◀▶▲▼←→↑↓", strict=True)),
    "webdings": dict(zip(b"ar56c", ["✓", "✗", "▲", "▼", UNTICKED], strict=True)),
}
_BOXES = str.maketrans({"☐": UNTICKED, "☒": TICKED, "☑": TICKED})


def is_symbol_font(font: str) -> bool:
    return font.lower() in _FONTS


def in_font(text: str, font: str) -> str:
    """The signs that `text` shows in a font. An ornament that means nothing becomes a bullet."""
    if (signs := _FONTS.get(font.lower())) is None:
        return text.translate(_BOXES)
    codes = (ord(letter) & 0xFF if ord(letter) >> 8 == 0xF0 else ord(letter) for letter in text)
    return "".join(signs.get(code, "•" if 0x20 < code < 0x100 else chr(code)) for code in codes)


def raised(text: str, before: str) -> str:
    """A superscript that follows the character `before`: 10² is not 102, nor 2ⁿ twice n."""
    body = text.strip()
    if not body or not (before.isdigit() or before in ("⁻", "⁺", ")")):
        return text
    if _FIGURES.fullmatch(body):
        return text.translate(SUPERSCRIPTS)
    return text if _SUFFIX.fullmatch(body) and body[0] not in "-−" else f"^{text}"


def lowered(text: str, before: str) -> str:
    """A subscript. After a letter it stays plain, so that a search for CO2 finds it."""
    return text.translate(_SUBSCRIPTS) if before.isdigit() else text


def address_after(words: str, address: str) -> str:
    """What to write after a link's words, unless they give the address themselves."""
    if not re.match(r"(?i)(?:https?|ftp|mailto):", address) or not words.strip():
        return ""
    address = address.strip().removeprefix("mailto:")
    if re.sub(r"(?i)^\w+://(?:www\.)?", "", address).rstrip("/").lower() in words.lower():
        return ""
    if len(address) > _LONGEST_ADDRESS:
        address = address.partition("?")[0][:_LONGEST_ADDRESS] + "…"
    return f" ({address}){' ' * words.endswith(' ')}"


def same_colour(first: str, second: str) -> bool:
    """Whether two colours, as "RRGGBB", are too close to tell apart. Any other value is unknown."""
    if not re.fullmatch("[0-9A-Fa-f]{6} [0-9A-Fa-f]{6}", f"{first} {second}"):
        return False
    pairs = zip(bytes.fromhex(first), bytes.fromhex(second), strict=True)
    return all(abs(one - other) < 8 for one, other in pairs)
