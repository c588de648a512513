"""Results as Markdown."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from fovea.research.evaluation.journal import Record

_ABSENT = "–"
_MEASURES = {
    "right": "Right",
    "sure": "Sure",
    "right_if_sure": "Right if sure",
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
CURVES = {  # a long text's measures: their fields, and the factors that give these units
    "Perplexity": ("perplexity", 1),
    "KV memory, MB": ("kv_bytes", 1e-6),
    "Time per token, ms": ("token_s", 1e3),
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
        table(["System", "Questions", *map(_MEASURES.__getitem__, measures)], rows),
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
            table(["System", "Against", *map(_MEASURES.__getitem__, compared)], rows),
        ]
    return "\n\n".join(parts)


def passkey_table(report: Record) -> str:
    grid = passkey_grid(report)
    depths = [f"{trial['depth']}%" for trial in next(iter(grid.values()))]
    rows = [
        [f"{length:,}", *map(passkey_verdict, trials), _windows_seen(trials)]
        for length, trials in grid.items()
    ]
    results = [trial["right"] for trial in report["trials"] if "right" in trial]
    parts = [
        f"## {passkey_title(report)}",
        f"{report['model']}. Found {sum(results)} of {len(results)} keys, by length and depth.",
        table(["Tokens", *depths, "Windows seen"], rows),
    ]
    if report["wait_s"] is not None:
        parts.append(
            f"As with `fovea ask`, a text that would take over {report['wait_s']:g} s to condense "
            "is answered from the retrieved windows and whatever memory is ready. Search covers "
            "every window."
        )
    return "\n\n".join(parts)


def passkey_title(report: Record) -> str:
    return f"Passkey{' among decoys' * report['decoys']}: {report['system']}"


def passkey_grid(report: Record) -> dict[int, list[Record]]:
    """The trials of each length, by depth."""
    by_length = groupby(report["trials"], key=lambda trial: trial["length"])
    return {length: list(trials) for length, trials in by_length}


def passkey_verdict(trial: Record) -> str:
    return {True: "found", False: "missed", None: "too long"}[trial.get("right")]


def long_text_tables(report: Record) -> str:
    parts = [
        f"## Long text: {report['book']}",
        f"{report['model']}, with a context of {report['context']:,} tokens. Bounded methods keep "
        f"the last {report['cache']:,}; condensers keep the rest at ratio {report['ratio']}. "
        f"Perplexity is over the {report['probe']:,} tokens before each length.",
    ]
    for title, (field, scale) in CURVES.items():
        rows = [
            [f"{points[0]['length']:,}", *(f"{point[field] * scale:,.2f}" for point in points)]
            for points in zip(*report["methods"].values(), strict=True)
        ]
        parts += [f"{title}:", table(["Tokens", *report["methods"]], rows)]
    if ratio := report["sink_over_reread"]:
        parts.append(
            f"At the last length, perplexity is {ratio - 1:+.1%} with sink against reread."
        )
    parts += [f"{name} is left out. {why}" for name, why in report["skipped"].items()]
    return "\n\n".join(parts)


def gap_tables(report: Record) -> str:
    ratios, loss = [str(ratio) for ratio in report["ratios"]], report["loss"]
    closed = [[name, *(f"{100 * x:.1f}" for x in row)] for name, row in report["closed"].items()]
    parts = [
        "## The loss gap",
        f"{report['model']}. On the {report['following']} tokens after each of "
        f"{report['passages']:,} windows of {report['window']}, the loss is {loss['nothing']:.3f} "
        f"with no memory and {loss['raw']:.3f} with raw memory. Percent of that gap closed:",
        table(["Ratio", *ratios], closed),
    ]
    if leads := report["beacon_leads"]:
        rows = zip(ratios, *(map(_gap, column) for column in leads.values()), strict=True)
        parts += ["The lead of beacon, with 95% intervals:", table(["Ratio", *leads], rows)]
    return "\n\n".join(filter(None, [*parts, report["skipped"]]))


def _windows_seen(trials: Sequence[Record]) -> str:
    """For the trial that saw the fewest."""
    counts = [(trial["windows_seen"], trial["windows"]) for trial in trials if "windows" in trial]
    return "{:,} of {:,}".format(*min(counts)) if counts else _ABSENT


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


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    cells = [[cell.replace("|", "\\|") for cell in row] for row in (header, *rows)]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells)
