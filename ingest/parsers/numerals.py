"""The numbers of list items and pages, in the styles that documents ask for."""

from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from unicode_rbnf import RbnfEngine

_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40}
_ROMAN |= {"x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1}
_LATIN = "abcdefghijklmnopqrstuvwxyz"
_RUSSIAN = "абвгдежзиклмнопрстуфхцчшщыэюя"
_KANA = (
    "アイウエオカキクケコサシスセソタチツテトナニヌネノハヒフヘホマミムメモヤユヨラリルレロワヲン"
)
_IROHA = "イロハニホヘトチリヌルヲワカヨタレソツネナラム"
_IROHA += "ウヰノオクヤマケフコエテアサキユメミシヱヒモセスン"
_CIRCLED = "①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳"
# After the last letter come aa, bb and so on.
_ALPHABETS = {
    "lowerLetter": _LATIN,
    "upperLetter": _LATIN.upper(),
    "russianLower": _RUSSIAN,
    "russianUpper": _RUSSIAN.upper(),
    "hebrew2": "אבגדהוזחטיכלמנסעפצקרשת",
    "arabicAlpha": "أبتثجحخدذرزسشصضطظعغفقكلمنهوي",
    "arabicAbjad": "أبجدهوزحطيكلمنسعفصقرشتثخذضظغ",
    "thaiLetters": "กขคงจฉชซฌญฎฏฐฑฒณดตถทธนบปผฝพฟภมยรลวศษสหฬอฮ",
    "ganada": "가나다라마바사아자차카타파하",
    "chosung": "ㄱㄴㄷㄹㅁㅂㅅㅇㅈㅊㅋㅌㅍㅎ",
    "chicago": "*†‡§",
    **dict.fromkeys(("aiueo", "aiueoFullWidth"), _KANA),
    **dict.fromkeys(("iroha", "irohaFullWidth"), _IROHA),
}
# After the last sign come plain digits.
_SERIES = {
    **dict.fromkeys(("decimalEnclosedCircle", "decimalEnclosedCircleChinese"), _CIRCLED),
    "decimalEnclosedParen": "⑴⑵⑶⑷⑸⑹⑺⑻⑼⑽⑾⑿⒀⒁⒂⒃⒄⒅⒆⒇",
    "decimalEnclosedFullstop": "⒈⒉⒊⒋⒌⒍⒎⒏⒐⒑⒒⒓⒔⒕⒖⒗⒘⒙⒚⒛",
    "ideographEnclosedCircle": "㊀㊁㊂㊃㊄㊅㊆㊇㊈㊉",
    "ideographTraditional": "甲乙丙丁戊己庚辛壬癸",
    "ideographZodiac": "子丑寅卯辰巳午未申酉戌亥",
    "hebrew1": "אבגדהוזחטי",
}
_DIGITS = {
    **dict.fromkeys(("decimalFullWidth", "decimalFullWidth2"), "０１２３４５６７８９"),
    **dict.fromkeys(("ideographDigital", "taiwaneseDigital"), "〇一二三四五六七八九"),
    "koreanDigital": "영일이삼사오육칠팔구",
    "thaiNumbers": "๐๑๒๓๔๕๖๗๘๙",
    "hindiNumbers": "०१२३४५६७८९",
}
# A language, unless it is the document's, and the start of the name of a CLDR rule set.
_WORDS = {
    "cardinalText": ("", "spellout-numbering"),
    "ordinalText": ("", "spellout-ordinal"),
    "japaneseCounting": ("ja", "spellout-cardinal"),
    "japaneseLegal": ("ja", "spellout-cardinal-financial"),
    "chineseLegalSimplified": ("zh", "spellout-cardinal-financial"),
    "ideographLegalTraditional": ("zh_Hant", "spellout-cardinal-financial"),
    "koreanCounting": ("ko", "spellout-cardinal-native"),
    "thaiCounting": ("th", "spellout-numbering"),
    **dict.fromkeys(
        (
            "chineseCounting",
            "chineseCountingThousand",
            "taiwaneseCounting",
            "taiwaneseCountingThousand",
        ),
        ("zh", "spellout-numbering"),
    ),
}
# What HTML, CSS and OpenDocument call the commonest styles.
STYLES = {"a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman"}


def numeral(value: int, style: str, language: str = "en") -> str:
    """A number in a style as Word names it, such as "lowerRoman". Others give plain digits."""
    if style == "none":
        return ""
    if style.endswith("Roman") and 0 < value < 4000:
        text = ""
        for letters, worth in _ROMAN.items():
            times, value = divmod(value, worth)
            text += letters * times
        return text.upper() if style.startswith("upper") else text
    if style in _ALPHABETS and 0 < value < 800:
        rounds, index = divmod(value - 1, len(_ALPHABETS[style]))
        return _ALPHABETS[style][index] * (rounds + 1)
    if 0 < value <= len(_SERIES.get(style, "")):
        return _SERIES[style][value - 1]
    if style in _DIGITS:
        return str(value).translate(str.maketrans("0123456789", _DIGITS[style]))
    if style in _WORDS:
        fixed, rules = _WORDS[style]
        return _spell(value, fixed or language, rules).capitalize()
    if style == "ordinal":
        return _ordinal(value, language)
    return {"decimalZero": f"{value:02}", "numberInDash": f"- {value} -"}.get(style, str(value))


def _ordinal(value: int, language: str) -> str:
    if language == "fr":
        return "1er" if value == 1 else f"{value}e"
    if language != "en":
        return f"{value}{'º' if language in ('es', 'it', 'pt') else '.'}"
    return f"{value}{_spell(value, language, 'spellout-ordinal')[-2:]}"


def _spell(value: int, language: str, rules: str) -> str:
    engine = _engine(language)
    for name in (rules, f"{rules}-masculine"):
        if engine and name in engine.rulesets:
            return engine.format_number(value, ruleset_names=[name]).text.replace("\xad", "")
    return str(value)


@cache
def _engine(language: str) -> "RbnfEngine | None":
    from unicode_rbnf import RbnfEngine

    known = language in RbnfEngine.get_supported_languages()
    return RbnfEngine.for_language(language) if known else None
