"""Sums, differences and percentages, worked out exactly from quoted figures."""

import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import permutations

from fovea.qa.facts import FIGURE, Facts, spelt, value
from fovea.qa.tables import YEAR, Amount, Row

_OPERAND = rf"\({{0,8}}-?[$€£¥]?{FIGURE}(?: ?%| (?:thousand|[mb]illion))?\)*"
_OPERATOR = r"(?:(?: [a-z]+){0,2} [-−+*×x/÷] |[+*×])"  # after a unit too: "35 boxes × $12"
_CALCULATION = re.compile(rf"(?<![\d.,]){_OPERAND}(?:{_OPERATOR}{_OPERAND}){{1,9}}")
_TOKEN = re.compile(rf"{FIGURE}|[-−+*×/÷()]|\bx\b")
_SIGNS = str.maketrans("−*x÷", "-××/")
_LEVELS: tuple[dict[str, Callable[[Decimal, Decimal], Decimal]], ...] = (
    {"+": operator.add, "-": operator.sub},
    {"×": operator.mul, "/": operator.truediv},
)
_CONSTANTS = {"1", "2", "3", "4", "5", "12", "100"}  # counts, months and percent need no quote
_AMOUNT = re.compile(
    rf"(?<![\w.,])(?P<currency>[$€£¥]?)(?P<figure>{FIGURE})"
    r"(?:(?P<percent> ?%| percent)| (?P<scale>thousand|[mb]illion))?"
)
_FORMS = {
    False: ("{} + {}", "{} - {}", "{} × {}", "{} / {}"),
    True: ("{} - {}", "{} / {} × 100", "({0} - {1}) / {1} × 100", "({0} - {1}) / {0} × 100"),
}  # by whether the result is a percentage
_MEAN = "({} + {}) / 2"
_MOST_OPERANDS = 4
_SLIP = Decimal("0.03")  # by which a model's own result may miss that of the sum it had in mind
_PERCENT = re.compile(r"percent|%|\bgrowth rate\b", re.IGNORECASE)
_CHANGE = re.compile(
    r"\b(chang|differen|increas|decreas|gr[eo]w|rise|rose|f[ae]ll|drop|declin)\w*", re.IGNORECASE
)
_AVERAGE = re.compile(r"(?<!weighted[ -])\b(average|mean)\b", re.IGNORECASE)
_SUM = re.compile(r"\b(sum|combined|altogether|together|in total|adds? up)\b", re.IGNORECASE)
_ASKS_WHY = re.compile(r"\b(why|reasons?|caused?|led to|dr[io]ve|factors?|respectively)\b", re.I)
_NUMERIC = re.compile(r"\bhow (much|many)\b|\b(total|cost|proportion|ratio|share)\b", re.I)


@dataclass(frozen=True, slots=True)
class Calculation:
    result: Amount
    working: str
    operands: tuple[str, ...]  # as the source has them
    scale: str = ""

    def __str__(self) -> str:
        scale = "" if self.result.percent else self.scale
        return f"{self.result} {scale}".strip() + f", worked out as {self.working}"


def names_operation(question: str) -> bool:
    return any(cue.search(question) for cue in (_PERCENT, _CHANGE, _AVERAGE, _SUM))


def may_need_calculation(question: str) -> bool:
    numeric = names_operation(question) or _NUMERIC.search(question)
    return bool(numeric) and not _ASKS_WHY.search(question)


def from_reply(question: str, reply: str, facts: Facts) -> Calculation | None:
    """The calculation that the model set up, if all of its figures are the source's."""
    found = _CALCULATION.search(reply)
    if not found or not may_need_calculation(question):
        return None
    operands = tuple(each for each in re.findall(FIGURE, found[0]) if each not in _CONSTANTS)
    if not all(map(facts.has, operands)) or all(map(YEAR.fullmatch, operands)):
        return None
    written = _balanced(found[0])
    if "=" not in reply[found.end() :][:20] and len(reply.split()) > 2 * len(written.split()) + 8:
        return None  # In a sentence, "10 - 20" is a range.
    if (result := evaluate(written)) is None:
        return None
    divides, adds_percents = "/" in written, "%" in written and not re.search("[*×x/]", written)
    percent = adds_percents or (divides and bool(_PERCENT.search(question) or "100" in written))
    if percent and divides and not re.search(r"[*×x] ?100\b", written):
        result, written = result * 100, f"{written} × 100"
    elif "%" in written and not percent and re.search("[*×x]", written):
        result /= 100
    currency = re.search("[$€£¥]", written)
    scale = re.search("thousand|[mb]illion", written)
    amount = Amount(_rounded(result), currency[0] if currency and not percent else "", percent)
    return Calculation(amount, written.replace("*", "×"), operands, scale[0] if scale else "")


def behind_result(question: str, reply: str, facts: Facts) -> Calculation | None:
    """For a reply with a result and no working: the sum of its quoted figures that gives it."""
    amounts = [a for a in _AMOUNT.finditer(reply) if value(a["figure"]) and not YEAR.match(a[0])]
    results = [each for each in amounts if not facts.has(each["figure"])]
    if len({each["figure"] for each in results}) != 1 or not may_need_calculation(question):
        return None
    said, percent = Decimal(results[0]["figure"].replace(",", "")), bool(results[0]["percent"])
    quoted = {a["currency"] + a["figure"]: a["figure"] for a in amounts if a not in results}
    operands = list(dict.fromkeys([*quoted, *map(str, spelt(question))]))[:_MOST_OPERANDS]
    means = (_MEAN,) if _AVERAGE.search(question) and not percent else ()
    worked = [
        (abs(result - said), result, working, pair)
        for pair in permutations(operands, 2)
        for form in (*_FORMS[percent], *means)
        if (result := evaluate(working := form.format(*pair))) is not None
    ]
    if not worked:
        return None
    slip, result, working, pair = min(worked)
    if slip > _SLIP * said:
        return None
    amount = Amount(_rounded(result), results[0]["currency"], percent)
    cited = tuple(quoted[each] for each in pair if each in quoted)
    return Calculation(amount, working, cited, results[0]["scale"] or "")


def from_row(question: str, row: Row) -> Calculation | None:
    """A change, mean or sum over the years that the question names, or else the row's own."""
    by_year, named = row.by_year(), sorted({int(year) for year in YEAR.findall(question)})
    asked = question.lower().replace(row.cells[0].lower(), " ") if row.cells[0] else question
    if len(by_year) < 2 or _ASKS_WHY.search(asked) or not by_year.keys() >= set(named):
        return None
    if len(named) == 2 and re.search(r"\bfrom\b.{0,200}\bto\b|\d ?[-–] ?\d", asked):
        spanned = [year for year in sorted(by_year) if named[0] <= year <= named[1]]
    else:
        spanned = named or sorted(by_year)
    if _CHANGE.search(asked):
        last = named[-1] if named else max(by_year)
        first = named[0] if len(named) > 1 else last - 1
        if first not in by_year:
            return None
        amounts = [by_year[last], by_year[first]]
        new, old = map(_bracketed, amounts)
        relative = bool(_PERCENT.search(asked)) and not amounts[0].percent
        working = f"({new} - {old}) / {old} × 100" if relative else f"{new} - {old}"
    elif len(spanned) > 1 and (_AVERAGE.search(asked) or _SUM.search(asked)):
        amounts, relative = [by_year[year] for year in spanned], False
        working = " + ".join(map(_bracketed, amounts))
        working = f"({working}) / {len(amounts)}" if _AVERAGE.search(asked) else working
    else:
        return None
    if (result := evaluate(working)) is None:
        return None
    like = Amount(result, percent=True) if relative else amounts[0]
    operands = tuple(f"{abs(each.value):,f}" for each in amounts)
    return Calculation(replace(like, value=_rounded(result)), working, operands, row.scale)


def evaluate(written: str) -> Decimal | None:
    """The four operations and brackets, and nothing else. None if it is not well formed."""
    tokens = [token.translate(_SIGNS) for token in reversed(_TOKEN.findall(written))]
    try:
        result = _expression(tokens, _LEVELS)
    except (ArithmeticError, IndexError):
        return None
    return None if tokens else result


def _expression(
    tokens: list[str], levels: Sequence[dict[str, Callable[[Decimal, Decimal], Decimal]]]
) -> Decimal:
    if not levels:
        return _operand(tokens)
    result = _expression(tokens, levels[1:])
    while tokens and tokens[-1] in levels[0]:
        result = levels[0][tokens.pop()](result, _expression(tokens, levels[1:]))
    return result


def _operand(tokens: list[str]) -> Decimal:
    token = tokens.pop()
    if token == "-":
        return -_operand(tokens)
    result = _expression(tokens, _LEVELS) if token == "(" else value(token)
    if result is None or (token == "(" and tokens.pop() != ")"):
        raise ArithmeticError
    return result


def _balanced(written: str) -> str:
    """Without the brackets of the sentence around it."""
    excess = written.count("(") - written.count(")")
    written = written[excess:] if excess >= 0 else written[:excess]
    enclosed = re.fullmatch(r"\(([^()]*)\)", written)
    return enclosed[1] if enclosed else written


def _bracketed(amount: Amount) -> str:
    return f"({amount})" if amount.value < 0 else str(amount)


def _rounded(result: Decimal) -> Decimal:
    return Decimal(f"{result:.{2 if abs(result) >= 1 else 4}f}".rstrip("0").rstrip("."))
