"""Workspaces with random work, each of which meets a random fault at a random moment.

Whatever happens, there must be no process left, no disk left once the work is recovered, no damage
to the project, and every marker that was synced. All choices follow from the seed and the run's
number. Where a moment falls in the work also depends on the machine, so a repeat may need --times.
"""

import argparse
import collections
import contextlib
import ctypes
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import SHARED, Cordon
from soak_faults import FAULTS, family, lurking
from soak_work import FILES, WORKS

# The disks that get filled: small ones in memory, in a mount namespace of the soak's own.
DISKS = {"cordon/state": "640m", "project": "16m"}
PR_SET_CHILD_SUBREAPER = 36


def empty(folder):
    for path in folder.iterdir():
        shutil.rmtree(path) if path.is_dir() else path.unlink()


class Soak:
    def __init__(self, root, options):
        self.cordon, self.options, self.spans = Cordon(root), options, {}
        self.temporary = root / "tmp"
        self.temporary.mkdir()
        self.cordon.env["TMPDIR"] = str(self.temporary)
        self.cordon.commit(FILES)
        self.cordon.git("rm", "-q", "README.md")
        self.cordon.commit({})
        shutil.copytree(self.cordon.project, root / "pristine")
        self.cordon("run", "--discard", "--", "true")  # the template is not part of any span

    def reset(self):
        """So that no run depends on those before it, not even on one that failed."""
        cordon = self.cordon
        for pid in family():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        with contextlib.suppress(ChildProcessError):
            while os.wait():
                pass
        cordon.started.clear()
        for folder in (cordon.workspaces.parent, cordon.project, self.temporary):
            empty(folder)
        shutil.copytree(cordon.root / "pristine", cordon.project, dirs_exist_ok=True)

    def leftovers(self):
        """All that takes room, but the undo journals and a server's key, once every workspace is removed."""
        state = self.cordon.workspaces.parent
        files = [*state.rglob("*"), *self.temporary.rglob("*")]
        kept = {*state.glob("undo/**/*"), *state.glob("serve/*/server.json")}
        return [path for path in set(files) - kept if path.is_file() and path.stat().st_size > 0]

    def see_through(self, work, fault=None):
        """Returns how long the work took."""
        self.reset()
        start = time.monotonic()
        with fault or contextlib.nullcontext():
            work.do()
        span = time.monotonic() - start
        work.end_fault()
        work.settle()
        work.recover()
        for row in self.cordon.json("ls", "--all"):
            work.step("rm", "--yes", row["name"])
        work.lasting = False
        work.settle()
        assert not self.leftovers(), f"leaked: {self.leftovers()}"
        return span

    def choose(self, index, rng):
        """The faults take turns, each with some work that it can strike."""
        works = {
            name: [kind for kind in FAULTS[name].works or WORKS if kind in self.options.work]
            for name in self.options.fault
        }
        faults = [name for name in works if works[name]]
        if not faults:
            sys.exit("that work runs nothing that those faults strike")
        fault = faults[index % len(faults)]
        return fault, rng.choice(works[fault])

    def how_to_repeat(self, index):
        options = self.options
        words = ["--seed", options.seed, "--first", index, "--runs 1 --times 10"]
        words += ["--work", *options.work] * (options.work != list(WORKS))
        words += ["--fault", *options.fault] * (options.fault != list(FAULTS))
        return f'make soak ARGS="{" ".join(map(str, words))}"'

    def one_run(self, index):
        """Returns what happened, for the tally."""
        seed = f"{self.options.seed}/{index}"
        rng = random.Random(seed)
        fault, kind = self.choose(index, rng)
        work = WORKS[kind](self.cordon, random.Random("calm"), "calm")
        try:
            if kind not in self.spans:
                self.spans[kind] = self.see_through(work)
            work = WORKS[kind](self.cordon, random.Random(f"{seed}/work"), f"soak-{index}")
            delay = rng.random() * self.spans[kind]
            self.see_through(work, lurking(FAULTS[fault], work, rng, delay))
        except AssertionError as failure:
            print(*work.log, f"FAILED: {kind} with {fault}: {failure}", sep="\n")
            print(f"To repeat it: {self.how_to_repeat(index)}\n", flush=True)
            return "failed", kind, fault
        return "struck" if work.met_fault else "missed", kind, fault


def soak(options):
    # Whatever loses its parent comes here, to be seen as an orphan.
    assert ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0
    runner, tally = Soak(options.inside, options), collections.defaultdict(collections.Counter)
    try:
        for index in range(options.first, options.first + options.runs):
            for _ in range(options.times):
                outcome, kind, fault = runner.one_run(index)
                for name in (kind, fault, "all"):
                    tally[name][outcome] += 1
            if (index + 1) % 100 == 0:
                print(f"{index + 1}: {tally['all']['failed']} failed", flush=True)
    finally:
        runner.reset()
    print(f"{'':16}struck missed failed")
    for name in filter(tally.get, [*WORKS, *FAULTS, "all"]):
        print(f"{name:15}", *(f"{tally[name][each]:6}" for each in ("struck", "missed", "failed")))
    return 1 if tally["all"]["failed"] else 0


def enter_namespace():
    (SHARED.parent / "tmp").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=SHARED.parent / "tmp") as root:
        argv = ["unshare", "--map-current-user", "--keep-caps", "--mount"]
        for name, size in DISKS.items():
            Path(root, name).mkdir(parents=True)
            mount = f'mount -t tmpfs -o size={size},mode=700 soak "$0" && exec "$@"'
            argv += ["sh", "-c", mount, Path(root, name)]
        argv += ["setpriv", "--ambient-caps", "-all", "--inh-caps", "-all"]
        return subprocess.call([*argv, sys.executable, *sys.argv, "--inside", root])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--runs", type=int, default=2000)
    parser.add_argument("--times", type=int, default=1, help="make each run this often")
    parser.add_argument("--work", nargs="+", choices=WORKS, default=list(WORKS))
    parser.add_argument("--fault", nargs="+", choices=FAULTS, default=list(FAULTS))
    parser.add_argument("--inside", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    return soak(options) if options.inside else enter_namespace()


if __name__ == "__main__":
    sys.exit(main())
