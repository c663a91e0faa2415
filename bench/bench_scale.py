"""Each kind of input at a usual size and at ten times that. Time and memory may grow as much."""

import subprocess
from collections.abc import Callable
from typing import Any

from harness import Cordon, scratch_user
from measure import seconds, show, verdict
from netguest import Guest
from servers import HttpServer, Request

Cost = tuple[float, int]


def cost(cordon: Cordon, *commands: tuple[str, ...]) -> Cost:
    peaks: list[int] = []
    return seconds(lambda: peaks.extend(cordon.peak_memory(*c) for c in commands)), max(peaks)


def way_back(cordon: Cordon, script: str, **options: Any) -> Cost:
    """The guest's own work is not counted."""
    cordon("create", "work")
    cordon("exec", "work", "--", "sh", "-ec", f"{script}; sync", **options)
    return cost(cordon, ("diff", "work"), ("apply", "work"), ("undo",))


def way_in(cordon: Cordon) -> Cost:
    return cost(cordon, ("run", "--", "true"))


def history(commits: int, branch: Callable[[int], str], parent: str) -> str:
    """For `git fast-import`."""
    return "".join(
        f"commit refs/heads/{branch(n)}\nmark :{n + 1}\ncommitter A <a@example.test> {n} +0000\n"
        f"data 0\nfrom {f':{n}' if n else parent}\nM 644 inline f\ndata <<END\n{n}\nEND\n"
        for n in range(commits)
    )


def files_in(cordon: Cordon, count: int) -> Cost:
    cordon.write({f"d{n // 100}/f{n}": f"{n}\n" for n in range(count)})
    return way_in(cordon)


def files_back(cordon: Cordon, count: int) -> Cost:
    return way_back(cordon, f"mkdir d; cd d; seq {count} | split -l1 -a4")


def mib_in(cordon: Cordon, count: int) -> Cost:
    cordon.write({f"f{n}": bytes(1 << 20) for n in range(count)})
    return way_in(cordon)


def mib_back(cordon: Cordon, count: int) -> Cost:
    return way_back(cordon, f"truncate -s {count}M zeros; split -b 2M zeros; rm zeros")


def refs_in(cordon: Cordon, count: int) -> Cost:
    stream = history(count, lambda n: f"b{n}", "main").encode()
    subprocess.run(["git", "fast-import", "--quiet"], cwd=cordon.project, input=stream, check=True)
    return way_in(cordon)


def commits_back(cordon: Cordon, count: int) -> Cost:
    return way_back(cordon, "git fast-import --quiet", input=history(count, lambda _: "b", "main"))


def refs_back(cordon: Cordon, count: int) -> Cost:
    stream = history(count, lambda n: f"b{n}", "main")
    return way_back(cordon, "git fast-import --quiet", input=stream)


def settings(cordon: Cordon, count: int) -> Cost:
    hosts = "".join(f"  - h{n}.example.test\n" for n in range(count))
    paths = "".join(f"  - d{n}/*.key\n" for n in range(count))
    cordon.configure(f"allow:\n{hosts}hide:\n{paths}")
    return way_in(cordon)


def streams(cordon: Cordon, count: int) -> Cost:
    def answer(request: Request) -> None:
        request.reply(b"ok")

    talk = f"""
        peers = [dial("web.test", 80) for _ in range({count})]
        for peer in peers:
            peer.sendall(b"GET / HTTP/1.0\\r\\n\\r\\n")
        sum(read(peer).endswith("ok") for peer in peers)
        """
    with HttpServer(answer) as server:
        guest = Guest.run(cordon, "--allow", "web.test", *server.resolve("web.test"))
        served = []
        elapsed = seconds(lambda: served.append(guest(talk)))
        peak = guest.gateway_peak()
        guest.close()
    assert served == [count]
    return elapsed, peak


USUAL: dict[Callable[[Cordon, int], Cost], int] = {
    files_in: 2000,
    mib_in: 50,
    refs_in: 2000,
    settings: 400,
    files_back: 1000,
    mib_back: 32,
    commits_back: 1000,
    refs_back: 200,
    streams: 100,
}


def main() -> None:
    for kind, usual in USUAL.items():
        name, costs = kind.__name__.replace("_", " "), []
        for count in (usual, 10 * usual):
            with scratch_user() as cordon:
                costs.append(kind(cordon, count))
            show(f"{name}, {count:,}: {costs[-1][1] >> 20} MiB", [costs[-1][0]])
        verdict("time, at ten times the size", costs[1][0] / costs[0][0], at_most=10)
        verdict("memory, at ten times the size", costs[1][1] / costs[0][1], at_most=10)


if __name__ == "__main__":
    main()
