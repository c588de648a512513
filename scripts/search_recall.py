"""Print how often search ranks a question's evidence among the top 3 windows.

Usage: python scripts/search_recall.py FOLDER

FOLDER is a question set, or holds one for each language. A set has docs/*.txt and questions.jsonl,
whose lines give `document`, `question` and `evidence_start` (in characters). Its documents are
joined into one long one. Search was tuned on the first, third, ... document by name, so the
questions about the others are reported apart.
"""

import argparse
import json
import tempfile
from pathlib import Path
from statistics import fmean

from fovea.ingest.store.store import Store

TOP_K = 3


def hits_by_document(question_set: Path, scratch: Path) -> list[list[bool]]:
    """For each document, by name, whether each of its questions found the evidence."""
    paths = sorted(question_set.glob("docs/*.txt"))
    texts = {path.name: path.read_text(encoding="utf-8") for path in paths}
    joined = scratch / "joined.txt"
    joined.write_text("\n\n".join(texts.values()), encoding="utf-8")
    store = Store(scratch / "library")
    document = store.add(joined)
    places = stored_places(joined.read_text(encoding="utf-8"), store.text(document))

    starts, start = {}, 0
    for name, text in texts.items():
        starts[name], start = start, start + len(text) + 2
    hits: dict[str, list[bool]] = {name: [] for name in texts}
    with (question_set / "questions.jsonl").open(encoding="utf-8") as lines:
        for case in map(json.loads, lines):
            place = places[starts[case["document"]] + case["evidence_start"]]
            passages = store.search(case["question"], [document], TOP_K)
            hits[case["document"]].append(any(p.start <= place < p.end for p in passages))
    return list(hits.values())


def stored_places(original: str, stored: str) -> list[int]:
    """Each character's offset in the stored text, from which spaces and marks may be missing."""
    letters = iter([offset for offset, character in enumerate(stored) if character.isalnum()])
    places, place = [], 0
    for character in original:
        if character.isalnum():
            place = next(letters)
        places.append(place)
    return places


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    question_sets = sorted(path.parent for path in folder.glob("**/questions.jsonl"))
    if not question_sets:
        parser.error(f"there is no questions.jsonl in {folder} or below it")
    print(f"{'set':<14}{'questions':>10}{'tuned on':>10}{'held out':>10}{'all':>8}")
    for question_set in question_sets:
        with tempfile.TemporaryDirectory() as scratch:
            hits = hits_by_document(question_set, Path(scratch))
        tuned, held_out = ([hit for own in hits[half::2] for hit in own] for half in (0, 1))
        print(
            f"{question_set.name:<14}{len(tuned + held_out):>10,}{fmean(tuned):>10.1%}"
            f"{fmean(held_out):>10.1%}{fmean(tuned + held_out):>8.1%}"
        )


if __name__ == "__main__":
    main()
