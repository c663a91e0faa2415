"""The gateway against the bare channel, with many connections, and in a long transfer."""

import subprocess
import threading

from harness import Cordon, scratch_user
from measure import compare, verdict
from netguest import CURL, Guest
from servers import Authority, HttpServer, Request

MIB = 1 << 20
DOWNLOAD_MIB = 256
LONG_MIB = 1024
CONNECTIONS = 500
everyone = threading.Barrier(CONNECTIONS, timeout=250)


def answer(request: Request) -> None:
    if request.path == "/together":
        everyone.wait()
        request.reply(b"ok")
        return
    count, block = int(request.path[1:]), bytes(MIB)
    request.begin(200, {"Content-Length": str(count * MIB)})
    for _ in range(count):
        request.wfile.write(block)


def throughput(user: Cordon, flags: list[str]) -> None:
    """cat reads the same bytes from its standard input, and from a socket."""
    user("create", "bench", *flags)
    source = user.root / "zeros"
    with source.open("wb") as file:
        file.truncate(DOWNLOAD_MIB * MIB)

    def drain(script: str, stdin: object = subprocess.DEVNULL) -> None:
        user("exec", "bench", "--", "bash", "-ec", f"{script} >/dev/null", stdin=stdin)

    def channel() -> None:
        with source.open("rb") as file:
            drain("cat", file)

    request = f"GET /{DOWNLOAD_MIB} HTTP/1.0\\r\\n\\r\\n"
    plain = f"exec 3<>/dev/tcp/web.test/80; printf '{request}' >&3; cat <&3"
    times = compare(
        {
            f"bare channel, {DOWNLOAD_MIB} MiB": channel,
            "HTTP, cat": lambda: drain(plain),
            "HTTP, curl": lambda: drain(f"{CURL} -f http://web.test/{DOWNLOAD_MIB}"),
            "HTTPS, curl, a sixteenth of it": lambda: drain(
                f"{CURL} -f https://web.test/{DOWNLOAD_MIB // 16}"
            ),
        },
        rounds=3,
    )
    bare, by_cat, by_curl, _ = times.values()
    verdict("HTTP speed over the channel's, cat", bare / by_cat, at_least=0.5)
    verdict("HTTP speed over the channel's, curl", bare / by_curl, at_least=0.5)
    user("rm", "--yes", "bench")


def load(user: Cordon, flags: list[str]) -> None:
    guest = Guest.run(user, *flags)
    size = guest.sh(f"{CURL} -o /dev/null -w %{{size_download}} http://web.test/{LONG_MIB}")
    assert int(size) == LONG_MIB * MIB, size
    verdict(f"gateway's peak MiB, moving {LONG_MIB} MiB", guest.gateway_peak() / MIB, at_most=64)
    # The server answers nobody until it has every request.
    served = guest(
        f"""
        peers = [dial("web.test", 80) for _ in range({CONNECTIONS})]
        for peer in peers:
            peer.sendall(b"GET /together HTTP/1.0\\r\\n\\r\\n")
        sum(read(peer).endswith("ok") for peer in peers)
        """
    )
    verdict("connections served at once", served, at_least=CONNECTIONS)
    verdict("gateway's peak MiB with those", guest.gateway_peak() / MIB, at_most=64)
    guest.close()


def main() -> None:
    with scratch_user() as user:
        authority = Authority(user.root)
        tls = authority.context("web.test")
        with HttpServer(answer) as plain, HttpServer(answer, tls) as secure:
            flags = ["--allow", "web.test", *authority.flags]
            flags += [*plain.resolve("web.test"), *secure.resolve("web.test")]
            load(user, flags)
            throughput(user, flags)


if __name__ == "__main__":
    main()
