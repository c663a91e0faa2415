"""What an idle workspace costs, and whether starts slow down as workspaces pile up."""

import subprocess
import time
from pathlib import Path

from harness import Cordon, descendants, scratch_user
from measure import show, verdict

AT_ONCE = 8
IDLE_COUNT = 16
TOTAL = 64
SETTLE_SECONDS = 10
WATCH_SECONDS = 10

Run = subprocess.Popen[str]


def start_batch(user: Cordon, runs: list[Run]) -> float:
    """Starts workspaces that wait for input, and returns the time until all are up."""
    start = time.perf_counter()
    command = ("run", "--allow", "example.test", "--", "sh", "-c", "echo up; read line")
    batch = [user.start(*command, stdin=subprocess.PIPE) for _ in range(AT_ONCE)]
    for run in batch:
        assert run.stdout is not None and run.stdout.readline() == "up\n", run.communicate()
    runs += batch
    return time.perf_counter() - start


def pss_mib(pid: int) -> float:
    lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith("Pss:")) / 1024


def cpu_seconds(pids: list[int]) -> float:
    threads = (path for pid in pids for path in Path(f"/proc/{pid}/task").glob("*/schedstat"))
    return sum(int(path.read_text().split()[0]) for path in threads) / 1e9


def measure_idle(runs: list[Run]) -> None:
    time.sleep(SETTLE_SECONDS)
    names = {pid: name for run in runs for pid, name in descendants(run.pid).items()}
    before = cpu_seconds(list(names))
    time.sleep(WATCH_SECONDS)
    busy = (cpu_seconds(list(names)) - before) / WATCH_SECONDS
    sizes = {pid: pss_mib(pid) / len(runs) for pid in names}
    for name in sorted(set(names.values())):
        size = sum(sizes[pid] for pid in names if names[pid] == name)
        print(f"  {name:<44} {size:10.1f} MiB")
    verdict(f"MiB of PSS each, {len(runs)} idle", sum(sizes.values()), at_most=40)
    verdict("% of a core each", 100 * busy / len(runs), at_most=1)


def main(total: int = TOTAL) -> None:
    with scratch_user() as user:
        user.sh("true")
        runs: list[Run] = []
        times = []
        while len(runs) < total:
            times.append(start_batch(user, runs))
            if len(runs) == IDLE_COUNT:
                measure_idle(runs)
        show(f"starting {AT_ONCE} at once, up to {total}", times)
        verdict(f"the last {AT_ONCE} / the first {AT_ONCE}", times[-1] / times[0], at_most=1.5)
        for run in runs:
            errors = run.communicate("\n")[1]
            assert run.returncode == 0, errors


if __name__ == "__main__":
    main()
