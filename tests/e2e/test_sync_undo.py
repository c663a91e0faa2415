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


def check_open_merge(cordon, name):
    assert cordon.json("apply", name, "--merge", "--markers")["marked"] == ["README.md"]
    assert cordon.git("status", "-s") == "UU README.md\nA  new\n" and cordon.read("new") == "new\n"
    lines = [line.split()[0] for line in cordon.read("README.md").splitlines()]
    assert lines == ["<<<<<<<", "host", "=======", "guest", ">>>>>>>"]
    cordon.git("merge", "--abort")


@pytest.mark.slow
def test_a_merge_that_is_tried_again_has_the_content_and_the_markers(cordon):
    cordon("create", "work")
    inside(cordon, "echo guest >README.md; echo new >new; git add -A; git commit -qm guest")
    cordon.commit({"README.md": "host\n"})
    check_open_merge(cordon, "work")
    check_open_merge(cordon, "work")
    cordon("undo")
    cordon("sync", "work")
    home = cordon.json("undo")["pending_in"]
    check_open_merge(cordon, "work")
    check_open_merge(cordon, home)


@pytest.mark.slow
def test_an_amended_commit_that_the_user_has_built_on_gets_markers(cordon):
    cordon("create", "work")
    inside(cordon, "echo draft >README.md; git commit -qam one")
    cordon("apply", "work", "--merge")
    cordon.commit({"README.md": "host\n"})
    inside(cordon, "echo guest >README.md; echo new >new; git add -A; git commit -q --amend -m two")
    check_open_merge(cordon, "work")
