"""Time zone, locale, clock and loopback are as on the host, and global installs work."""

import shutil
import socket
import time

import pytest
from harness import wait_for

SERVE = """
import socket
server = socket.create_server(("::1", 8000), family=socket.AF_INET6)
print(flush=True)
while True:
    with server.accept()[0] as client:
        client.sendall(b"guest")
"""


def test_a_workspace_has_the_hosts_zone_locale_clock_and_loopback(cordon):
    cordon.write({"serve.py": SERVE})
    with socket.create_server(("127.0.0.1", 0)) as probe:
        published = probe.getsockname()[1]
    host = {"TZ": "Asia/Tokyo", "LANG": "de_DE.UTF-8", "LC_TIME": "xx_YY.UTF-8"}

    def sh(script, *flags, env=host):
        return cordon("exec", "w", *flags, "--", "sh", "-ec", script, env=env).stdout.split()

    with socket.create_server(("::1", 0), family=socket.AF_INET6) as server:
        lent = server.getsockname()[1]
        flags = ("-p", f"{published}:8000", "--host-port", str(lent), "--allow", "https://npm")
        cordon("create", "w", *flags, env=host)
        script = f"""
            git commit -q --allow-empty -m x; git log -1 --format=%ad --date=format:%z
            env -i date +%z; readlink /etc/localtime; locale decimal_point; echo ${{LC_TIME-none}}
            (python3 serve.py 2>&1 &) | head -1
            getent ahosts localhost a.localhost | awk '/STREAM/ {{ print $1 }}' | LC_ALL=C sort
            bash -c 'cat < /dev/tcp/localhost/8000; : > /dev/tcp/::1/{lent}'
            sudo date -s '-1 hour' >/dev/null
        """
        assert sh(script) == [
            *("+0900", "+0900", "/usr/share/zoneinfo/Asia/Tokyo", ",", "none"),
            *("127.0.0.1", "127.0.0.1", "::1", "::1", "guest"),
        ]
        server.settimeout(60)
        server.accept()[0].close()
        with socket.create_server(("127.0.0.1", lent)) as usual:
            sh(f"bash -c ': > /dev/tcp/::1/{lent}'")
            usual.settimeout(60)
            usual.accept()[0].close()

    given = "/opt/my[1]:/usr/bin:/bin"
    for path in sh(
        "bash -lc 'echo $PATH'; sh -lc 'sh -lc \"printenv PATH\"'", "-e", f"PATH={given}"
    ):
        assert path.startswith(f"{given}:/home/user/.local/bin:")
        assert path.split(":").count("/usr/bin") == 1

    for address in ("127.0.0.1", "::1"):
        with socket.create_connection((address, published)) as client:
            assert client.recv(5) == b"guest"
    assert sh("date +%z; echo $LANG", "-e", "LANG=C", env={"TZ": "NPT-5:45"}) == ["+0545", "C"]
    assert sh("date +%z", env={"TZ": "Asia/Kolkata"}) == ["+0530"]
    wait_for(lambda: time.time() - 3 < int(sh("date +%s")[0]) < time.time() + 3, "the clock")


def test_a_port_that_is_taken_on_ipv6_is_not_published(cordon):
    with socket.create_server(("::1", 0), family=socket.AF_INET6) as other:
        port = other.getsockname()[1]
        assert f"[::1]:{port}" in cordon.sh("true", "-p", str(port), status=125).stderr


@pytest.mark.slow
def test_global_installs_are_on_the_path(cordon, tmp_path):
    cordon.write(
        {
            "tool/package.json": '{"name": "@a/tool", "version": "1.0.0", "bin": {"tool": "run"}}',
            "tool/run": "#!/bin/sh\necho tool\n",
        }
    )
    script = """
        npm install -g --install-links --no-audit --offline ./tool >&2; tool
        corepack enable; command -v pnpm; yarn --version; date +%Z
        for folder in .local/bin .cargo/bin go/bin .gem/bin .local/share/pnpm; do
            mkdir -p ~/$folder; ln -s /bin/true ~/$folder/found
            found; bash -lc found; rm ~/$folder/found; hash -r
        done
        test -d /usr/share/man/man1; echo $GEM_HOME
    """
    # A zone that the image does not have.
    shutil.copy("/usr/share/zoneinfo/Asia/Tokyo", tmp_path / "zone")
    done = cordon.sh(script, env={"TZ": f":{tmp_path}/zone"})
    assert done.stdout.split() == [
        "tool",
        "/usr/local/bin/pnpm",
        "1.22.22",
        "JST",
        "/home/user/.gem",
    ]
