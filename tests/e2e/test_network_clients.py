"""Heavier real clients: Java, apt, npm and psql."""

import os
import shutil
import socket
import subprocess
from pathlib import Path

import pytest
from harness import wait_for
from servers import Authority, HttpServer

FETCH = """
public class Fetch {
    public static void main(String[] words) throws Exception {
        java.net.URI.create(words[0]).toURL().openStream().transferTo(System.out);
    }
}
"""


@pytest.mark.slow
def test_java_trusts_the_workspace(cordon):
    tools, runtime = Path("/usr/lib/jvm/default-java/bin"), cordon.root / "java"
    cordon.write({"Fetch.java": FETCH})
    subprocess.run([tools / "javac", cordon.project / "Fetch.java"], check=True)
    shutil.copytree(
        tools.parent, runtime, ignore=shutil.ignore_patterns("jmods", "src.zip", "docs")
    )
    authority = Authority(cordon.root)
    with HttpServer(tls=authority.context("web.test")) as server:
        flags = ["--allow", "web.test", *server.resolve("web.test"), *authority.flags]
        script = f"{runtime}/bin/java -XX:TieredStopAtLevel=1 Fetch https://web.test/"
        assert cordon.sh(script, "--ro", runtime, *flags).stdout == "ok\n"


@pytest.fixture
def postgres(cordon):
    """Debian's server on a free port of the host's loopback."""
    programs, data = max(Path("/usr/lib/postgresql").glob("*/bin")), cordon.root / "database"
    subprocess.run(
        [programs / "initdb", "-N", "-A", "trust", "-U", "tester", "--no-locale", data], check=True
    )
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    address = ["-h", "127.0.0.1", "-p", port]
    with subprocess.Popen([programs / "postgres", "-D", data, "-k", "", *address]) as server:
        try:
            ready = [programs / "pg_isready", *address]
            wait_for(lambda: subprocess.call(ready) == 0, "PostgreSQL")
            yield port
        finally:
            server.terminate()


def reach():
    return {
        name: value
        for name, value in os.environ.items()
        if name.lower().endswith("_proxy") or name in ("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS")
    }


@pytest.mark.mirrors
def test_pnpm_keeps_its_store_out_of_the_project(cordon):
    cordon.commit({"package.json": "{}", ".gitignore": "node_modules\n"})
    script = """
        npm install --prefix /tmp/tool --no-fund pnpm@10 >&2; PATH=/tmp/tool/node_modules/.bin:$PATH
        pnpm add ms@2.1.3 >&2; git add -A; git diff --cached --name-only; pnpm store path
    """
    *added, store = cordon.sh(script, "--allow", "@npm", env=reach(), timeout=1500).stdout.split()
    assert added == ["package.json", "pnpm-lock.yaml"] and store.startswith("/home/user/.local/")


@pytest.mark.mirrors
def test_apt_and_npm_install_and_psql_reaches_the_host(cordon, postgres):
    script = f"""
        sudo apt-get update -qq --error-on=any >&2
        sudo apt-get install -qq --no-install-recommends postgresql-client >&2
        psql -h 127.0.0.1 -p {postgres} -U tester -Atc "show data_directory" postgres
        cd "$(mktemp -d)"
        npm install --no-audit --no-fund ms@2.1.3 >&2
        node -p 'require("ms")("1m")'
    """
    flags = ["--allow", "@apt", "--allow", "@npm", "--host-port", postgres]
    done = cordon.sh(script, *flags, env=reach(), timeout=1500)
    assert done.stdout.split() == [str(cordon.root / "database"), "60000"]
