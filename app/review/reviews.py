"""`library.reviews`: the reviews that a library keeps."""

import builtins
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from fovea.answers import Documents, listed
from fovea.cluster.work import chosen_options
from fovea.ingest.store.reviews import ReviewStore, UnknownReviewError
from fovea.progress import OnProgress, ignore_progress
from fovea.review.host import Host
from fovea.review.lists import QuestionLists, checked_name
from fovea.review.plan import Plan, new_plan
from fovea.review.questions import Questions
from fovea.review.saved import SavedReview
from fovea.review.scopes import Finder, Warn, ignore_warning, warn_of
from fovea.review.storage import store_plan


class Reviews:
    def __init__(self, library: Host, store: ReviewStore) -> None:
        self._library, self._store = library, store
        self.lists = QuestionLists(store)

    def list(self) -> builtins.list[SavedReview]:
        """The last one changed first."""
        return [SavedReview(self._library, self._store, row["id"]) for row in self._store.heads()]

    def open(self, name: str) -> SavedReview:
        """By name, in any letter case, or by id."""
        if id := self._store.find(name):
            return SavedReview(self._library, self._store, id)
        names = ", ".join(row["name"] for row in self._store.heads()[:10]) or "none"
        raise UnknownReviewError(f"There is no review {name!r}. The library has: {names}.")

    def create(
        self,
        name: str | None,
        questions: Questions,
        documents: Documents = None,
        *,
        each: bool = True,
        password: str | None = None,
        progress: OnProgress = ignore_progress,
        warn: Warn = ignore_warning,
        **options: Any,
    ) -> SavedReview:
        """Save a new review, for its `run` to fill. Without a name, it is called after the day."""
        options = chosen_options(self._library, options)
        rows = self.lists.read(questions, warn)
        finder = Finder.beside(questions, self._library, password, progress, warn)
        plan = new_plan(rows, listed(documents), each, finder)
        warn_of(plan.scopes, warn)
        today = f"{self.lists.name_for(rows) or 'Review'}, {datetime.now():%d %b %Y}"
        id = save_new(self._store, name or today, bool(name), plan, options)
        return SavedReview(self._library, self._store, id)


def save_new(
    store: ReviewStore, name: str, exactly: bool, plan: Plan, options: Mapping[str, Any]
) -> str:
    """It keeps its options, so that the cells that are added later are asked in the same way."""
    with store.creating(checked_name(name), exactly) as editor:
        store_plan(editor, plan)
        editor.set_options(options)
        return editor.id
