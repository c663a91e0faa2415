"""One small client inside and outside a workspace, against the same llama-server."""

import statistics
import subprocess
import time
from pathlib import Path
from typing import Any, NamedTuple

from harness import SOURCE, scratch_user
from measure import show, verdict
from model_servers import LLAMA, MISSING, llama_server, make_model

TOKENS = 48
WANTED_GAP = 1 / 50  # seconds between tokens
TRIAL_LAYERS = 8
PIPES: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
Client = subprocess.Popen[Any]


class Timing(NamedTuple):
    first: float
    last: float
    done: float

    @property
    def gap(self) -> float:
        return (self.last - self.first) / (TOKENS - 1)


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

    rounds = in_turn(pair, 40, 1, TOKENS)
    gaps = [[timing.gap for timing in both] for both in rounds]
    show("per token, outside", [out for out, _ in gaps])
    show("per token, inside", [ins for _, ins in gaps])
    speed = statistics.median(out / ins for out, ins in gaps)
    verdict("tokens per second, inside / outside", speed, at_least=0.99)

    rounds = in_turn(pair, 6, 8, TOKENS // 2)
    show("8 clients, outside", [out.done for out, _ in rounds])
    show("8 clients, inside", [ins.done for _, ins in rounds])
    slowdown = statistics.median(ins.done / out.done for out, ins in rounds)
    verdict("8 clients, inside / outside", slowdown, at_most=1.03)


def start_outside(client: Path, url: str) -> Client:
    return subprocess.Popen([client, url.rpartition(":")[2]], text=True, **PIPES)


def make_paced_model(folder: Path, client: Path) -> None:
    """A token's time grows with the layers, so one trial tells how many this machine needs."""
    make_model(folder, "--width", "768", "--layers", str(TRIAL_LAYERS))
    with llama_server(folder) as url, start_outside(client, url) as outside:
        gap = statistics.median(ask(outside, 1, TOKENS).gap for _ in range(3))
    layers = max(1, round(TRIAL_LAYERS * WANTED_GAP / gap))
    make_model(folder, "--width", "768", "--layers", str(layers))


def main() -> None:
    if not LLAMA.exists():
        print(f"  skipped: {MISSING}")
        return
    with scratch_user() as cordon:
        client = cordon.project / "client"
        source = SOURCE / "bench/model_client.c"
        subprocess.run(["gcc", "-O2", "-static", "-o", client, source], check=True)
        make_paced_model(cordon.home, client)
        with llama_server(cordon.home, "--parallel", "8") as url:
            flags = ["--local-model", "tiny", "--model-server", url]
            inside = cordon.start("run", *flags, "--", client, "11434", **PIPES)
            with start_outside(client, url) as outside:
                report([outside, inside])


if __name__ == "__main__":
    main()
