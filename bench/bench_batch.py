"""Whether a task costs more, or the batch needs more memory, as there are more of them.

Arguments: the sizes of the large and the small batch.
"""

import contextlib
import math
import os
import re
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from batches import result, task, write_tasks
from harness import Cordon, descendants, scratch_user
from measure import verdict

A_DAY = 100_000
SAMPLE_SECONDS = 0.5


@dataclass
class Cost:
    seconds: float  # for which a task holds its slot
    cpu_seconds: float
    own_mib: float  # the peak of the batch's own process
    all_mib: float  # the peak of it and all beneath it
    slots: int


def mib(pid: int, file: str, field: str) -> float:
    try:
        found = re.search(rf"^{field}:\s*(\d+)", Path(f"/proc/{pid}/{file}").read_text(), re.M)
    except OSError:
        return 0
    return int(found[1]) / 1024 if found else 0


def cpu_seconds() -> float:
    """Of the whole host: QEMU ends with its jail, and so is in no parent's account."""
    user, nice, system, _, _, irq, soft = map(int, Path("/proc/stat").read_text().split()[1:8])
    return (user + nice + system + irq + soft) / os.sysconf("SC_CLK_TCK")


def measure(user: Cordon, count: int, label: str) -> Cost:
    """Each task changes a file and has a check, so it pays for all that a real one does."""
    check = ["test", "-s", "answer"]
    lines = (task(f"t{n}", f"echo {n} > answer", check=check) for n in range(count))
    tasks, out, log = (user.root / f"{label}{end}" for end in (".jsonl", "", ".log"))
    write_tasks(tasks, lines)
    own = whole = 0.0
    began, cpu_before = time.perf_counter(), cpu_seconds()
    with open(log, "w") as file:
        batch = user.start("batch", tasks, "-o", out, stdout=file, stderr=file)
    while batch.poll() is None:
        own = max(own, mib(batch.pid, "status", "VmHWM"))
        whole = max(whole, sum(mib(pid, "status", "VmRSS") for pid in descendants(batch.pid)))
        with contextlib.suppress(subprocess.TimeoutExpired):
            batch.wait(SAMPLE_SECONDS)
    wall, cpu = time.perf_counter() - began, cpu_seconds() - cpu_before

    width = re.search(r"(\d+) at a time", log.read_text())
    assert batch.returncode == 0 and width, log.read_text()[-2000:]
    assert not list(user.workspaces.iterdir())
    for n in range(count):
        assert f"\n+{n}\n" in (out / f"t{n}/changes.patch").read_text()
    slots = int(width[1])
    print(f"  {count} tasks, {slots} at a time, under {result(out, 't0')['accelerator']}")
    return Cost(wall * slots / count, cpu / count, own, whole, slots)


def show(cost: Cost) -> None:
    print(f"    {'seconds of a slot for each task':<42} {cost.seconds:10.2f}")
    print(f"    {'seconds of host processor for each task':<42} {cost.cpu_seconds:10.2f}")
    print(f"    {'peak MiB of the batch process':<42} {cost.own_mib:10.1f}")
    print(f"    {'peak MiB resident in all, for each slot':<42} {cost.all_mib / cost.slots:10.1f}")


def main(large: int = 1000, small: int = 100) -> None:
    with scratch_user() as user:
        measure(user, 1, "warm")
        few = measure(user, small, "small")
        show(few)
        many = measure(user, large, "large")
        show(many)
    ratio = f"{large} / {small} tasks"
    verdict(f"time for each, {ratio}", many.seconds / few.seconds, at_most=1.2)
    verdict(f"processor for each, {ratio}", many.cpu_seconds / few.cpu_seconds, at_most=1.2)
    verdict(f"the batch's memory, {ratio}", many.own_mib / few.own_mib, at_most=1.2)
    verdict(f"all memory, {ratio}", many.all_mib / few.all_mib, at_most=1.2)
    slots = math.ceil(A_DAY * many.seconds / 86400)
    print(f"  calculated: {A_DAY:,} such tasks a day keep {slots} slots busy")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
