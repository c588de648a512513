"""The Review tab. Its scripts, in static/review, work through the routes in `reviews`."""

import gradio as gr
from gradio.context import Context

from fovea.library import Library
from fovea.web.rendering import render

_START = """
const { start } = await import(new URL("api/review-tab/main.js", document.baseURI));
start(element);
"""
_RETURN = "() => { if (sessionStorage.reviewing) window['review-tab-button'].click() }"


def build_review_tab(library: Library) -> None:
    """Call this inside a `gr.Tab`."""
    gr.HTML(
        render("review/tab.html"),
        elem_id="reviews",
        elem_classes="pane",
        apply_default_css=False,
        js_on_load=f"(async () => {{ {_START} }})()",
    )
    assert Context.root_block
    Context.root_block.load(None, js=_RETURN)
