"""Prompts that Open WebUI sends behind the user's back. They are not about the documents."""

import json
import re
from typing import Any

_TITLE = 60  # characters
_ASKED = re.compile(r"^USER: *(.+)", re.MULTILINE)
_EMOJI = "Your task is to reflect the speaker's likely facial expression"


def reply_to(prompt: str, instructions: str) -> str | None:
    """What the tool needs in order to carry on, or None if a person is asking."""
    if prompt.startswith(_EMOJI):
        return ""
    if instructions.startswith("Available Tools:") and '"tool_calls"' in instructions:
        return json.dumps({"tool_calls": []})
    before, _, rest = prompt.partition("<chat_history>")
    history, closed, after = rest.rpartition("</chat_history>")
    if not closed:
        return None
    asked = [" ".join(question.split()) for question in _ASKED.findall(history)]
    task, title = before + after, _shortened(asked[0]) if asked else "Fovea"
    replies: dict[str, Any] = {  # by the key that the prompt wants its JSON to have
        "title": title,
        "tags": ["Documents"],
        "follow_ups": [],
        "queries": [],
        "text": "",
        "prompt": "",
    }
    wanted = {key: each for key, each in replies.items() if f'"{key}"' in task}
    return title if not wanted and "title" in task.lower() else json.dumps(wanted)


def _shortened(question: str) -> str:
    if len(question) <= _TITLE:
        return question
    return (question[:_TITLE].rpartition(" ")[0] or question[:_TITLE]) + "…"
