"""Lists of questions by name: the ready-made ones in this folder, and the user's own."""

from collections.abc import Iterator, Mapping, Sequence
from importlib.resources import files
from io import BytesIO
from typing import Any

from fovea.errors import UsageError
from fovea.ingest.store.catalog import printable
from fovea.ingest.store.reviews import ReviewStore, UnknownReviewError
from fovea.paths import expanded
from fovea.review.questions import Questions, read_questions
from fovea.review.questions.rows import Row
from fovea.review.scopes import Warn, ignore_warning

READY_MADE = ("Commercial contract", "Lease", "NDA", "Annual report", "Research paper")
_LONGEST_NAME = 200


class QuestionLists(Mapping[str, list[dict[str, Any]]]):
    """Letter case does not count in a name, and a hyphen may stand for a space."""

    def __init__(self, store: ReviewStore) -> None:
        self._store = store

    def __iter__(self) -> Iterator[str]:
        return iter([*READY_MADE, *self._store.lists()])

    def __contains__(self, name: object) -> bool:
        return self.name_of(name) is not None

    def __len__(self) -> int:
        return len(READY_MADE) + len(self._store.lists())

    def __getitem__(self, name: str) -> list[dict[str, Any]]:
        if (known := self.name_of(name)) is None:
            raise UnknownReviewError(f"There is no list {name!r}. There are: {', '.join(self)}.")
        if known not in READY_MADE:
            return [dict(each) for each in self._store.lists()[known]]
        data = files(__name__).joinpath(f"{_slug(known)}.csv").read_bytes()
        return [row.to_json() for row in read_questions(BytesIO(data))]

    def name_of(self, source: object) -> str | None:
        """The list that `source` names, if it does."""
        slug = _slug(source) if isinstance(source, str) else None
        return next((name for name in self if _slug(name) == slug), None)

    def name_for(self, rows: Sequence[Row]) -> str | None:
        """The list that has most of these questions, if one does."""
        asked = {row.question for row in rows}
        shared = {name: len(asked & {row["question"] for row in self[name]}) for name in self}
        best = max(reversed(shared), key=shared.__getitem__)
        return best if 2 * shared[best] > len(asked) else None

    def save(
        self,
        name: str,
        questions: Questions,
        *,
        overwrite: bool = False,
        warn: Warn = ignore_warning,
    ) -> None:
        known = self.name_of(name := checked_name(name))
        if known in READY_MADE or (known and not overwrite):
            raise UsageError(f"There is a list named {known!r} already. Choose another name.")
        self._store.put_list(known or name, [row.to_json() for row in self.read(questions, warn)])

    def delete(self, name: str) -> None:
        if self[name] and self.name_of(name) in READY_MADE:
            raise UsageError(f"{name!r} comes with Fovea, and cannot be deleted.")
        self._store.delete_list(self.name_of(name) or name)

    def read(self, source: Questions, warn: Warn = ignore_warning) -> list[Row]:
        """A file goes before a list of its name."""
        if isinstance(source, str) and source in self and not expanded(source).is_file():
            return read_questions(self[source])
        return read_questions(source, warn)


def checked_name(name: str) -> str:
    if not 0 < len(name := printable(name)) <= _LONGEST_NAME:
        raise UsageError(f"Give a name of 1 to {_LONGEST_NAME} characters.")
    return name


def _slug(name: str) -> str:
    return "-".join(name.casefold().split())
