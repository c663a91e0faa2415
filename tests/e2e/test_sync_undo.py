"""`undo`, and a merge that is tried again, after `sync` has changed the guest's files."""

import pytest


def inside(cordon, script):
    return cordon("exec", "work", "--", "sh", "-ec", script).stdout


@pytest.mark.slow
def test_undo_keeps_what_a_sync_has_taken_from_the_guest(cordon):
    cordon("create", "work")
    inside(cordon, "echo guest >>README.md; echo new >new")
    cordon("apply", "work")
    cordon("sync", "work")
    assert cordon.json("undo")["pending_in"] == "work"

    cordon("apply", "work")
    cordon.git("stash", "-u")
    cordon("sync", "work")
    cordon.git("stash", "pop")
    home = cordon.json("undo")["pending_in"]
    assert home != "work" and cordon.git("status", "-s") == inside(cordon, "git status -s") == ""
    cordon("apply", home)
    assert (cordon.read("README.md"), cordon.read("new")) == ("hello\nguest\n", "new\n")
