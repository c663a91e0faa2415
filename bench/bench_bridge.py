"""One small client inside and outside a workspace, against the same llama-server."""

import statistics
import subprocess
import time
from typing import Any, NamedTuple

from harness import SOURCE, scratch_user
from measure import show, verdict
from model_servers import LLAMA, MISSING, llama_server, make_model

TOKENS = 48
Client = subprocess.Popen[Any]


class Timing(NamedTuple):
    first: float
    last: float
    done: float


def ask(client: Client, count: int, tokens: int) -> Timing:
    assert client.stdin and client.stdout
    time.sleep(0.02)  # lets the server finish with the previous reply
    print(count, tokens, file=client.stdin, flush=True)
    return Timing(*map(float, client.stdout.readline().split()))


def in_turn(pair: list[Client], rounds: int, count: int, tokens: int) -> list[list[Timing]]:
    """Each round's timings, outside then inside. The two take turns to go first."""
    found = []
    for index in range(rounds + 1):
        step = 1 if index % 2 else -1
        found.append([ask(client, count, tokens) for client in pair[::step]][::step])
    return found[1:]


def report(pair: list[Client]) -> None:
    rounds = in_turn(pair, 100, 1, 2)
    show("first token, outside", [out.first for out, _ in rounds])
    show("first token, inside", [ins.first for _, ins in rounds])
    added = statistics.median(ins.first - out.first for out, ins in rounds)
    verdict("ms added to the first token", added * 1000, at_most=2)

    rounds = in_turn(pair, 14, 1, TOKENS)
    gaps = [[(timing.last - timing.first) / (TOKENS - 1) for timing in both] for both in rounds]
    show("per token, outside", [out for out, _ in gaps])
    show("per token, inside", [ins for _, ins in gaps])
    speed = statistics.median(out / ins for out, ins in gaps)
    verdict("tokens per second, inside / outside", speed, at_least=0.99)

    rounds = in_turn(pair, 6, 8, TOKENS // 2)
    show("8 clients, outside", [out.done for out, _ in rounds])
    show("8 clients, inside", [ins.done for _, ins in rounds])
    slowdown = statistics.median(ins.done / out.done for out, ins in rounds)
    verdict("8 clients, inside / outside", slowdown, at_most=1.03)


def main() -> None:
    if not LLAMA.exists():
        print(f"  skipped: {MISSING}")
        return
    with scratch_user() as cordon:
        client = cordon.project / "client"
        source = SOURCE / "bench/model_client.c"
        subprocess.run(["gcc", "-O2", "-static", "-o", client, source], check=True)
        make_model(cordon.home, "--width", "768", "--layers", "8")
        with llama_server(cordon.home, "--parallel", "8") as url:
            pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            flags = ["--local-model", "tiny", "--model-server", url]
            inside = cordon.start("run", *flags, "--", client, "11434", **pipes)
            with subprocess.Popen([client, url.rpartition(":")[2]], text=True, **pipes) as outside:
                report([outside, inside])


if __name__ == "__main__":
    main()
