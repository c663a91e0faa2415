"""Create to first output through E2B's own Python client, against a warm `cordon run`."""

import subprocess

from harness import scratch_user
from measure import compare, show, verdict
from serving import CLIENTS, Server

ROUNDS = 10
# One round for each line that it reads, so that the client's own start is not counted.
CLIENT = """
import sys, time
from e2b import Sandbox

for _ in sys.stdin:
    times = [time.perf_counter()]
    sandbox = Sandbox.create()
    for _ in range(2):
        sandbox.commands.run("echo hi", on_stdout=lambda _: times.append(time.perf_counter()))
    sandbox.kill()
    print(times[1] - times[0], times[2] - times[1], flush=True)
"""


def main(rounds: int = ROUNDS) -> None:
    with scratch_user() as cordon:
        env = cordon.env | Server(cordon).env
        argv = [str(CLIENTS / "python/bin/python"), "-c", CLIENT]
        pipe = subprocess.PIPE
        with subprocess.Popen(argv, env=env, stdin=pipe, stdout=pipe, text=True) as client:
            samples: list[list[float]] = []

            def serve() -> None:
                assert client.stdin and client.stdout
                print(file=client.stdin, flush=True)
                samples.append([float(word) for word in client.stdout.readline().split()])

            # The clients run each command in a login shell.
            def run() -> None:
                cordon("run", "--", "bash", "-lc", "echo hi")

            serve()
            run()
            samples.clear()
            jobs = {"create, two commands and kill": serve, "run -- bash -lc 'echo hi'": run}
            _, warm = compare(jobs, rounds).values()
        first = show("create to first output", [each[0] for each in samples])
        show("from there to a second command's output", [each[1] for each in samples])
        verdict("create to first output / warm run", first / warm, at_most=2)


if __name__ == "__main__":
    main()
