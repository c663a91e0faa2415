"""What a release stored opens whole in this build."""

import pytest
from harness import TOOLS, snapshot

pytestmark = pytest.mark.slow

COUNTER = "(n=0; while :; do echo $((n += 1)) > /dev/shm/count; sleep 0.2; done) >/dev/null 2>&1 &"


@pytest.mark.parametrize("release", ["9446ebc"])
def test_what_a_release_stored_opens_whole(cordon, release):
    old = TOOLS / f"release-{release}/build/cordon"
    if not old.exists():
        pytest.skip("this checkout has no history to build the release from")
    new, cordon.program = cordon.program, old
    cordon.configure("env: [MOOD=calm]\n")
    cordon.commit({"cordon.yaml": "allow: [example.test]\n", ".gitignore": "*.log\n"})
    cordon("trust", "--yes")
    plan = cordon.json("plan")
    untouched = snapshot(cordon.project), cordon.git("for-each-ref")

    cordon.sh(
        "echo 1 > applied; git commit -q --allow-empty -m applied", "--name", "done", "--apply"
    )
    script = (
        "echo 2 > pending; echo x > .envrc; echo x > a.log; git add pending; git commit -qm two"
    )
    cordon.sh(f"{script}; git branch side; curl -s refused.test || :", "--name", "pending")
    patch, commits = (cordon("diff", "pending", *flags).stdout for flags in ([], ["--commits"]))
    record = cordon("log", "pending", "--json").stdout
    cordon("create", "kept")
    cordon("exec", "kept", "--", "sh", "-c", f"echo first > file; {COUNTER}")
    cordon("exec", "kept", "--", "sh", "-c", "echo home > ~/file; sudo rm /etc/issue")
    cordon("snapshot", "kept", "ready")
    cordon("exec", "kept", "--", "sh", "-c", "echo second > file; git stash -uq; echo third > file")
    cordon("stop", "kept")

    cordon.program = new
    assert cordon.sh("echo $MOOD").stdout == "calm\n"
    assert "example.test" in str(plan) and "example.test" in str(cordon.json("plan"))
    assert "trust" not in cordon("plan").stderr
    assert cordon("log", "pending", "--json").stdout == record and "refused.test" in str(record)
    assert "refused.test" in cordon("report", "pending").stdout

    assert cordon("diff", "pending").stdout == patch
    assert cordon("diff", "pending", "--commits").stdout == commits
    outcome = cordon.json("apply", "pending")
    assert (outcome["applied"], outcome["held"]) == (["pending"], [".envrc"])
    assert outcome["branches"] == ["cordon/pending", "cordon/pending-side"]
    cordon("undo")
    assert "pending again" in cordon("undo").stderr
    assert (snapshot(cordon.project), cordon.git("for-each-ref")) == untouched
    assert cordon.json("apply", "done")["branches"] == ["cordon/done"]

    assert "1 stash" in cordon("diff", "kept", "--stat").stdout
    assert "booted" not in cordon("start", "kept").stderr
    alive = "cat file; n=$(cat /dev/shm/count); sleep 1; test $n != $(cat /dev/shm/count)"
    assert cordon("exec", "kept", "--", "sh", "-ec", alive).stdout == "third\n"
    cordon("rollback", "kept", "ready")
    assert cordon("exec", "kept", "--", "sh", "-ec", alive).stdout == "first\n"
    cordon("apply", "kept")
    assert cordon.read("file") == "first\n"

    # Only a boot puts this build's init, and its overlay options, on the release's disks.
    cordon("stop", "kept")
    (cordon.workspaces / "kept/machine/state").write_bytes(b"from another QEMU")
    assert "booted from its disk" in cordon("start", "kept").stderr
    whole = "cat file ~/file; test ! -e /etc/issue"
    assert cordon("exec", "kept", "--", "sh", "-ec", whole).stdout == "first\nhome\n"
