"""A guest that rewrites commits, or moves among the user's, and what `--merge` and `--continue` do."""

import pytest

POEM = "".join(f"line {number}\n" for number in range(30))
AMEND = "sed -i '/DEBUG/d; s/first/better/' poem; git rm -q bad; git commit -qa --amend -m Better"
DRAFT = (
    "echo DEBUG >> poem; sed -i '1s/.*/first/' poem; echo bad > bad; git add .; git commit -qm A"
)
BETTER = POEM.replace("line 0", "better")


def commit_draft(cordon):
    cordon.commit({"poem": POEM.replace("line 0", "first") + "DEBUG\n", "bad": "bad\n"})


def inside(cordon, script):
    return cordon("exec", "w", "--", "sh", "-ec", script).stdout


def check_committed(cordon, poem):
    assert cordon.git("status", "--porcelain") == ""
    assert cordon.read("poem") == poem and not (cordon.project / "bad").exists()


def test_an_amend_lands_as_it_was_shown(cordon):
    cordon.commit({"poem": POEM})
    commit_draft(cordon)
    start = cordon.git("rev-parse", "@")
    cordon.sh(AMEND, "--name", "w")

    said = cordon("apply", "--merge").stderr
    check_committed(cordon, BETTER)
    assert cordon.git("rev-parse", "@^1") == start and "both versions" in said
    cordon.git(*said.split("only the guest's: git ")[1].split("\n")[0].split())
    check_committed(cordon, BETTER)
    assert cordon.git("rev-parse", "@") == cordon.git("rev-parse", "cordon/w")
    cordon.git("reset", "--soft", "@{1}")
    cordon("undo")

    cordon("apply")
    cordon("apply", "w", "--merge")
    check_committed(cordon, BETTER)
    cordon("undo")
    cordon("undo")

    cordon.commit({"poem": cordon.read("poem").replace("line 15", "mine"), "mine": "mine\n"})
    said = cordon("apply", "--merge").stderr
    check_committed(cordon, BETTER.replace("line 15", "mine"))
    assert cordon.read("mine") == "mine\n" and "both versions" in said and "reset" not in said


def test_an_amend_of_the_users_detached_head_lands_as_it_was_shown(cordon):
    cordon.commit({"poem": POEM})
    commit_draft(cordon)
    cordon.git("checkout", "-q", "--detach")
    assert "no longer has your commit" in cordon.sh(AMEND).stderr
    assert cordon.json("apply", "--merge")["merge"]["branch"] is None
    check_committed(cordon, BETTER)
    assert cordon.json("undo")["restored"] == ["bad", "poem"]


@pytest.mark.slow
def test_a_lasting_guest_rewrites_what_was_merged_or_synced(cordon):
    cordon.commit({"poem": POEM})
    cordon("create", "w")
    inside(cordon, DRAFT)
    cordon("apply", "w", "--merge")
    cordon.git("branch", "-D", "cordon/w")
    inside(cordon, AMEND)
    cordon("apply", "w", "--merge")
    check_committed(cordon, BETTER)

    inside(cordon, "sed -i s/better/best/ poem; git commit -qam Best")
    assert "both versions" not in cordon("apply", "w", "--merge").stderr
    check_committed(cordon, POEM.replace("line 0", "best"))

    commit_draft(cordon)
    assert "diverged" not in cordon("sync", "w").stderr
    inside(cordon, AMEND)
    cordon("apply", "w", "--merge")
    check_committed(cordon, BETTER)


def detach_after_create(cordon):
    cordon.commit({"poem": POEM})
    cordon("create", "w")
    cordon.git("checkout", "-q", "--detach")
    commit_draft(cordon)
    cordon("sync", "w")


@pytest.mark.slow
def test_a_guest_rewrites_a_head_that_the_user_detached_later(cordon):
    detach_after_create(cordon)
    inside(cordon, AMEND)
    cordon("apply", "w", "--merge")
    check_committed(cordon, BETTER)


@pytest.mark.slow
def test_an_undo_does_not_forget_that_the_user_is_detached(cordon):
    detach_after_create(cordon)
    inside(cordon, commit("undone"))
    cordon("apply", "w", "--merge")
    cordon.git("branch", "-D", "cordon/w")
    cordon("sync", "w")
    cordon("undo")
    inside(cordon, f"git reset -q --hard @~2; {commit('other')}")
    cordon("apply", "w", "--merge")
    check_committed(cordon, POEM)


def commit(name):
    return f"echo {name} > {name}; git add {name}; git commit -qm {name}"


def test_a_commit_that_the_guest_left_out_is_shown_before_it_is_merged(cordon):
    cordon.commit({"check": "needed\n"})
    said = cordon.sh(f"git reset -q @~; {commit('doc')}").stderr
    assert f"no longer has your commit {cordon.git('rev-parse', '@')[:12]}" in said
    assert "-needed" in cordon("diff", "--commits").stdout.split("against your commit")[1]


@pytest.mark.slow
@pytest.mark.parametrize("head", ["main", "--detach"])
def test_a_reset_of_the_users_is_no_rewrite_of_the_guests(cordon, head):
    cordon.git("checkout", "-q", head)
    cordon("create", "w")
    cordon.commit({"mine": "mine\n"})
    cordon("sync", "w")
    cordon.git("branch", "wip")
    cordon.git("reset", "-q", "--hard", "@~")
    cordon("sync", "w")
    inside(cordon, commit("b"))
    cordon.git("merge", "-q", "wip")
    assert "rewrote" not in cordon("apply", "w", "--merge").stderr
    assert cordon.git("show", "@:mine", "@:b") == "mine\nb\n"


@pytest.mark.slow
def test_a_switch_does_not_merge_one_branch_of_the_users_into_another(cordon):
    def lands_alone(branch):
        merge = cordon.json("apply", "w", "--merge")["merge"]
        assert (merge["branch"], merge["result"]) == (branch, "fast-forward")
        assert cordon.git("status", "--porcelain") == ""

    cordon.git("branch", "release")
    cordon.commit({"later": "later\n"})
    cordon("create", "w")
    inside(cordon, f"git checkout -qb feat; {commit('feat')}")
    lands_alone("feat")
    cordon("sync", "w")
    inside(cordon, f"git checkout -q main; {commit('hotfix')}")
    lands_alone("main")
    cordon("rm", "--yes", "w")

    cordon("create", "w")
    inside(cordon, f"git checkout -q release; {commit('one')}")
    cordon("apply", "w")
    inside(cordon, commit("two"))
    lands_alone("release")


@pytest.mark.slow
@pytest.mark.parametrize(("away", "back"), [("-b feat", "main"), ("--detach", "--detach main")])
@pytest.mark.parametrize("first", ["main", "--detach"])
def test_another_branch_of_the_guests_rewrites_nothing(cordon, first, away, back):
    cordon.git("checkout", "-q", first)
    cordon("create", "w")
    cordon.git("checkout", "-q", "main")
    cordon("sync", "w")
    inside(cordon, f"git checkout -q {away}; {commit('feat')}")
    cordon("apply", "w", "--branch")
    cordon.git("merge", "-q", "cordon/w")
    inside(cordon, f"git checkout -q {back}; {commit('b')}")
    assert "both versions" not in cordon("apply", "w", "--merge").stderr
    assert cordon.git("show", "@:feat", "@:b") == "feat\nb\n"


@pytest.mark.slow
def test_a_branch_from_an_older_commit_is_not_merged_with_the_users(cordon):
    cordon.commit({"poem": POEM})
    commit_draft(cordon)
    cordon.sh(f"git checkout -qb fix; {AMEND}", "--name", "w")
    cordon.commit({"mine": "mine\n"})
    merge = cordon.json("apply", "--merge")["merge"]
    assert (merge["branch"], merge["result"]) == ("fix", "fast-forward")
    check_committed(cordon, BETTER)
    assert cordon.git("show", "main:mine") == "mine\n"


def test_what_the_user_commits_before_a_continue_is_not_the_guests_to_drop(cordon):
    cordon.sh("echo one > one; git add one; git commit -qm One", "--name", "w")
    for name in (".envrc", "AGENTS.md"):
        cordon.commit({name: "mine\n"})
        script = "echo two >> one; git commit -qm Two one; git rev-parse host/main"
        done = cordon.sh(script, "--continue")
        assert done.stdout == cordon.git("rev-parse", "main") and "HEAD has moved" in done.stderr
    assert "both versions" not in cordon("apply", "--merge").stderr
    assert cordon.git("show", "@:.envrc", "@:AGENTS.md", "@:one") == "mine\nmine\none\ntwo\ntwo\n"
    assert cordon.git("status", "--porcelain") == ""


def test_a_continued_run_is_on_the_branch_that_it_made(cordon):
    cordon.sh("git checkout -qb fix; echo work > work", "--name", "w")
    assert cordon.sh("git branch --show-current", "--continue").stdout == "fix\n"
    cordon.sh("git add work; git commit -qm Work", "--continue")
    assert cordon.json("apply", "--merge")["merge"]["branch"] == "fix"


@pytest.mark.slow
def test_files_that_follow_from_where_head_is_are_explained(cordon):
    cordon.commit({"poem": POEM})
    cordon.git("branch", "old")
    commit_draft(cordon)
    said = cordon.sh("git checkout -q old").stderr
    assert f"HEAD (old) moved to {cordon.git('rev-parse', 'old')[:12]}" in said
    script = "git checkout -q old; echo other > poem; git commit -qam Other; git rebase main || :"
    assert "in the middle of a rebase" in cordon.sh(script).stderr
    assert "The guest's" not in cordon.sh("echo more >> poem; git add poem").stderr

    cordon("create", "w")
    inside(cordon, "git checkout -qb feat")
    cordon.commit({"mine": "mine\n"})
    cordon("sync", "w")
    inside(cordon, "git reset -q main; touch new")
    assert "The guest's" not in cordon("diff", "w").stderr
    inside(cordon, "git reset -q --hard @~")
    assert "HEAD (feat) moved to" in cordon("diff", "w").stderr
