import pytest
from accelerate.state import AcceleratorState


@pytest.fixture(autouse=True)
def _as_a_new_process():
    """accelerate fixes its precision once in a process."""
    AcceleratorState._reset_state(reset_partial_state=True)
