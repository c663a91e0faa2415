"""One file of 1 GiB: how fast it is collected, and the memory to show, apply and undo it."""

from harness import Cordon, scratch_user
from measure import compare, verdict

MIB = 1 << 20
SIZE_MIB = 1024
SENT_MIB = 256
# Random, so that it does not compress, and repeated, since a guest is slow to make random bytes.
WRITE = "head -c 1M /dev/urandom > /tmp/block; for i in $(seq $0); do cat /tmp/block; done > large"


def speed(cordon: Cordon) -> None:
    cordon("exec", "work", "--", "sh", "-ec", WRITE, str(SENT_MIB))

    def channel() -> None:
        with (cordon.root / "received").open("wb") as file:
            cordon("exec", "work", "--", "cat", "large", stdout=file)

    jobs = {
        f"bare channel, {SENT_MIB} MiB": channel,
        "collecting the same": lambda: cordon("diff", "work", "--stat"),
    }
    bare, collecting = compare(jobs, rounds=3).values()
    verdict("collecting, over the channel's speed", bare / collecting, at_least=0.7)


def memory(cordon: Cordon) -> None:
    cordon("exec", "work", "--", "sh", "-ec", WRITE, str(SIZE_MIB))
    for command in (("diff", "work"), ("apply", "work"), ("undo",)):
        verdict(f"MiB at the peak of {command[0]}", cordon.peak_memory(*command) / MIB, at_most=64)


if __name__ == "__main__":
    with scratch_user() as user:
        user("create", "work")
        speed(user)
        memory(user)
