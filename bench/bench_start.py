"""`cordon run -- true`, from exec to exit, beside other sandboxes and a cold boot."""

import shutil
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from harness import SOURCE, TOOLS, Cordon, scratch_user
from measure import seconds, show, verdict

ROUNDS = 15
COLD_ROUNDS = 3
POOL_ROUNDS = 5
AT_ONCE = 8
POOL_REST = 8  # seconds for a pool to fill again
REST = 1.5  # seconds between commands, so that none pays for what another left running

# A grant starts the gateway. Nothing is ever sent to it.
RUN = ("run", "--allow", "example.test")
PEERS = {
    "srt": [str(TOOLS / "srt/node_modules/.bin/srt"), "/bin/true"],
    "runsc": ["runsc", "--rootless", "--network=none", "do", "/bin/true"],
    "bubblewrap": ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "/bin/true"],
}


def fill_project(user: Cordon) -> None:
    """A real repository: cordon's own sources."""
    for name in ("src", "guest", "docs", "tests", "data"):
        shutil.copytree(SOURCE / name, user.project / name)
    user.commit({})


def working_peers(user: Cordon) -> dict[str, Callable[[], object]]:
    def job(command: list[str]) -> Callable[[], object]:
        env = {"HOME": str(user.home), "PATH": "/usr/local/bin:/usr/bin:/bin"}
        return lambda: subprocess.run(
            command, cwd=user.project, env=env, input=b"", capture_output=True, check=True
        )

    found = {}
    for name, command in PEERS.items():
        try:
            job(command)()
            found[name] = job(command)
        except (OSError, subprocess.CalledProcessError) as error:
            print(f"  {name} does not run here, and is left out: {error}")
    return found


def warm_times(
    user: Cordon, standing_by: Cordon, peers: dict[str, Callable[[], object]]
) -> dict[str, float]:
    jobs: dict[str, Callable[[], object]] = {
        "cordon": lambda: user(*RUN, "--", "true"),
        "cordon, with a change to collect": lambda: user(*RUN, "--discard", "--", "touch", "new"),
        "cordon --standby": lambda: standing_by(*RUN, "--standby", "--", "true"),
    } | peers
    samples: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(ROUNDS + 1):
        for name, job in jobs.items():
            samples[name].append(seconds(job))
            time.sleep(REST if "standby" in name else 0.1)
    return {name: show(name, times[1:]) for name, times in samples.items()}


def together(job: Callable[[], object]) -> float:
    with ThreadPoolExecutor(AT_ONCE) as pool:
        return seconds(lambda: list(pool.map(lambda _: job(), range(AT_ONCE))))


def pool_ratio(user: Cordon, runsc: Callable[[], object]) -> float:
    ours, theirs = [], []
    for _ in range(POOL_ROUNDS + 1):
        theirs.append(together(runsc))
        ours.append(together(lambda: user(*RUN, "--standby", "--", "true")))
        time.sleep(POOL_REST)
    return show(f"cordon --standby, {AT_ONCE} at once", ours[1:]) / show(
        f"runsc, {AT_ONCE} at once", theirs[1:]
    )


def cold_time(user: Cordon) -> float:
    """With no template, a run boots the kernel, saves it and resumes it."""
    user.own_templates()
    times = []
    for _ in range(COLD_ROUNDS):
        times.append(seconds(lambda: user(*RUN, "--", "true")))
        shutil.rmtree(user.cache / "templates")
    return show("cordon, with a cold boot", times)


def main() -> None:
    with scratch_user() as user, scratch_user() as standing_by:
        fill_project(user)
        fill_project(standing_by)
        checks = {check["name"]: check["detail"] for check in user.json("doctor", status=None)}
        print(f"  accelerator: {checks['accelerator'].split(',')[0]}")
        peers = working_peers(user)
        medians = warm_times(user, standing_by, peers)
        verdict("cordon / cold boot", medians["cordon"] / cold_time(user), at_most=0.25)
        for ours, theirs, most in (("cordon", "srt", 1.0), ("cordon --standby", "runsc", 0.4)):
            if theirs in medians:
                verdict(f"{ours} / {theirs}", medians[ours] / medians[theirs], at_most=most)
        if "runsc" in peers:
            ratio = pool_ratio(standing_by, peers["runsc"])
            verdict(f"{AT_ONCE} from a pool / runsc", ratio, at_most=1.0)


if __name__ == "__main__":
    main()
