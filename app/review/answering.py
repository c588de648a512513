"""Answering a review's questions in batches, on this machine."""

from collections.abc import Generator

from fovea.answers import Question
from fovea.cluster.work import Reply, Work, answer_batch
from fovea.ingest.records import Document
from fovea.progress import OnProgress
from fovea.review.host import Host


def answer_here(library: Host, work: Work, progress: OnProgress) -> Generator[dict[str, Reply]]:
    """Replies by key, a batch at a time. An empty one marks the end of preparations."""
    library.load()  # A model that fails must fail the review, not each of its rows.
    asked = [(key, text, group) for group, some in work.groups.items() for key, text in some]
    ready: set[Document] = set()
    for start in range(0, len(asked), work.batch_size):
        batch = asked[start : start + work.batch_size]
        # Only now, so that the windows' fine memory is still cached when the questions come.
        documents = dict.fromkeys(document for *_, group in batch for document in group)
        if work.condense and (new := [d for d in documents if d not in ready]):
            library.condense(new, progress=progress, **work.options)
            ready.update(new)
        yield {}
        questions = {key: Question(text, group) for key, text, group in batch}
        yield answer_batch(library, questions, work.options, progress)
