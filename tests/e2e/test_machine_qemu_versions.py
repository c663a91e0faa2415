"""Debian 13 with its own QEMU or the newest that it offers, and a change to that QEMU and back."""

import subprocess

import arm64
import pytest
from harness import PATIENCE, TOOLS

pytestmark = pytest.mark.slow


def on_debian_13(cordon, tree):
    """Returns a function that runs shell text there, with cordon as $0."""
    host = ["bwrap", "--dev-bind", "/", "/", "--ro-bind", TOOLS / tree / "usr", "/usr"]
    host += ["--ro-bind", "/dev/null", "/etc/ld.so.cache"]

    def run(script):
        done = subprocess.run(
            [*host, "dash", "-ec", script, cordon.program],
            cwd=cordon.project,
            env=cordon.env,
            capture_output=True,
            text=True,
            check=False,
            timeout=PATIENCE,
        )
        assert done.returncode == 0, done.stderr
        assert "deprecated" not in done.stderr
        return done.stdout

    return run


@pytest.mark.parametrize("arch", ["amd64", "arm64"])
@pytest.mark.parametrize(
    ("tree", "versions"),
    [
        pytest.param("newest-qemu", range(11, 100), id="newest"),
        pytest.param("trixie-qemu", [10], id="10", marks=pytest.mark.long),
    ],
)
def test_another_qemu_does_the_main_job_and_loses_nothing(cordon, tree, versions, arch):
    def here(script):
        return cordon("exec", "work", "--", "sh", "-ec", script).stdout

    def templates():
        return len(list(cordon.cache.glob("templates/*/seal")))

    there = on_debian_13(cordon, tree)
    assert int(there("qemu-system-x86_64 --version").split()[3].partition(".")[0]) in versions
    if arch == "arm64":
        arm64.use(cordon)
    cordon.own_templates()
    cordon("create", "work")
    here("echo old | tee disk /dev/shm/memory")
    cordon("stop", "work")
    assert templates() == 1

    there("$0 run --apply -- sh -c 'echo edited >> README.md; git commit -qam edited'")
    assert cordon.read("README.md") == "hello\nedited\n" and templates() == 2
    assert arch != "amd64" or "\nok    guest " in there("$0 doctor || :")

    found = there("$0 start work; $0 exec work -- sh -c 'cat disk; ls /dev/shm'")
    unresumed = [tag for tag in cordon("snapshot", "work").stdout.split() if "unresumed" in tag]
    assert (found, len(unresumed)) in (("old\nmemory\n", 0), ("old\n", 1))
    found = there(
        """$0 exec work -- sh -c 'echo new | tee -a disk > /dev/shm/memory'
        $0 snapshot work ready; $0 stop work; $0 start work; $0 rollback work ready
        $0 exec work -- cat /dev/shm/memory; $0 stop work"""
    )
    assert found == "new\n"

    cordon("start", "work")
    assert here("cat disk") == "old\nnew\n"
    # The attempt of the QEMU that would not take that memory has left it as it was.
    for tag in unresumed:
        cordon("rollback", "work", tag)
        assert here("cat disk /dev/shm/memory") == "old\nold\n"
