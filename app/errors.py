"""Failures that a user can act on. Each message names the cause and the remedy."""


class FoveaError(Exception):
    """Base of every failure that is shown as a sentence, without a traceback."""


class UsageError(FoveaError, ValueError):
    """An argument or option is empty, impossible or in conflict with another."""


class DocumentError(FoveaError):
    """A file cannot be read."""


class PasswordError(DocumentError):
    """A file is locked, and its password is missing or wrong."""


class UnknownDocumentError(FoveaError, LookupError):
    """The library holds no such document, or none at all."""


class LibraryError(FoveaError):
    """The library folder cannot be opened or written."""


class ModelError(FoveaError):
    """A model or its weights cannot be loaded, or cannot do what was asked."""


class OutOfMemoryError(ModelError):
    """The device has too little memory for one answer."""
