"""Making one step of a command go wrong, from outside: see fault.c."""

import errno
import itertools
import os
import struct
import subprocess

from harness import SOURCE
from standin import StandIns

NO_SPACE, IO_ERROR, KILL_CORDON, KILL_HELPER = errno.ENOSPC, errno.EIO, -1, -2
FAULTS = (NO_SPACE, IO_ERROR, KILL_HELPER, KILL_CORDON)
DEATHS = ("signal", "QEMU", "supervisor", "gateway", "cordon-channel", "cordon-intake")
CAUSES = {
    NO_SPACE: ("No space left",),
    IO_ERROR: ("Input/output error",),
    KILL_HELPER: DEATHS,
    KILL_CORDON: DEATHS,  # the step may have been the supervisor's
}
# `make sweep` tries every fault at every step, where others take turns for the sake of time.
IN_FULL = os.environ.get("CORDON_TEST_SWEEP") == "full"


class Faults:
    def __init__(self, cordon):
        self.cordon = cordon
        self.plan = cordon.root / "plan"
        self.plan.write_bytes(bytes(8))
        shim = cordon.root / "fault.so"
        source = SOURCE / "tests/fault.c"
        subprocess.run(["cc", "-shared", "-fPIC", "-o", shim, source], check=True)
        self.env = {
            "LD_PRELOAD": str(shim),
            "FAULT_FILE": str(self.plan),
            "ASAN_OPTIONS": cordon.env.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
        }
        # It is started with an empty environment.
        StandIns(cordon).replace("cordon-intake", f"os.environ |= {self.env!r}; become_real()")

    def arm(self, step, fault=0):
        """Returns how many steps the last plan had left."""
        with self.plan.open("r+b") as file:
            left, _ = struct.unpack("ii", file.read())
            file.seek(0)
            file.write(struct.pack("ii", step, fault))
        return left

    def run(self, *args, **options):
        return self.cordon(*args, env=self.env, **options)

    def strike(self, step, fault, *args):
        """Returns the finished command, or None if it had fewer steps."""
        self.arm(step, fault)
        done = self.run(*args, status=None)
        if self.arm(0) > 0:
            assert done.returncode == 0, done.stderr
            return None
        print(f"step {step} of {args[0]}, fault {fault}: {done.returncode} {done.stderr}")
        if done.returncode not in (0, -9):
            assert done.returncode == 125
            assert any(cause in done.stderr for cause in CAUSES[fault])
        return done

    def sweep(self, attempt, in_full=IN_FULL, start=1, stride=1):
        """Calls attempt(step, fault) until that returns None. Returns the number of faults."""
        count = 0
        for turn, step in enumerate(itertools.count(start, stride)):
            for fault in FAULTS if in_full else [FAULTS[turn % len(FAULTS)]]:
                if attempt(step, fault) is None:
                    return count
                count += 1
