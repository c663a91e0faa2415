"""What exec and fork cost, against a launch inside the guest and a warm start."""

import itertools

from harness import scratch_user
from measure import compare, show, verdict

LAUNCHES = """
for i in {1..30}; do start=$EPOCHREALTIME; /bin/true; echo $start $EPOCHREALTIME; done
"""


def main() -> None:
    with scratch_user() as cordon:
        cordon("create", "idle")
        lines = cordon("exec", "idle", "--", "bash", "-c", LAUNCHES).stdout.splitlines()
        spans = [float(end) - float(start) for start, end in map(str.split, lines)]
        inside = show("true, launched by a shell in the guest", spans)
        [outside] = compare(
            {"exec -- true": lambda: cordon("exec", "idle", "--", "true")}, 30
        ).values()
        verdict("exec / (2 x inside + 10 ms)", outside / (2 * inside + 0.010), at_most=1)

        cordon("exec", "idle", "--", "sh", "-c", "head -c 20M /dev/urandom > ~/written")
        names = (f"fork-{number}" for number in itertools.count())

        def fork() -> None:
            name = next(names)
            cordon("fork", "idle", name)
            cordon("exec", name, "--", "true")

        cordon("run", "--", "true")
        jobs = {"fork, then exec -- true": fork, "run -- true": lambda: cordon("run", "--", "true")}
        forked, warm = compare(jobs, 5).values()
        verdict("fork / warm start", forked / warm, at_most=3)


if __name__ == "__main__":
    main()
