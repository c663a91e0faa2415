"""Asking the running programs of a sanitized build whether they have leaked: see leaks.c."""

import os
import signal
import subprocess

from harness import SOURCE, alive, wait_for
from standin import StandIns

PROGRAMS = ("cordon", "cordon-supervisor", "cordon-gateway", "cordon-channel", "cordon-serve")


class Leaks:
    def __init__(self, cordon):
        """From here on, each of PROGRAMS that `cordon` starts can be asked."""
        self.folder = cordon.root / "leaks"
        (self.folder / "started").mkdir(parents=True)
        shim = self.folder / "leaks.so"
        source = SOURCE / "tests/leaks.c"
        subprocess.run(["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", shim, source], check=True)
        options = cordon.env["ASAN_OPTIONS"] + ":verify_asan_link_order=0"
        env = {
            "LD_PRELOAD": str(shim),
            "LEAK_FOLDER": str(self.folder),
            "ASAN_OPTIONS": f"{options}:detect_leaks=1:leak_check_at_exit=0",
            "LSAN_OPTIONS": f"log_path={self.folder}/report",
            "G_SLICE": "always-malloc",  # or GLib's own allocator hides them
        }
        standins = StandIns(cordon)
        for name in PROGRAMS:
            # The real one stays in this folder, where it finds the other stand-ins.
            real = (standins.folder / name).rename(standins.folder / f"{name}.real")
            standins.add(
                name,
                f"""
                with open(f"{self.folder}/started/{{os.getpid()}}", "w") as note:
                    note.write({name!r})
                os.execve({str(real)!r}, sys.argv, os.environ | {env!r})
                """,
            )

    def running(self):
        """The name of each that can be asked now, by id."""
        started = {int(note.name): note.read_text() for note in self.folder.glob("started/*")}
        return {pid: started[pid] for pid in alive(started)}

    def find(self, pid, plant=False):
        """Returns the sanitizer's report, which is empty if nothing has leaked."""
        os.kill(pid, signal.SIGRTMIN if plant else signal.SIGRTMAX)
        [answer] = wait_for(lambda: list(self.folder.glob(f"{pid}.*")), f"process {pid} to look")
        answer.unlink()
        return (self.folder / f"report.{pid}").read_text() if answer.suffix == ".leaks" else ""

    def check(self, *names):
        """None has leaked, though a leak would be found in each. These must be among them."""
        running = self.running()
        assert set(names) <= set(running.values())
        reports = [f"{name}: {text}" for pid, name in running.items() if (text := self.find(pid))]
        assert not reports, "\n".join(reports)
        for pid in running:
            assert "plant_leaks" in self.find(pid, plant=True)
