import fcntl
import os
import signal
import socket

import pytest
from harness import scratch_user
from registry import Registry

# A shell starts background jobs with Ctrl-C ignored, which every cordon here would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def cordon():
    with scratch_user() as user:
        yield user


def pytest_runtest_setup(item):
    assert os.geteuid() != 0, "run the tests with `make test`, which changes to an ordinary user"
    if not item.get_closest_marker("mirrors"):
        links = [name for _, name in socket.if_nameindex() if is_up(name)]
        assert links == ["lo"], "run the tests with `make test`, which takes the network away"


def is_up(name):
    with socket.socket() as probe:
        return fcntl.ioctl(probe, 0x8913, name.encode().ljust(40, b"\0"))[16] & 1  # SIOCGIFFLAGS


def pytest_terminal_summary(terminalreporter):
    """Leaves the counts for scripts/check, which adds up several runs of pytest."""
    stats = terminalreporter.stats
    tally = os.environ.get("CORDON_TEST_TALLY")
    if tally and "PYTEST_XDIST_WORKER" not in os.environ:
        counts = [len(stats.get(kind, [])) for kind in ("passed", "failed", "error", "skipped")]
        with open(tally, "a") as file:
            print(*counts, file=file)


@pytest.fixture
def registry(cordon):
    return Registry(cordon)
