"""Collecting and applying many new files: the cost should grow no faster than their number."""

import subprocess
import time

from harness import scratch_user
from measure import show, verdict

ROUNDS = 3
# Making the files is the command's own work, so the clock starts when it says that it is done.
MAKE = """import os, sys
for n in range(int(sys.argv[1])):
    if n % 100 == 0:
        os.mkdir(f"d{n // 100}")
    with open(f"d{n // 100}/f{n}.txt", "w") as file:
        file.write(f"line {n}\\n" * 20)
os.sync()
print("made", flush=True)"""


def collect_and_apply(count: int) -> float:
    with scratch_user() as cordon:
        command = ("run", "--apply", "--", "python3", "-c", MAKE, str(count))
        run = cordon.start(*command, stderr=subprocess.DEVNULL)
        assert run.stdout is not None and run.stdout.readline() == "made\n"
        start = time.perf_counter()
        assert run.wait() == 0
        elapsed = time.perf_counter() - start
        assert len(list(cordon.project.glob("d*/f*.txt"))) == count
        return elapsed


def main() -> None:
    print("Collecting and applying new files")
    rounds = [(collect_and_apply(1000), collect_and_apply(10000)) for _ in range(ROUNDS)]
    few = show("1,000 files", [pair[0] for pair in rounds])
    many = show("10,000 files", [pair[1] for pair in rounds])
    verdict("10,000 against 1,000", many / few, at_most=12)


if __name__ == "__main__":
    main()
