"""The numbers of list items and pages, in the styles that documents ask for."""

_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40}
_ROMAN |= {"x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1}


def numeral(value: int, style: str) -> str:
    """A number in a style as Word names it, such as "lowerRoman". Others give plain digits."""
    if style.endswith("Roman") and 0 < value < 4000:
        text = ""
        for letters, worth in _ROMAN.items():
            times, value = divmod(value, worth)
            text += letters * times
    elif style.endswith("Letter") and 0 < value < 800:
        rounds, index = divmod(value - 1, 26)
        text = chr(ord("a") + index) * (rounds + 1)
    else:
        text = f"{value:02}" if style == "decimalZero" else str(value)
    return text.upper() if style.startswith("upper") else text
