"""The first rewrite of a project's files in a guest, against creating them, on a busy disk."""

import contextlib
import subprocess
from collections.abc import Iterator

from harness import Cordon, scratch_user
from measure import show, verdict

FILES = 1000
ROUNDS = 3
JOB = """import os, sys, time
for folder in ("new", "old"):
    os.makedirs(folder, exist_ok=True)
    start = time.monotonic()
    for n in range(int(sys.argv[1])):
        with open(f"{folder}/{n}.txt", sys.argv[2]) as file:
            file.write("changed\\n" * 100)
    print(time.monotonic() - start)"""
BUSY = """import os, sys
with open(sys.argv[1], "wb", buffering=0) as file:
    block = os.urandom(32 << 20)
    while True:
        os.pwrite(file.fileno(), block, 0)
        os.fsync(file.fileno())"""


@contextlib.contextmanager
def busy_disk(cordon: Cordon) -> Iterator[None]:
    with subprocess.Popen(["python3", "-c", BUSY, cordon.root / "busy"]) as writer:
        try:
            yield
        finally:
            writer.kill()


def in_a_run(cordon: Cordon, mode: str) -> list[float]:
    with busy_disk(cordon):
        done = cordon("run", "--discard", "--", "python3", "-c", JOB, str(FILES), mode)
    return [float(line) for line in done.stdout.split()]


def in_a_lasting_workspace(cordon: Cordon, mode: str) -> list[float]:
    """Only this kind of disk passes a guest's syncs on to the host's."""
    cordon("create", "work")
    with busy_disk(cordon):
        done = cordon("exec", "work", "--", "python3", "-c", JOB, str(FILES), mode)
    cordon("rm", "--yes", "work")
    return [float(line) for line in done.stdout.split()]


def main() -> None:
    with scratch_user() as cordon:
        cordon.commit({f"old/{n}.txt": f"line {n}\n" * 100 for n in range(FILES)})
        for place in (in_a_run, in_a_lasting_workspace):
            print(place.__name__.replace("_", " "))
            for verb, mode in (("rewriting", "w"), ("appending to", "a")):
                new, old = zip(*(place(cordon, mode) for _ in range(ROUNDS)), strict=True)
                creating = show(f"creating {FILES:,} files", new)
                verdict(f"{verb} / creating", show(f"{verb} as many", old) / creating, at_most=2)


if __name__ == "__main__":
    main()
