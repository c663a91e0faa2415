"""Starting in a repository of the Linux source, against copying it and against walking it."""

import os
import shutil
import subprocess
import time
from pathlib import Path

from harness import Cordon, descendants, scratch_user
from measure import compare, seconds, show, verdict

FIRST_ROUNDS = 3
REPEAT_ROUNDS = 7
RUN = ("run", "--", "true")


def fill_project(user: Cordon) -> None:
    archive = max(Path("/usr/src").glob("linux-source-*.tar.xz"))
    subprocess.run(["tar", "-xf", archive, "--strip-components=1", "-C", user.project], check=True)
    # Forced, because Debian's .gitignore ignores everything; straight into a pack, as in a clone.
    user.git("-c", "core.bigFileThreshold=1", "-c", "core.compression=1", "add", "-Af")
    user.git("-c", "gc.auto=0", "commit", "-qm", "Linux")


def forget_packs(user: Cordon) -> None:
    """Also waits for earlier writes, so that the next job does not pay for them."""
    shutil.rmtree(user.cache / "packs", ignore_errors=True)
    os.sync()


def first_start_ratio(user: Cordon) -> float:
    copy = user.root / "copy"
    copies, starts = [], []
    for _ in range(FIRST_ROUNDS):
        forget_packs(user)
        copies.append(seconds(lambda: subprocess.run(["cp", "-a", user.project, copy], check=True)))
        shutil.rmtree(copy)
        os.sync()
        starts.append(seconds(lambda: user(*RUN)))
    return show("first start", starts) / show("cp -a", copies)


def repeat_start_ratio(user: Cordon, small: Cordon) -> float:
    def edit_and_start() -> None:
        with open(user.project / "kernel/fork.c", "a") as file:
            file.write("\n")
        user(*RUN)

    walk = ["find", ".", "-printf", "%s %T@"]
    os.sync()
    times = compare(
        {
            "repeat start, one file edited": edit_and_start,
            "start in a project of one file": lambda: small(*RUN),
            "find -printf": lambda: subprocess.run(
                walk, cwd=user.project, stdout=subprocess.DEVNULL, check=True
            ),
        },
        REPEAT_ROUNDS,
    )
    repeat, empty, find = times.values()
    return (repeat - empty) / find


def proportional_kib(pid: int) -> int:
    try:
        return int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("\nPss:")[1].split()[0])
    except (OSError, IndexError):
        return 0


def peak_mib(user: Cordon) -> float:
    """Of cordon, git, the supervisor and QEMU together, sampled through a first start."""
    forget_packs(user)
    run, peak = user.start(*RUN), 0
    while run.poll() is None:
        peak = max(peak, sum(map(proportional_kib, descendants(run.pid))))
        time.sleep(0.02)
    return peak / 1024


def main() -> None:
    with scratch_user() as user, scratch_user() as small:
        small(*RUN)
        fill_project(user)
        print(f"  {len(user.json('plan')['files'])} files")
        verdict("first start / cp -a", first_start_ratio(user), at_most=2)
        verdict("what a repeat start adds / find", repeat_start_ratio(user, small), at_most=3)
        verdict("peak host memory, MiB", peak_mib(user), at_most=200)


if __name__ == "__main__":
    main()
