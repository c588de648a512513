"""Colours and type. The fonts ship with Gradio, so the browser fetches none from elsewhere."""

import gradio as gr

_TEAL = gr.themes.Color(
    *("#ecf8f6", "#d3efea", "#a7dfd6", "#71c8bc", "#3fad9f", "#1c9184"),
    *("#0f766e", "#0e5f59", "#104c48", "#113f3c", "#062523"),
)


def theme() -> gr.themes.Base:
    font = gr.themes.LocalFont
    return gr.themes.Base(
        primary_hue=_TEAL,
        secondary_hue=_TEAL,
        neutral_hue="stone",
        radius_size="md",
        font=[font("IBM Plex Sans", weights=(400, 700)), "system-ui", "sans-serif"],
        font_mono=[font("IBM Plex Mono"), "monospace"],
    ).set(
        body_background_fill="#fdfcfa",
        body_background_fill_dark="#151718",
        background_fill_primary="white",
        background_fill_primary_dark="#222628",
        background_fill_secondary="#f5f3ef",
        background_fill_secondary_dark="#1c1f21",
        block_background_fill="*background_fill_primary",
        block_background_fill_dark="*background_fill_primary",
        border_color_primary="#e3dfd8",
        border_color_primary_dark="#33383b",
        body_text_color="#1f2324",
        body_text_color_dark="#e9e8e4",
        body_text_color_subdued="#6a6862",
        body_text_color_subdued_dark="#a0a4a3",
        block_title_text_color="*body_text_color",
        block_title_text_color_dark="*body_text_color",
        input_background_fill="*background_fill_primary",
        input_background_fill_dark="*background_fill_primary",
        input_border_width="1px",
        input_placeholder_color="*body_text_color_subdued",
        input_placeholder_color_dark="*body_text_color_subdued",
        color_accent="*primary_500",
        button_border_width="1px",
        button_large_text_size="*text_md",
        button_primary_background_fill="*primary_600",
        button_primary_background_fill_dark="*primary_600",
        button_primary_background_fill_hover="*primary_700",
        button_primary_background_fill_hover_dark="*primary_500",
        button_secondary_background_fill="*background_fill_primary",
        button_secondary_background_fill_dark="*background_fill_primary",
        button_secondary_background_fill_hover="*background_fill_secondary",
        button_secondary_background_fill_hover_dark="*border_color_primary",
        button_secondary_border_color="*border_color_primary",
        button_secondary_border_color_dark="*border_color_primary",
    )
