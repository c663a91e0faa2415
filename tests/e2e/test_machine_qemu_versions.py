"""The main job and hibernation, on Debian 13 with the newest QEMU that it offers."""

import subprocess

import pytest
from harness import TOOLS

pytestmark = pytest.mark.slow

SCRIPT = """qemu-system-x86_64 --version
"$0" run --apply -- sh -c 'echo edited >> README.md; git commit -qam edited'
"$0" create work
"$0" exec work -- sh -c 'echo remembered > /dev/shm/memory'
"$0" snapshot work ready; "$0" stop work; "$0" start work; "$0" rollback work ready
"$0" exec work -- cat /dev/shm/memory
"$0" rm work
"$0" doctor || :"""


def test_the_newest_qemu_runs_saves_and_resumes(cordon):
    host = ["bwrap", "--dev-bind", "/", "/", "--ro-bind", TOOLS / "newest-qemu/usr", "/usr"]
    host += ["--ro-bind", "/dev/null", "/etc/ld.so.cache"]
    cordon.own_templates()
    done = subprocess.run(
        [*host, "dash", "-ec", SCRIPT, cordon.program],
        cwd=cordon.project,
        env=cordon.env,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    assert int(done.stdout.split()[3].partition(".")[0]) >= 11
    assert "\nremembered\n" in done.stdout and "\nok    guest " in done.stdout
    assert cordon.read("README.md") == "hello\nedited\n"
