"""How often a question's evidence is in a window that the model reads sharply.

    python scripts/evidence_recall.py SET... [--no-rerank] [--plain] [--wait SECONDS] [--limit N]

A set is a folder that `fovea eval` reads. Only questions with located evidence count. Each file is
asked as when it is new, and no language model is loaded.
"""

import argparse
import json
import random
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import Any

import fovea

SAMPLES = Path(__file__).parent.parent / "assets"
Row = dict[str, Any]


def files_of(row: Row, folder: Path) -> list[Path]:
    names = row["document"] if isinstance(row["document"], list) else [row["document"]]
    places = folder / "docs", folder, folder.parent / "files", SAMPLES
    return [next(p / name for p in places if (p / name).is_file()) for name in names]


def evidence(row: Row, file: Path, stored: str) -> Iterator[tuple[int, int]]:
    """Spans of the stored text, which may differ from the source in spaces and punctuation."""
    phrases = [row["evidence"]] if row.get("evidence") else []
    if row.get("evidence_start") is not None:
        spans = row.get("evidence_spans") or [(row["evidence_start"], row["evidence_end"])]
        source = file.read_bytes().decode()
        letters = [match.start() for match in re.finditer(r"[^\W_]", stored)]
        for span in spans:
            start, end = (len(re.findall(r"[^\W_]", source[:offset])) for offset in span)
            if own := letters[start:end]:
                yield own[0], own[-1] + 1
    for phrase in phrases:
        pattern = r"[\W_]*".join(re.findall(r"[^\W_]", phrase))
        yield from (match.span() for match in re.finditer(pattern, stored, re.IGNORECASE))


def measure(library: fovea.Library, row: Row, folder: Path) -> tuple[bool, bool, int]:
    """Whether the first window holds evidence, whether any sharp one does, and their number."""
    files = files_of(row, folder)
    documents = [library.add(file, condense=False) for file in files]
    gold = [
        (document.name, *span)
        for file, document in zip(files, documents, strict=True)
        for span in evidence(row, file, library.text(document))
    ]
    history = [(question, answer) for question, answer in row.get("history") or ()]
    events = library.stream(row["question"], documents, history=history)
    sharp = next(event for event in events if isinstance(event, fovea.Retrieved)).passages
    holds = [
        any(
            name == each.document and start < each.end and each.start < end
            for name, start, end in gold
        )
        for each in sharp
    ]
    return holds[0], any(holds), len(holds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", type=Path)
    parser.add_argument("--no-rerank", action="store_true")
    parser.add_argument("--plain", action="store_true", help="BM25 alone")
    parser.add_argument("--wait", type=float, default=45, help="0 embeds nothing")
    parser.add_argument("--limit", type=int, help="questions of each set, drawn at random")
    parser.add_argument("--library", type=Path, help="keeps the files and their embeddings")
    chosen = parser.parse_args()
    settings = {"mode": "rag" if chosen.plain else "fovea", "wait": chosen.wait}
    settings["rerank"] = not (chosen.no_rerank or chosen.plain)
    with tempfile.TemporaryDirectory() as scratch:
        library = fovea.Library(chosen.library or scratch, **settings)
        for folder in chosen.sets:
            rows = map(json.loads, (folder / "questions.jsonl").read_bytes().splitlines())
            located = [
                row
                for row in rows
                if row["answers"] and (row.get("evidence") or row.get("evidence_start") is not None)
            ]
            random.Random(0).shuffle(located)
            found = [measure(library, row, folder.resolve()) for row in located[: chosen.limit]]
            first, sharp, windows = map(fmean, zip(*found, strict=True))
            print(
                f"{folder.name}: {len(found)} questions, first window {first:.0%}, "
                f"any sharp window {sharp:.0%}, of {windows:.1f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
