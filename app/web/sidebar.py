"""The Ask tab's left column: uploads, documents, conversations and settings."""

from collections.abc import AsyncIterator, Sequence
from pathlib import Path
from typing import Any

import gradio as gr
from anyio.to_thread import run_sync

from fovea.settings import Settings
from fovea.web.panes import Panes, Updates
from fovea.web.session import SessionState


class Sidebar:
    def __init__(self, panes: Panes, settings: Settings) -> None:
        self._panes = panes
        with gr.Column(elem_id="library"):
            self._files = gr.File(
                label="Add files", show_label=False, file_count="multiple", elem_id="files"
            )
            with gr.Column(elem_id="unlock"):
                panes.add("locked")
                self._password = gr.Textbox(
                    label="Password", type="password", container=False, placeholder="Password"
                )
                self._unlock = gr.Button("Unlock", variant="primary", size="sm")
            self._filter = gr.Textbox(
                label="Filter", container=False, placeholder="Filter by name", elem_id="filter"
            )
            panes.add("shelf", "history")
            with gr.Accordion("Settings", open=False, elem_id="settings"):
                self.controls = _controls(settings)

    def connect(self) -> None:
        on = self._panes.on
        on([self._filter.change], self._on_filter, self._filter, trigger_mode="always_last")
        on([self._files.upload], self._on_upload, self._files, queue=True)
        on([self._unlock.click, self._password.submit], self._on_password, self._password)

    def options(self, values: Sequence[Any]) -> dict[str, Any]:
        """The settings that the user has changed. The others may follow the model."""
        given = zip(self.controls.items(), values, strict=True)
        return {name: value for (name, control), value in given if value != control.value}

    def _on_filter(self, session: SessionState, text: str) -> Updates:
        session.filter = text
        return self._panes.draw(session, ["shelf"])

    async def _on_upload(
        self, session: SessionState, paths: list[str] | None
    ) -> AsyncIterator[Updates]:
        yield {self._files: None}
        await run_sync(self._panes.actions.upload, session, map(Path, paths or ()))
        yield await run_sync(self._panes.refresh, session)

    def _on_password(self, session: SessionState, password: str) -> Updates:
        self._panes.actions.unlock(session, password)
        return self._panes.refresh(session) | {self._password: ""}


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
            [
                ("Memory", "fovea"),
                ("Passages afresh", "text"),
                ("Keyword matches", "rag"),
                ("Whole text", "full"),
            ],
            value=settings.mode,
            label="The model reads",
        ),
        "decline": gr.Checkbox(settings.decline, label="Say so when there is no answer"),
        "instructions": gr.Textbox(
            settings.instructions, label="Instructions", placeholder="Answer in one sentence."
        ),
    }
