"""E2B's own clients, unmodified, against cordon serve. Their programs are in tests/e2b/."""

import subprocess

import pytest
from harness import PATIENCE, SOURCE
from servers import HttpServer
from serving import CLIENTS, Server

pytestmark = pytest.mark.slow


def drive(cordon, *argv):
    if not (CLIENTS / "done").exists():
        pytest.skip("the JavaScript client's Node comes from conda-forge, which needs micromamba")
    with HttpServer(lambda request: request.reply(b"page")) as site:
        server = Server(cordon, "--allow=one.test", *site.resolve("one.test", 80))
        env = cordon.env | server.env | {"CLIENTS": str(CLIENTS)}
        done = subprocess.run(argv, env=env, capture_output=True, text=True, timeout=3 * PATIENCE)
    assert done.returncode == 0, done.stdout + done.stderr
    assert server.listed() == [] and not list(cordon.workspaces.glob("*/machine"))


def test_python(cordon):
    drive(cordon, CLIENTS / "python/bin/python", SOURCE / "tests/e2b/client.py")


def test_javascript(cordon):
    drive(cordon, CLIENTS / "node/bin/node", SOURCE / "tests/e2b/client.mjs")
