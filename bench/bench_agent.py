"""What `cordon claude -p` takes beyond the agent's own time, with a scripted provider."""

import json
import re
import time

import provider
from harness import SOURCE, Cordon, scratch_user
from measure import show, verdict
from servers import Authority, HttpServer

ROUNDS = 5
HOST = "api.anthropic.com"
AGENT = 'claude --dangerously-skip-permissions "$@"'
# The agent's time varies by more than cordon adds, so both are taken from the same run.
TIMED = f'read a _ </proc/uptime; {AGENT} || exit; read b _ </proc/uptime; echo "agent: $a $b" >&2'


def time_the_agent(cordon: Cordon) -> None:
    built_in = (SOURCE / "data/agents/claude.yaml").read_text()
    start = re.search(r"^start: \|\n((?: .*\n)+)", built_in, re.MULTILINE)
    assert start is not None and f"exec {AGENT}" in start[1]
    script = json.dumps(start[1].replace(f"exec {AGENT}", TIMED))
    pinned = (SOURCE / "tests/agents/claude.yaml").read_text()
    (cordon.config / "agents").mkdir()
    (cordon.config / "agents/claude.yaml").write_text(f"{pinned}start: {script}\n")


def one_turn(cordon: Cordon, flags: list[str]) -> tuple[float, float]:
    """Returns the seconds of the whole command and of the agent."""
    start = time.perf_counter()
    done = cordon("claude", *flags, "-p", "Edit the README", timeout=1200)
    whole = time.perf_counter() - start
    stamps = re.search(r"^agent: (\S+) (\S+)$", done.stderr, re.MULTILINE)
    assert stamps is not None and provider.DONE in done.stdout
    cordon("discard")
    return whole, float(stamps[2]) - float(stamps[1])


def main() -> None:
    with scratch_user() as cordon:
        time_the_agent(cordon)
        cordon.env["ANTHROPIC_API_KEY"] = "sk-dummy"
        authority = Authority(cordon.root)
        with HttpServer(provider.answer, authority.context(HOST)) as server:
            flags = [*server.resolve(HOST), *authority.flags]
            runs = [one_turn(cordon, flags) for _ in range(ROUNDS + 1)][1:]
    show("cordon claude -p, which edits a file", [whole for whole, _ in runs])
    show("the agent alone, in that guest", [agent for _, agent in runs])
    added = show("the rest", [whole - agent for whole, agent in runs])
    verdict("seconds that cordon adds", added, at_most=1)


if __name__ == "__main__":
    main()
