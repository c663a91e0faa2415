"""Seeded fault injection: runs that lose a random process at a random moment, or their disk.

Each run writes numbered files in the guest, syncs, and says so. Whatever then happens, there
must be no process left, no disk left once the work is recovered, a project that is untouched or
wholly applied, and every file that the guest said was synced.
"""

import argparse
import collections
import os
import random
import re
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import PATIENCE, SHARED, Cordon, alive, descendants, snapshot, wait_for

FILES = 4
WORK = f"""
for i in $(seq {FILES}); do
    seq $((i * 3000)) >file$i
    sync
    echo synced $i
done
"""
ROOM = "96m"  # of the file system that holds the workspaces
FAULTS = ["kill"] * 6 + ["signal", "fill", "fill"]


def content(number):
    return "".join(f"{line + 1}\n" for line in range(number * 3000)).encode()


def marked(cordon):
    """Every process that works on this home, wherever it was reparented to."""
    found, mark = set(), str(cordon.cordon_home)
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if any(mark in os.readlink(fd) for fd in (process / "fd").iterdir()):
                found.add(int(process.name))
        except OSError:
            continue
    return found - {os.getpid()}


def fill(path):
    with open(path, "wb", buffering=0) as file:
        try:
            while True:
                file.write(bytes(1 << 20))
        except OSError:
            pass


def strike(cordon, run, rng, fault):
    """Returns what was hit, and the processes that the run had at that moment."""
    family = descendants(run.pid) if run.poll() is None else {}
    if fault == "fill":
        fill(cordon.workspaces.parent / "filler")
        return "disk", family
    if not family:
        return "nothing", family
    victim = rng.choice(sorted(family)) if fault == "kill" else run.pid
    number = signal.SIGKILL if fault == "kill" else rng.choice([signal.SIGHUP, signal.SIGTERM])
    try:
        os.kill(victim, number)
    except ProcessLookupError:
        return "nothing", family
    return f"{number.name} {family[victim]}", family


def check_work(cordon, name, before, synced, applying):
    """Recovers and applies what there is, as a user would."""
    cordon("ls")  # any command finishes or takes back an interrupted apply
    found = snapshot(cordon.project)
    added = {path: entry for path, entry in found.items() if path not in before}
    assert {path: found.get(path) for path in before} == before, "the project was damaged"
    assert not added or (applying and len(added) >= synced), f"partly applied: {list(added)}"

    cordon("diff", name, status=None)
    cordon("apply", name, status=None)
    for number in range(1, synced + 1):
        path = cordon.project / f"file{number}"
        assert path.exists() and path.read_bytes() == content(number), f"file{number} was lost"
    cordon.git("fsck", "--strict")
    disks = [path for path in cordon.workspaces.rglob("*") if "machine" in path.parts]
    assert not disks, f"stray disks: {disks}"


def one_run(cordon, seed, index, span):
    rng = random.Random(f"{seed}/{index}")
    name, fault, applying = f"soak-{index}", rng.choice(FAULTS), rng.random() < 0.5
    before = snapshot(cordon.project)
    flags = ["--apply"] if applying else []
    run = cordon.start("run", "--name", name, *flags, "--", "sh", "-ec", WORK)
    time.sleep(rng.uniform(0, span))
    hit, family = strike(cordon, run, rng, fault)
    output, errors = run.communicate(timeout=PATIENCE)
    (cordon.workspaces.parent / "filler").unlink(missing_ok=True)
    try:
        assert run.returncode >= 0 or "SIG" in hit, f"cordon crashed: {run.returncode}"
        wait_for(lambda: not alive(family) and not marked(cordon), "orphans to end", 20)
        check_work(cordon, name, before, len(re.findall(r"synced \d+\n", output)), applying)
    except AssertionError as failure:
        raise AssertionError(f"run {index}, after {hit}: {failure}\n{errors}") from failure
    finally:
        cordon("rm", "--yes", name, status=None)
        cordon.git("clean", "-fdq")
    return hit


def soak(cordon, seed, runs):
    start = time.monotonic()
    cordon.sh(WORK, "--discard")
    span = time.monotonic() - start
    hits, failed = collections.Counter(), 0
    for index in runs:
        try:
            hits[one_run(cordon, seed, index, span)] += 1
        except AssertionError as failure:
            print(failure, flush=True)
            failed += 1
    for hit, count in hits.most_common():
        print(f"{count:5} {hit}")
    print(f"{len(runs) - failed} passed, {failed} failed")
    return failed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--inside", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()

    if options.inside:
        cordon = Cordon(options.inside)
        runs = range(options.first, options.first + options.runs)
        return 1 if soak(cordon, options.seed, runs) else 0

    # A disk that can be filled: a small tmpfs, in a mount namespace of the soak's own.
    (SHARED.parent / "tmp").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=SHARED.parent / "tmp") as root:
        state = Path(root, "cordon", "state")
        state.mkdir(parents=True)
        mount = f'mount -t tmpfs -o size={ROOM},mode=700 soak "$0" && exec "$@"'
        confine = ["unshare", "--map-current-user", "--keep-caps", "--mount", "sh", "-c", mount]
        drop = ["setpriv", "--ambient-caps", "-all", "--inh-caps", "-all"]
        return subprocess.call(
            [*confine, state, *drop, sys.executable, *sys.argv, "--inside", root]
        )


if __name__ == "__main__":
    sys.exit(main())
