"""Who runs on the model next: one batch that answers join and leave, and condensing in the gaps.

There is no thread of its own. Whoever waits for an answer runs the next step for everyone, so an
abandoned answer holds nobody up.
"""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial

from fovea.errors import ModelError, OutOfMemoryError
from fovea.models.architectures.network import Adapter
from fovea.models.decoding.generation import Generation
from fovea.models.decoding.loop import Decoder
from fovea.models.decoding.prompt import Prompt
from fovea.models.runtime.devices import out_of_memory
from fovea.models.runtime.model import LanguageModel, PlainModel
from fovea.settings import GenerationOptions

OUT_OF_MEMORY = (
    "The model ran out of memory while answering. "
    "Close other programs, lower --budget or --beams, or choose a smaller model."
)
_QUIET_S = 0.2  # Longer than the gap between two steps of a streamed answer.


@dataclass(eq=False, slots=True)
class Job:
    """A generation's place in the batch."""

    generation: Generation
    decoder: Decoder
    unseen: bool = False  # It has moved on since its owner last looked.
    crowded: bool = False  # Memory ran out, and the batch was made smaller.
    error: BaseException | None = None


class Scheduler:
    def __init__(self, model: LanguageModel | PlainModel) -> None:
        self._decoder: Callable[..., Decoder] = cache(partial(Decoder, model))  # one an adapter
        self._changed = threading.Condition()
        self._holder: int | None = None  # the thread that has the model
        self._waiting: deque[object] = deque()
        self._jobs: list[Job] = []
        self._batch_limit: int | None = None
        self._last_turn = 0.0
        self._in_background: set[int] = set()

    @contextmanager
    def join(
        self, prompt: Prompt, options: GenerationOptions, adapter: Adapter | None
    ) -> Iterator[Job]:
        """Be in the batch from its next step, until the answer ends or the block is left."""
        decoder = self._decoder(adapter)
        job = Job(decoder.start(prompt, options), decoder)
        with self._changed:
            self._jobs.append(job)
        try:
            yield job
        finally:
            with self._changed:
                self._jobs.remove(job)
                if not self._jobs:
                    self._batch_limit = None

    def step(self, job: Job) -> None:
        """Return once the batch has taken a step that `job` has not seen."""
        with self.turn(unless=lambda: job.unseen) as ours:
            if ours:
                self._step_batch()
        job.unseen = False
        if job.error:
            raise job.error

    @contextmanager
    def turn(self, unless: Callable[[], bool] = lambda: False) -> Iterator[bool]:
        """Have the model alone, first come first served. Gives False if that proved needless."""
        with self._changed:
            self._waiting.append(place := object())
            try:
                self._changed.wait_for(
                    lambda: self._holder is None and (unless() or self._waiting[0] is place)
                )
            finally:
                self._waiting.remove(place)
                self._changed.notify_all()
            if ours := not unless():
                self._holder = threading.get_ident()
        try:
            yield ours
        finally:
            self._last_turn = time.monotonic()
            self._release()

    @contextmanager
    def background(self) -> Iterator[None]:
        """Have the model when no question wants it."""
        self._in_background.add(thread := threading.get_ident())
        try:
            self._take_when_quiet()
            yield
        finally:
            self._in_background.remove(thread)
            self._release()

    def give_way(self) -> None:
        """In the middle of background work, let the questions that are waiting go first."""
        if self._waiting and threading.get_ident() in self._in_background:
            self._release()
            self._take_when_quiet()

    def _take_when_quiet(self) -> None:
        with self._changed:
            while self._holder or self._waiting or time.monotonic() - self._last_turn < _QUIET_S:
                self._changed.wait(_QUIET_S / 10)
            self._holder = threading.get_ident()

    def _release(self) -> None:
        with self._changed:
            if self._holder == threading.get_ident():
                self._holder = None
                self._changed.notify_all()

    def _step_batch(self) -> None:
        with self._changed:
            jobs = [job for job in self._jobs if not (job.generation.completions or job.error)]
        batch = jobs[: self._batch_limit]
        try:
            with out_of_memory() as ran_out:
                for decoder in dict.fromkeys(job.decoder for job in batch):
                    decoder.step([job.generation for job in batch if job.decoder is decoder])
            if ran_out:
                self._make_room(batch)
        except BaseException as error:  # Half a step cannot be taken up again.
            for job in batch:
                job.error = error if isinstance(error, Exception) else ModelError("Interrupted.")
            raise
        finally:
            for job in jobs:
                job.unseen = True

    def _make_room(self, batch: list[Job]) -> None:
        """Let the later half of the batch wait. A lone job must ask for less."""
        if len(batch) == 1:
            batch[0].error = OutOfMemoryError(OUT_OF_MEMORY)
            return
        self._batch_limit = len(batch) // 2
        for job in batch:
            job.crowded = True
            if not any(job.generation.running):
                job.decoder.release(job.generation)
