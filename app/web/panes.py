"""Panes: boxes that the server fills with HTML, and whose buttons report back."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import gradio as gr
from anyio.to_thread import run_sync

from fovea.web.actions import Actions
from fovea.web.service import Service
from fovea.web.session import SessionState
from fovea.web.views import LIVE, Pane, Views

Updates = dict[Any, Any]  # from a component to its new value

STATIC = Path(__file__).parent / "static"


def pane(id: str) -> gr.HTML:
    """It runs static/pane.js, and the script that is named after it if there is one."""
    scripts = (STATIC / "pane.js", STATIC / f"{id}.js")
    return gr.HTML(
        elem_id=id,
        elem_classes="pane",
        apply_default_css=False,
        js_on_load="\n".join(each.read_text("utf-8") for each in scripts if each.exists()),
    )


def listen(
    triggers: Sequence[Any],
    handler: Callable[..., Any],
    inputs: Sequence[Any] = (),
    outputs: Sequence[Any] = (),
    **options: Any,
) -> Any:
    """Only slow handlers need `queue=True`, and the service bounds those."""
    return gr.on(
        triggers,
        handler,
        inputs=list(inputs),
        outputs=list(outputs),
        show_progress="hidden",
        api_visibility="private",
        concurrency_limit=None,
        **{"queue": False, "trigger_mode": "multiple"} | options,
    )


class Panes:
    """The panes that are drawn from a session."""

    def __init__(self, service: Service) -> None:
        self.session, self.actions = gr.State(SessionState()), Actions(service)
        self._views = Views(service)
        self._boxes: dict[Pane, gr.HTML] = {}

    def __getitem__(self, name: Pane) -> gr.HTML:
        return self._boxes[name]

    def add(self, *names: Pane) -> None:
        self._boxes |= {name: pane(name) for name in names}

    def connect(self, page: gr.Blocks) -> None:
        """Call this, and `on`, once every pane is added."""
        self.on([page.load, gr.Timer(1).tick], self.refresh, trigger_mode="once")
        self.on([self["status"].select], self._on_model, queue=True)
        self.on([box.click for box in self._boxes.values()], self._on_click)

    def on(
        self, triggers: Sequence[Any], handler: Callable[..., Any], *fields: Any, **options: Any
    ) -> Any:
        """The handler takes the session and the fields' values. It may update panes and fields."""
        outputs = [*self._boxes.values(), *fields]
        return listen(triggers, handler, [self.session, *fields], outputs, **options)

    def draw(self, session: SessionState, names: Iterable[Pane]) -> Updates:
        return {self[name]: html for name, html in self._views.draw(session, names).items()}

    def refresh(self, session: SessionState, changed: Iterable[Pane] = ()) -> Updates:
        return self.draw(session, (*changed, *self.actions.catch_up(session), *LIVE))

    async def click(self, session: SessionState, click: dict[str, str]) -> Updates:
        return await run_sync(self.refresh, session, await self.actions.click(session, click))

    async def _on_click(self, session: SessionState, event: gr.EventData) -> Updates:
        return await self.click(session, event.click)

    async def _on_model(self, session: SessionState, event: gr.EventData) -> Updates:
        return await self.click(session, {"action": "use", "model": event.model})
