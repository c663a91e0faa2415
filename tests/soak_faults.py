"""The soak's faults. Each strikes once, from a thread, and only what the soak has started."""

import contextlib
import os
import signal
import threading
from dataclasses import dataclass
from pathlib import Path

from harness import descendants

FILLER = "soak-filler"


def family():
    """The name and first argument of each process below this one, by id."""
    found = {}
    for pid, name in descendants(os.getpid()).items():
        with contextlib.suppress(OSError, IndexError):
            words = Path(f"/proc/{pid}/cmdline").read_text(errors="replace").split("\0")
            found[pid] = f"{name} {words[1]}"
    found.pop(os.getpid())
    return found


@dataclass
class Signal:
    victim: str  # how its line in family() starts; the kernel cuts a name at 15 bytes
    number: signal.Signals = signal.SIGKILL
    works: tuple[str, ...] = ()  # those that run it, if not all do
    brief: bool = False  # it lives for moments at the start

    def strike(self, work, rng):
        pids = sorted(pid for pid, line in family().items() if line.startswith(self.victim))
        with contextlib.suppress(IndexError, ProcessLookupError):
            os.kill(rng.choice(pids), self.number)
            return True
        return False


@dataclass
class Fill:
    project: bool
    works: tuple[str, ...] = ()
    brief: bool = False

    def strike(self, work, rng):
        """Takes all room but a few pages, so that the failing write is not always the next."""
        cordon = work.cordon
        folder = cordon.project / ".git" if self.project else cordon.workspaces.parent
        spare = rng.choice([0, 0, 1, 4, 64]) * 4096
        with contextlib.suppress(OSError), open(folder / FILLER, "wb", buffering=0) as file:
            try:
                while True:
                    file.write(bytes(1 << 20))
            finally:
                file.truncate(max(file.tell() - spare, 0))
        return True


FAULTS = {
    "kill-cordon": Signal("cordon "),
    "term-cordon": Signal("cordon ", signal.SIGTERM),
    "hangup-cordon": Signal("cordon ", signal.SIGHUP),
    "kill-supervisor": Signal("cordon-supervis"),
    "term-supervisor": Signal("cordon-supervis", signal.SIGTERM),
    "kill-serve": Signal("cordon-serve", works=("serve",)),
    "term-serve": Signal("cordon-serve", signal.SIGTERM, works=("serve",)),
    "kill-qemu": Signal("qemu-system"),
    "kill-channel": Signal("cordon-channel machine"),
    "kill-filter": Signal("cordon-channel terminal", works=("terminal",)),
    "kill-gateway": Signal("cordon-gateway"),
    "kill-intake": Signal("cordon-intake"),
    "kill-git": Signal("git ", works=("run", "merge", "live")),
    "kill-probe": Signal("cordon-probe", works=("model",), brief=True),
    "kill-unpack": Signal("cordon-unpack", works=("import",), brief=True),
    "fill-state": Fill(project=False),
    "fill-project": Fill(project=True),
}


@contextlib.contextmanager
def lurking(fault, work, rng, delay):
    """Strikes at the first chance after the delay. Full disks have room again afterwards."""
    over = threading.Event()

    def lurk():
        pause = 0 if fault.brief else delay
        while not over.wait(pause):
            with work.peace:
                work.struck = fault.strike(work, rng)
            if work.struck:
                return
            pause = 0.002

    thread = threading.Thread(target=lurk)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()
        for folder in (work.cordon.project / ".git", work.cordon.workspaces.parent):
            (folder / FILLER).unlink(missing_ok=True)
