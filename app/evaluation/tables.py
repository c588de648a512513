"""Results as Markdown."""

from collections.abc import Iterable, Sequence

from fovea.evaluation.journal import Record

_ABSENT = "–"
_MEASURES = {
    "f1": "F1",
    "exact": "Exact",
    "contains": "Contains",
    "choice": "Choice",
    "words": "Words",
    "recall": "Recall",
    "citation": "Citation",
    "declined": "Declined",
    "declined_foreign": "Declined foreign",
    "declined_unanswerable": "Declined unanswerable",
    "missed_f1": "Missed: F1",
    "missed_contains": "Missed: contains",
}


def question_tables(report: Record) -> str:
    counts = ", ".join(f"{count:,} {kind}" for kind, count in report["questions"].items())
    systems = report["systems"]
    measures = _present(systems.values())
    rows = [
        [name, f"{each['questions']:,}", *(_mean(m, each["scores"].get(m)) for m in measures)]
        for name, each in systems.items()
    ]
    parts = [
        f"## {report['set']}",
        f"{report['model']}. Split: {report['split']}. Documents: {len(report['documents'])}. "
        f"Questions: {counts}. Scores are percentages, except Words.",
        _table(["System", "Questions", *map(_MEASURES.__getitem__, measures)], rows),
    ]
    if "missed_f1" in measures:
        parts.append(f"Missed: the {report['missed']:,} questions whose evidence BM25 missed.")
    if not report["condensed"]:
        parts.append("Condensing was not finished first, so answers used whatever was ready.")
    parts += [
        f"{name} left out {each['too_long']:,} questions on documents too long for the model."
        for name, each in systems.items()
        if each["too_long"]
    ]
    if compared := _present(report["differences"]):
        rows = [
            [pair["system"], pair["against"], *(_gap(pair["scores"].get(m)) for m in compared)]
            for pair in report["differences"]
        ]
        parts += [
            "Differences in points on the questions that both were asked, with 95% intervals:",
            _table(["System", "Against", *map(_MEASURES.__getitem__, compared)], rows),
        ]
    return "\n\n".join(parts)


def _present(results: Iterable[Record]) -> list[str]:
    found = {measure for result in results for measure in result["scores"]}
    return [measure for measure in _MEASURES if measure in found]


def _mean(measure: str, score: Record | None) -> str:
    if score is None:
        return _ABSENT
    text = f"{score['mean'] * (1 if measure == 'words' else 100):.1f}"
    return f"{text} of {score['n']:,}" if measure == "citation" else text


def _gap(score: Record | None) -> str:
    if score is None:
        return _ABSENT
    return "{:+.1f} [{:+.1f}, {:+.1f}]".format(*(100 * score[k] for k in ("mean", "low", "high")))


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    cells = [[cell.replace("|", "\\|") for cell in row] for row in (header, *rows)]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells)
