"""How long an edit takes to reach the other side of a live workspace, against an exec."""

import subprocess
import time

from harness import scratch_user
from measure import seconds, show, verdict

ROUNDS = 10
REST = 1  # seconds, so that each edit finds both sides idle

# One process for all rounds, so that starting a command is no part of a delay.
GUEST = """
import pathlib, sys, time
for line in sys.stdin:
    verb, text = line.split()
    if verb == "write":
        pathlib.Path("out").write_text(text)
    while verb == "await" and pathlib.Path("in").read_text() != text:
        time.sleep(0.005)
    print(flush=True)
"""


def main() -> None:
    with scratch_user() as cordon:
        cordon.commit({"in": "", "out": ""})
        cordon("create", "work", "--live")
        guest = cordon.start("exec", "work", "--", "python3", "-c", GUEST, stdin=subprocess.PIPE)

        def ask(line: str) -> None:
            assert guest.stdin and guest.stdout
            print(line, file=guest.stdin, flush=True)
            guest.stdout.readline()

        def outward() -> None:
            ask(f"write {(text := str(time.monotonic()))}")
            while cordon.read("out") != text:
                time.sleep(0.005)

        def inward() -> None:
            cordon.write({"in": (text := str(time.monotonic()))})
            ask(f"await {text}")

        jobs = {
            "exec -- true": lambda: cordon("exec", "work", "--", "true"),
            "an edit, from the guest to the host": outward,
            "an edit, from the host to the guest": inward,
        }
        samples: dict[str, list[float]] = {name: [] for name in jobs}
        outward()
        for _ in range(ROUNDS):
            for name, job in jobs.items():
                time.sleep(REST)
                samples[name].append(seconds(job))
        command, out, into = (show(name, times) for name, times in samples.items())
        verdict("guest to host / exec", out / command, at_most=50)
        verdict("host to guest / exec", into / command, at_most=50)


if __name__ == "__main__":
    main()
