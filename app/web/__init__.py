"""The web page and the HTTP API. Both only translate to the public API."""

import os

os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"  # before anything here imports Gradio
