"""The Gradio page: a masthead, the tabs, and the viewer that they share."""

import gradio as gr
from fastapi import FastAPI

from fovea.web.ask_tab import AskTab
from fovea.web.panes import STATIC, Panes
from fovea.web.review_tab import build_review_tab
from fovea.web.service import Service
from fovea.web.theme import theme

_QUEUE = 256
_SWEEP_S, _KEEP_S = 600, 3600  # of uploads that were never indexed, and of downloads


class Page:
    def __init__(self, service: Service) -> None:
        with gr.Blocks(
            title="Fovea",
            analytics_enabled=False,
            fill_width=True,
            delete_cache=(_SWEEP_S, _KEEP_S),
        ) as self._blocks:
            panes = Panes(service)
            panes.add("status", "notices")
            with gr.Row(elem_id="frame"):
                with gr.Tabs(elem_id="tabs"):
                    with gr.Tab("Ask", elem_id="ask-tab"):
                        ask_tab = AskTab(service, panes)
                    with gr.Tab("Review", elem_id="review-tab"):
                        build_review_tab(service.library)
                panes.add("viewer")
            panes.connect(self._blocks)
            ask_tab.connect()
        self._blocks.queue(max_size=_QUEUE, api_open=False)

    def mount(self, app: FastAPI, max_upload: int) -> None:
        """Every choice is spelt out, because the environment could otherwise make it."""
        gr.mount_gradio_app(
            app,
            self._blocks,
            "/",
            theme=theme(),
            css_paths=sorted(STATIC.glob("*.css")),
            js=(STATIC / "frame.js").read_text("utf-8"),
            favicon_path=str(STATIC / "favicon.svg"),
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
