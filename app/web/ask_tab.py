"""The Ask tab: the thread of answers, the question box, and each way of asking."""

from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import aclosing
from typing import Any

import gradio as gr
from anyio.to_thread import run_sync

from fovea.answers import SUMMARY
from fovea.web.chat import Chat
from fovea.web.panes import Panes, Updates
from fovea.web.service import Service
from fovea.web.session import SessionState
from fovea.web.sidebar import Sidebar
from fovea.web.views import Pane


class AskTab:
    def __init__(self, service: Service, panes: Panes) -> None:
        self._chat, self._panes = Chat(service), panes
        with gr.Row(elem_id="desk"):
            self._sidebar = Sidebar(panes, service.library.settings)
            with gr.Column(elem_id="chat"):
                with gr.Column(elem_id="thread"):
                    panes.add("welcome", "transcript", "draft")
                # Apart from Ask, or the second half of a double click would land on it.
                self._stop = gr.Button("Stop", size="sm", elem_id="stop")
                panes.add("pins")
                with gr.Row(elem_id="composer"):
                    self._box = gr.Textbox(
                        label="Question",
                        placeholder="Ask your documents",
                        container=False,
                        max_lines=6,
                        autofocus=True,
                        elem_id="question",
                    )
                    self._summarise = gr.Button("Summarise", elem_id="summarise")
                    self._send = gr.Button("Ask", variant="primary", elem_id="send")

    def connect(self) -> None:
        panes, controls = self._panes, self._sidebar.controls.values()
        self._sidebar.connect()
        typed = [self._send.click, self._box.submit]
        panes.on(typed, self._on_typed, self._box, *controls, queue=True)
        offered = [panes["welcome"].select, panes["transcript"].select]
        panes.on(offered, self._on_offered, *controls, queue=True)
        panes.on([self._summarise.click], self._on_summarise, *controls, queue=True)
        panes.on([self._stop.click], self._on_stop)

    async def _on_typed(
        self, session: SessionState, typed: str, *values: Any
    ) -> AsyncIterator[Updates]:
        clear = {self._box: ""}
        async with aclosing(self._ask(session, typed.strip(), values)) as steps:
            async for updates in steps:
                yield updates | clear
                clear = {}

    async def _on_offered(
        self, session: SessionState, event: gr.EventData, *values: Any
    ) -> AsyncIterator[Updates]:
        model = getattr(event, "model", None)  # to ask again with
        async with aclosing(self._ask(session, event.question, values, model)) as steps:
            async for updates in steps:
                yield updates

    async def _on_summarise(self, session: SessionState, *values: Any) -> AsyncIterator[Updates]:
        async with aclosing(self._ask(session, SUMMARY, values)) as steps:
            async for updates in steps:
                yield updates

    async def _on_stop(self, session: SessionState) -> Updates:
        return await self._panes.click(session, {"action": "stop"})

    async def _ask(
        self, session: SessionState, question: str, values: Sequence[Any], model: str | None = None
    ) -> AsyncGenerator[Updates]:
        options = self._sidebar.options(values)
        if question == SUMMARY:
            options["mode"] = "fovea"
        thread: tuple[Pane, ...] = ()
        if draft := session.begin(question, model):
            yield await run_sync(lambda: self._panes.draw(session, ["draft", "history"]))
            # Only the answer in view draws the thread. Another's drawing could arrive out of date.
            unchanged = {self._panes["draft"]: gr.skip()}
            async with aclosing(self._chat.ask(session, draft, options)) as steps:
                async for _ in steps:
                    in_view = draft is session.draft
                    yield self._panes.draw(session, ["draft"]) if in_view else unchanged
            if draft in (session.draft, session.saved):
                thread = "transcript", "draft"
        yield await run_sync(self._panes.refresh, session, thread)
