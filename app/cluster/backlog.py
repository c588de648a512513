"""Which worker does what next. Dask cannot decide that: it does not see memory on their disks."""

from collections import deque
from collections.abc import Sequence, Set
from dataclasses import dataclass

from fovea.cluster.work import Asked, Work
from fovea.ingest.records import Document


@dataclass(eq=False, slots=True)
class Task:
    """A batch to answer, or without questions, one document to condense."""

    documents: tuple[Document, ...]
    questions: Sequence[Asked] = ()
    attempts: int = 0


class Backlog:
    def __init__(self, work: Work) -> None:
        documents = dict.fromkeys(document for group in work.groups for document in group)
        self._uncondensed = set(documents) if work.condense else set()
        # The longest first, so that the job does not end with one worker on a long document.
        longest = sorted(documents, key=lambda document: -document.windows)
        self._to_condense = deque(Task((each,)) for each in longest if work.condense)
        self._to_answer = {
            group: deque(Task(group, batch) for batch in _batches(asked, work.batch_size))
            for group, asked in work.groups.items()
            if asked
        }

    def __bool__(self) -> bool:
        return bool(self._to_condense or self._to_answer)

    def take(self, held: Set[Document], held_elsewhere: Set[Document]) -> Task | None:
        """Questions on a worker's own documents, else a new document, else another's long queue."""
        ready = [group for group in self._to_answer if self._uncondensed.isdisjoint(group)]
        if own := [group for group in ready if held >= set(group)]:
            return self._pop(own[0])
        if self._to_condense:
            return self._to_condense.popleft()
        if new := [group for group in ready if not held_elsewhere >= set(group) or len(group) > 1]:
            return self._pop(new[0])
        # A helper has no fine memory and is slow at first, so a last batch waits for its holder.
        longest = max(ready, key=lambda group: len(self._to_answer[group]), default=None)
        return self._pop(longest) if longest and len(self._to_answer[longest]) > 1 else None

    def put_back(self, task: Task) -> None:
        queue = self._to_answer.setdefault(task.documents, deque()) if task.questions else None
        (self._to_condense if queue is None else queue).appendleft(task)

    def finish(self, task: Task) -> None:
        self._uncondensed.difference_update(task.documents)

    def _pop(self, group: tuple[Document, ...]) -> Task:
        task = self._to_answer[group].popleft()
        if not self._to_answer[group]:
            del self._to_answer[group]
        return task


def _batches(asked: Sequence[Asked], size: int) -> list[Sequence[Asked]]:
    return [asked[start : start + size] for start in range(0, len(asked), size)]
