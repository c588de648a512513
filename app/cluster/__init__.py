"""Condensing and batch review on the workers of a Dask cluster. It needs the `cluster` extra."""

from collections.abc import Generator, Mapping, Sequence
from importlib.util import find_spec
from typing import Any

from fovea.cluster.work import Host, Reply, Work
from fovea.errors import FoveaError
from fovea.ingest.records import Document
from fovea.progress import OnProgress


def answer_on(
    scheduler: str, library: Host, work: Work, progress: OnProgress
) -> Generator[tuple[str, Reply]]:
    """Each key with its reply, in the order that they finish."""
    if find_spec("distributed") is None:
        raise FoveaError("A cluster needs Dask. In Fovea's folder, run: pip install '.[cluster]'")
    from fovea.cluster.dispatch import dispatch

    return dispatch(scheduler, library, work, progress)


def condense_on(
    scheduler: str,
    library: Host,
    documents: Sequence[Document],
    options: Mapping[str, Any],
    progress: OnProgress,
) -> None:
    """Have the workers condense documents, and store the coarse memory in the library."""
    work = Work({(document,): () for document in documents}, 1, True, options)
    for _ in answer_on(scheduler, library, work, progress):
        pass
