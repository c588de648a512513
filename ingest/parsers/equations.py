"""Equations on one line, as people type them: (a+b)/2, 10⁴, √(x). From Office Math and MathML."""

import re

from lxml.etree import _Element as Element

from fovea.ingest.parsers.archive import local_attribute, local_name
from fovea.ingest.parsers.content import SUPERSCRIPTS

_ATOM = re.compile(r"[\d.,]+|[^\W\d]+|\W|\([^()]*\)")
_INVISIBLE = re.compile("[\u2061-\u2064\u200b]")


def office_math(element: Element | None) -> str:
    if element is None or (name := local_name(element)) == "del" or name.endswith("Pr"):
        return ""

    def part(tag: str) -> str:
        return office_math(element.find("{*}" + tag))

    def each(tag: str) -> list[str]:
        return [office_math(child) for child in element.iterchildren("{*}" + tag)]

    def option(tag: str, default: str) -> str:
        found = element.find(f"{{*}}{name}Pr/{{*}}{tag}")
        return default if found is None else local_attribute(found, "val")

    match name:
        case "t":
            return _INVISIBLE.sub("", element.text or "")
        case "f" if option("type", "") == "noBar":
            return f"{part('num')} over {part('den')}"
        case "f":
            return _fraction(part("num"), part("den"))
        case "sSup" | "sSub" | "sSubSup":
            return _scripts(part("e"), part("sub"), part("sup"))
        case "sPre":
            return _scripts("", part("sub"), part("sup")) + part("e")
        case "limLow":
            return _scripts(part("e"), part("lim"), "")
        case "limUpp":
            return _scripts(part("e"), "", part("lim"))
        case "rad":
            return _root(part("e"), part("deg"))
        case "d":
            return (
                option("begChr", "(")
                + option("sepChr", "|").join(each("e"))
                + option("endChr", ")")
            )
        case "nary":
            return f"{_scripts(option('chr', '∫'), part('sub'), part('sup'))} {part('e')}"
        case "func":
            return f"{part('fName')} {part('e')}"
        case "acc":
            return part("e") + option("chr", "\u0302")
        case "bar":
            return part("e") + "\u0305"
        case "m":
            return "; ".join(each("mr"))
        case "mr" | "eqArr":
            return (", " if name == "mr" else "; ").join(each("e"))
    return _row([(office_math(child), local_name(child) == "f") for child in element])


def mathml(element: Element) -> str:
    name = local_name(element).rpartition(":")[2]
    if name in ("annotation", "annotation-xml", "mphantom"):
        return ""
    parts = [mathml(child) for child in element]
    match name, parts:
        case _, []:
            return _INVISIBLE.sub("", element.text or " " * (name == "mspace")).strip("\n\t")
        case "mfrac", [above, below]:
            return _fraction(above, below)
        case "mover", [base, accent] if len(accent) == 1 and not accent.isalnum():
            return base + accent
        case "msup" | "mover", [base, above]:
            return _scripts(base, "", above)
        case "msub" | "munder", [base, below]:
            return _scripts(base, below, "")
        case "msubsup" | "munderover", [base, below, above]:
            return _scripts(base, below, above)
        case "msqrt", _:
            return _root("".join(parts), "")
        case "mroot", [base, degree]:
            return _root(base, degree)
        case "mfenced", _:
            return element.get("open", "(") + ", ".join(parts) + element.get("close", ")")
        case "mtable" | "mtr", _:
            return ("; " if name == "mtable" else ", ").join(parts)
    return _row(
        [(text, local_name(child) == "mfrac") for text, child in zip(parts, element, strict=True)]
    )


def _row(parts: list[tuple[str, bool]]) -> str:
    """Parts side by side. A fraction gets brackets where it would merge with a neighbour."""
    parts = [part for part in parts if part[0]]
    line = ""
    for index, (text, is_fraction) in enumerate(parts):
        following = parts[index + 1][0][0] if parts[index + 1 :] else ""
        if is_fraction and line[-1:].isdigit() and text.replace("/", "").isdigit():
            text = f" {text}"  # a mixed number, as in 1 1/2
        elif is_fraction and (line[-1:].isalnum() or following.isalnum() or following == "("):
            text = f"({text})"
        elif text[0].isalnum() and re.search(r"[\^_]\w+$", line[-40:]):
            text = f" {text}"
        line += text
    return line


def _group(text: str) -> str:
    return text if _ATOM.fullmatch(text := text.strip()) else f"({text})"


def _fraction(above: str, below: str) -> str:
    return f"{_group(above)}/{_group(below)}"


def _scripts(base: str, below: str, above: str) -> str:
    text = _group(base) if re.search(r"\S[-+−/]\S", base) else base
    if below.strip():
        text += f"_{_group(below)}"
    if re.fullmatch(r"[-−+]?[0-9]+", above := above.strip()):
        return text + above.translate(SUPERSCRIPTS)
    return f"{text}^{_group(above)}" if above else text


def _root(body: str, degree: str) -> str:
    return f"{_group(body)}^(1/{degree})" if degree.strip() else f"√{_group(body)}"
