import pytest

from tests import tiny


@pytest.fixture(scope="session")
def reference():
    """The tiny Llama, as transformers runs it."""
    return tiny.model()


@pytest.fixture(scope="session")
def model():
    """The same weights in our engine."""
    return tiny.language_model()
