"""The Gradio page: its layout, and which event calls what."""

from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import aclosing
from pathlib import Path
from typing import Any

import gradio as gr
from anyio.to_thread import run_sync
from fastapi import FastAPI

from fovea.answers import SUMMARY
from fovea.settings import Settings
from fovea.web.actions import Actions
from fovea.web.chat import Chat
from fovea.web.review_tab import build_review_tab
from fovea.web.service import Service
from fovea.web.session import Draft, SessionState
from fovea.web.theme import theme
from fovea.web.views import Pane, Views

Updates = dict[Any, Any]  # from a component to its new value

_STATIC = Path(__file__).parent / "static"
_LIVE: tuple[Pane, ...] = ("status", "notices", "locked", "shelf", "history", "welcome")
_QUEUE = 64
_SWEEP_S, _KEEP_S = 600, 3600  # of uploads that were never indexed, and of downloads


class Page:
    def __init__(self, service: Service) -> None:
        self._views, self._actions, self._chat = Views(service), Actions(service), Chat(service)
        self._panes: dict[Pane, gr.HTML] = {}
        library = service.library
        with gr.Blocks(
            title="Fovea",
            analytics_enabled=False,
            fill_width=True,
            delete_cache=(_SWEEP_S, _KEEP_S),
        ) as self._blocks:
            self._session = gr.State(SessionState())
            self._pane("status")
            self._pane("notices")
            with gr.Tabs(elem_id="tabs"):
                self._lay_out_ask_tab(library.settings)
                with gr.Tab("Review"):
                    build_review_tab(library)
            self._connect()
        self._blocks.queue(max_size=_QUEUE, api_open=False)

    def mount(self, app: FastAPI, max_upload: int) -> None:
        """Every choice is spelt out, because the environment could otherwise make it."""
        gr.mount_gradio_app(
            app,
            self._blocks,
            "/",
            theme=theme(),
            css_paths=sorted(_STATIC.glob("*.css")),
            favicon_path=str(_STATIC / "favicon.svg"),
            max_file_size=max_upload,
            footer_links=[],
            run_history=False,
            enable_monitoring=False,
            mcp_server=False,
            ssr_mode=False,
            pwa=False,
            show_error=False,
        )
        self._gradio = app.routes[-1].app  # type: ignore[attr-defined]

    def hang_up(self) -> None:
        """End the connection that each open page holds, so that the server can stop."""
        self._gradio.stop_event.set()

    def _pane(self, pane: Pane) -> None:
        self._panes[pane] = gr.HTML(
            elem_id=pane,
            elem_classes="pane",
            apply_default_css=False,
            js_on_load=(_STATIC / "pane.js").read_text(encoding="utf-8"),
        )

    def _lay_out_ask_tab(self, settings: Settings) -> None:
        with gr.Tab("Ask", elem_id="ask-tab"), gr.Row(elem_id="desk"):
            self._lay_out_library(settings)
            self._lay_out_chat()
            self._pane("viewer")

    def _lay_out_library(self, settings: Settings) -> None:
        with gr.Column(elem_id="library"):
            self._files = gr.File(
                label="Add files", show_label=False, file_count="multiple", elem_id="files"
            )
            with gr.Column(elem_id="unlock"):
                self._pane("locked")
                self._password = gr.Textbox(
                    label="Password", type="password", container=False, placeholder="Password"
                )
                self._unlock = gr.Button("Unlock", variant="primary", size="sm")
            self._filter = gr.Textbox(
                label="Filter", container=False, placeholder="Filter by name", elem_id="filter"
            )
            self._pane("shelf")
            self._pane("history")
            with gr.Accordion("Settings", open=False, elem_id="settings"):
                self._settings = _controls(settings)

    def _lay_out_chat(self) -> None:
        with gr.Column(elem_id="chat"):
            with gr.Column(elem_id="thread"):
                for pane in ("welcome", "transcript", "draft"):
                    self._pane(pane)
            self._pane("pins")
            with gr.Row(elem_id="composer"):
                self._question = gr.Textbox(
                    label="Question",
                    placeholder="Ask your documents",
                    container=False,
                    max_lines=6,
                    autofocus=True,
                    elem_id="question",
                )
                self._summarise = gr.Button("Summarise", elem_id="summarise")
                self._send = gr.Button("Ask", variant="primary", elem_id="send")
                self._stop = gr.Button("Stop", variant="stop", elem_id="stop")

    def _connect(self) -> None:
        clicks = [pane.click for pane in self._panes.values()]
        asks = [self._send.click, self._question.submit, self._summarise.click]
        asks.append(self._panes["welcome"].select)  # a suggested question
        self._on([self._blocks.load, gr.Timer(1).tick], self._refresh, trigger_mode="once")
        self._on([self._filter.change], self._on_filter, self._filter, trigger_mode="always_last")
        self._on(clicks, self._on_click)
        self._on([self._stop.click], self._on_stop)
        self._on([self._files.upload], self._on_upload, self._files, queue=True)
        self._on([self._unlock.click, self._password.submit], self._on_password, self._password)
        self._on(asks, self._on_ask, self._question, *self._settings.values(), queue=True)

    def _on(
        self, triggers: list[Any], handler: Callable[..., Any], *inputs: Any, **options: Any
    ) -> None:
        """Handlers take the session first. Only slow ones queue, and the service bounds those."""
        gr.on(
            triggers,
            handler,
            inputs=[self._session, *inputs],
            outputs=[*self._panes.values(), self._files, self._password, self._question],
            show_progress="hidden",
            api_visibility="private",
            concurrency_limit=None,
            **{"queue": False, "trigger_mode": "multiple"} | options,
        )

    def _draw(self, session: SessionState, panes: Iterable[Pane]) -> Updates:
        return {self._panes[pane]: html for pane, html in self._views.draw(session, panes).items()}

    def _refresh(self, session: SessionState) -> Updates:
        return self._draw(session, _LIVE)

    def _on_filter(self, session: SessionState, text: str) -> Updates:
        session.filter = text
        return self._draw(session, ["shelf"])

    async def _on_click(self, session: SessionState, event: gr.EventData) -> Updates:
        changed = await self._actions.click(session, event.click)
        return await run_sync(self._draw, session, (*changed, *_LIVE))

    async def _on_stop(self, session: SessionState) -> Updates:
        return self._draw(session, await self._actions.click(session, {"action": "stop"}))

    async def _on_upload(
        self, session: SessionState, paths: list[str] | None
    ) -> AsyncIterator[Updates]:
        yield {self._files: None}
        await run_sync(self._actions.upload, session, map(Path, paths or ()))
        yield await run_sync(self._refresh, session)

    def _on_password(self, session: SessionState, password: str) -> Updates:
        self._actions.unlock(session, password)
        return self._refresh(session) | {self._password: ""}

    async def _on_ask(
        self, session: SessionState, event: gr.EventData, typed: str, *values: Any
    ) -> AsyncIterator[Updates]:
        options = dict(zip(self._settings, values, strict=True))
        options["temperature"] = options["temperature"] or None
        cleared = {}
        if event.target is self._summarise:
            question, options["mode"] = SUMMARY, "fovea"
        elif event.target is self._panes["welcome"]:
            question = event.question
        else:
            question, cleared = typed.strip(), {self._question: ""}
        if question:
            session.draft = draft = Draft(question)
            yield self._draw(session, ["draft"]) | cleared
            async with aclosing(self._chat.ask(session, draft, options)) as steps:
                async for _ in steps:
                    yield self._draw(session, ["draft"])
        yield await run_sync(self._draw, session, ("transcript", "draft", "history"))


def _controls(settings: Settings) -> dict[str, Any]:
    """Keyed by the names of the settings, and starting from the server's own."""
    return {
        "top_k": gr.Slider(
            min(1, settings.top_k),
            max(12, settings.top_k),
            settings.top_k,
            step=1,
            label="Sharp windows",
            info="More finds more, and is slower.",
        ),
        "max_tokens": gr.Slider(
            min(16, settings.max_tokens),
            max(1024, settings.max_tokens),
            settings.max_tokens,
            step=1,
            label="Longest answer",
            info="In tokens.",
        ),
        "temperature": gr.Slider(
            0,
            max(1.5, settings.temperature or 0),
            settings.temperature or 0,
            step=0.1,
            label="Temperature",
            info="At 0, a question always gets the same answer.",
        ),
        "mode": gr.Radio(
            [("Memory", "fovea"), ("Passages only", "rag"), ("Whole text", "full")],
            value=settings.mode,
            label="The model reads",
        ),
        "decline": gr.Checkbox(settings.decline, label="Say so when there is no answer"),
        "instructions": gr.Textbox(
            settings.instructions, label="Instructions", placeholder="Answer in one sentence."
        ),
    }
