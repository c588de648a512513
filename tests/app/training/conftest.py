import os
import subprocess
import sys

import pytest
from accelerate.state import AcceleratorState

# torchrun, sharing a store that is bound to loopback: left alone, it would listen everywhere.
TORCHRUN = """
import socket, sys
from torch.distributed import TCPStore, run
listener = socket.create_server(("127.0.0.1", 0))
host, port = listener.getsockname()
store = TCPStore(host, port, is_master=True, multi_tenant=True, master_listen_fd=listener.detach())
run.main(["--nproc-per-node=2", f"--master-addr={host}", f"--master-port={port}", *sys.argv[1:]])
"""


@pytest.fixture(autouse=True)
def _as_a_new_process():
    """accelerate fixes its precision once in a process."""
    AcceleratorState._reset_state(reset_partial_state=True)


@pytest.fixture
def train_in_two():
    if sys.platform != "linux":
        pytest.skip("names the loopback interface")

    def train_in_two(arguments):
        both = [sys.executable, "-c", TORCHRUN, "-m", "fovea", *arguments]
        environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
        run = subprocess.run(both, env=environment, capture_output=True, text=True, timeout=300)
        assert (run.returncode, run.stderr.count("Saved.")) == (0, 1), run.stderr

    return train_in_two
