"""How the host's side finds servers: its proxies, its CAs, and its name server."""

import base64
import select
import socket
import struct
import subprocess
import sys
import threading
from pathlib import Path

from harness import PATIENCE, scratch_user
from netguest import Guest, status_of
from servers import Authority, HttpServer
from test_confinement import needs_namespaces


def splice(one, other):
    while True:
        for source in select.select([one, other], [], [])[0]:
            if not (piece := source.recv(65536)):
                return
            (other if source is one else one).sendall(piece)


def test_proxy_settings_and_private_ca_are_used(cordon):
    authority = Authority(cordon.root)

    def forward(request):
        if request.command != "CONNECT":
            return request.reply(f"{request.headers}from the proxy".encode())
        if request.path != "far.test:443":
            return request.reply(status=403)
        request.begin(200, {})
        request.close_connection = True
        with socket.create_connection(("127.0.0.1", origin.port)) as upstream:
            return splice(request.connection, upstream)

    with HttpServer(tls=authority.context("far.test")) as origin, HttpServer(forward) as proxy:
        url = f"http://me:p%40ss@{proxy.address}"
        env = {"HTTPS_PROXY": url, "http_proxy": url}
        env |= {"SSL_CERT_FILE": str(authority.certificate)}
        guest = Guest.run(cordon, "--allow", "far.test", env=env)
        assert guest.ask("https://far.test/").endswith("ok\n")
        quoted = guest.ask("http://far.test/a?b")
        assert quoted.endswith("from the proxy") and "Authorization: Basic **********=" in quoted
        assert status_of(guest.ask("https://refused.test/")) == 403
        cordon("allow", "net", "blocked.test")
        assert "proxy answered 403" in guest.ask("https://blocked.test/")
        assert proxy.address not in guest.sh("env")
        guest.close()

    paths = [request.path for request in proxy.seen]
    assert paths == ["far.test:443", "http://far.test/a?b", "blocked.test:443"]
    login = "Basic " + base64.b64encode(b"me:p@ss").decode()
    assert {request.headers["Proxy-Authorization"] for request in proxy.seen} == {login}
    assert "Proxy-Authorization" not in origin.seen[0].headers


@needs_namespaces
def test_a_host_that_keeps_its_cas_as_fedora_does(cordon):
    authority, stranger = Authority(cordon.root), Authority(cordon.root, "stranger")
    host = ["bwrap", "--dev-bind", "/", "/", "--tmpfs", "/etc", "--ro-bind", authority.certificate]
    host += ["/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem"]
    for path in set(Path("/etc").iterdir()) - {Path("/etc/ssl"), Path("/etc/pki")}:
        host += ["--ro-bind-try", path, path]
    script = (
        "for host in web other; do curl -so /dev/null -w '%{http_code} ' https://$host.test; done"
    )
    with (
        HttpServer(tls=authority.context("web.test")) as web,
        HttpServer(tls=stranger.context("other.test")) as other,
    ):
        flags = ["--allow=web.test", "--allow=other.test"]
        flags += [*web.resolve("web.test"), *other.resolve("other.test")]
        command = [*host, cordon.program, "run", *flags, "--", "sh", "-c", script]
        found = subprocess.check_output(
            command, cwd=cordon.project, env=cordon.env, stdin=subprocess.DEVNULL, timeout=PATIENCE
        )
    assert found.split() == [b"200", b"502"]


def serve_names(listener, zone, asked):
    while True:
        query, client = listener.recvfrom(512)
        labels, at = [], 12
        while size := query[at]:
            labels.append(query[at + 1 : at + 1 + size].decode())
            at += size + 1
        asked.append(name := ".".join(labels))
        kind, records = struct.unpack_from("!H", query, at + 1)[0], []
        for address in zone.get(name, ()):
            packed = socket.inet_pton(
                socket.AF_INET6 if ":" in address else socket.AF_INET, address
            )
            if kind == (1 if len(packed) == 4 else 28):
                records.append(struct.pack("!HHHIH", 0xC00C, kind, 1, 0, len(packed)) + packed)
        head = query[:2] + struct.pack("!5H", 0x8180, 1, len(records), 0, 0)
        listener.sendto(head + query[12 : at + 5] + b"".join(records), client)


def make_private_network(folder):
    """Gives these new namespaces a name server, and a private range that leads to loopback."""
    for name, text in {
        "resolv.conf": "nameserver 127.0.0.1\n",
        "nsswitch.conf": "hosts: dns\n",
    }.items():
        (folder / name).write_text(text)
        if Path("/etc", name).exists():
            subprocess.run(["mount", "-n", "--bind", folder / name, f"/etc/{name}"], check=True)
    for command in (
        "link set lo up",
        "route add local 10.9.0.0/24 dev lo",
        "addr add 10.8.0.1 dev lo",
    ):
        subprocess.run(["ip", *command.split()], check=True)


def check_names(user):
    zone, asked = {"web.test": ["10.9.0.1"], "other.test": ["10.9.0.2"]}, []
    listener = socket.socket(type=socket.SOCK_DGRAM)
    listener.bind(("127.0.0.1", 53))
    threading.Thread(target=serve_names, args=(listener, zone, asked), daemon=True).start()

    def tell_address(request):
        request.reply(request.connection.getsockname()[0].encode())

    with HttpServer(tell_address, address="0.0.0.0", port=80) as server, HttpServer() as proxy:
        env = {"http_proxy": proxy.url, "NO_PROXY": "web.test, .wild.test"}
        grants = ["web.test", "*.wild.test", "*.far.test", "named.far.test"]
        guest = Guest.run(user, *(f"--allow={grant}" for grant in grants), env=env)
        guest(
            """
            socket.gethostbyname("data.refused.test")
            resolver = socket.socket(type=socket.SOCK_DGRAM)
            resolver.connect((open("/etc/resolv.conf").read().split("nameserver")[1].split()[0], 53))
            question = b"\\4data\\7refused\\4test\\0\\0\\x10\\0\\1"
            resolver.send(b"\\0\\1\\1\\0\\0\\1" + bytes(6) + question)
            len(resolver.recv(512))
            """
        )
        assert status_of(guest.ask("http://data.refused.test/")) == 403
        for kind in ("A", "TXT"):
            guest.entry("lookup", host="data.refused.test", type=kind, verdict="refused")

        assert guest.ask("http://web.test/").endswith("10.9.0.1")
        zone["web.test"] = ["10.9.0.2"]
        assert guest.ask("http://web.test/").endswith("10.9.0.2")
        assert status_of(guest.ask("http://other.test/")) == 403
        # A forbidden address and an unreachable one are passed over.
        zone["web.test"] = ["127.0.0.1", "fd00::1", "10.9.0.3"]
        assert guest.ask("http://web.test/").endswith("10.9.0.3")

        for address in ("127.0.0.1", "::ffff:127.0.0.1", "10.8.0.1"):
            zone["web.test"] = [address]
            assert "--resolve" in guest.ask("http://web.test/")
        zone["a.wild.test"] = ["10.9.0.1"]
        assert status_of(guest.ask("http://a.wild.test/")) == 403
        assert len(server.seen) == 3 and not proxy.seen
        assert {name.split(".test")[0] for name in asked} == {"web", "a.wild"}

        # The proxy dials nothing; it may choose any address, so one bad one is too many.
        for name, addresses, status in [
            ("a.far.test", ["192.0.2.1"], 200),
            ("only-the-proxy-knows.far.test", [], 200),
            ("named.far.test", ["10.9.0.1"], 200),
            ("a.far.test", ["10.9.0.1"], 403),
            ("a.far.test", ["192.0.2.1", "10.9.0.1"], 403),
            ("named.far.test", ["127.0.0.1"], 403),
        ]:
            zone[name] = addresses
            assert status_of(guest.ask(f"http://{name}/")) == status, (name, addresses)
        guest.close()
    assert len(proxy.seen) == 3


def test_names_are_resolved_only_once_granted_and_checked_at_each_dial():
    namespaces = ["unshare", "--map-current-user", "--keep-caps", "--net", "--mount"]
    subprocess.run([*namespaces, sys.executable, __file__], check=True, timeout=PATIENCE)


if __name__ == "__main__":
    import ctypes

    with scratch_user() as inner_user:
        make_private_network(inner_user.root)
        # PR_CAP_AMBIENT_CLEAR_ALL: cordon is to run with no capability, as usual.
        ctypes.CDLL(None).prctl(47, 4, *[ctypes.c_ulong(0)] * 3)
        check_names(inner_user)
