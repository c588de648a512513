"""Every failure as a sentence and an HTTP status."""

import logging
import re

from starlette.responses import JSONResponse, PlainTextResponse, Response

from fovea import errors
from fovea.ingest.store.reviews import UnknownReviewError

_UNEXPECTED = "Something went wrong inside Fovea. Try again; the server's log has the details."
_FOR_THE_COMMAND_LINE = {
    r" \(--password\)": "",
    r"; `fovea add` on the same file condenses the rest": "; the rest follow in the background",
    r",? with `fovea add`": "",
}


class Refusal(errors.FoveaError):
    """A request that the server does not take up."""

    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(message)
        self.status, self.code = status, code


_KINDS = {  # the most specific first
    errors.PasswordError: (422, "password_needed"),
    errors.DocumentError: (422, "unreadable_document"),
    errors.UnknownDocumentError: (404, "unknown_document"),
    UnknownReviewError: (404, "unknown_review"),
    errors.UsageError: (400, "bad_request"),
    errors.ModelError: (500, "model_error"),
    errors.LibraryError: (500, "library_error"),
}


def sentence(error: Exception) -> str:
    """What to tell the user. The details of a failure that nobody foresaw go to the log."""
    if isinstance(error, errors.FoveaError):
        return reworded(str(error))
    logging.getLogger(__name__).error("Unexpected failure", exc_info=error)
    return _UNEXPECTED


def reworded(message: str) -> str:
    """A message of the library's, without advice that suits only the command line."""
    for pattern, replacement in _FOR_THE_COMMAND_LINE.items():
        message = re.sub(pattern, replacement, message)
    return message


def error_json(error: Exception) -> dict[str, dict[str, str]]:
    """In the shape that OpenAI's clients read."""
    status, code = _kind(error)
    kind = "invalid_request_error" if status < 500 else "server_error"
    return {"error": {"message": sentence(error), "type": kind, "code": code}}


def error_response(error: Exception, *, plain: bool = False) -> Response:
    """JSON for a program, or a `plain` sentence for a browser to show."""
    status, _ = _kind(error)
    # This makes a browser ask for the password.
    headers = {"WWW-Authenticate": 'Basic realm="Fovea", charset="UTF-8"'} if status == 401 else {}
    if plain:
        return PlainTextResponse(sentence(error), status, headers)
    return JSONResponse(error_json(error), status, headers)


def _kind(error: Exception) -> tuple[int, str]:
    if isinstance(error, Refusal):
        return error.status, error.code
    known = (kind for cause, kind in _KINDS.items() if isinstance(error, cause))
    return next(known, (500, "internal_error"))
