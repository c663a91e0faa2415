"""`sync` carries commits both ways."""

import pytest

TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
HELD = ".github/workflows/ci.yml"
EVERY_OBJECT = "git --no-replace-objects cat-file --batch-all-objects --batch | tr -d '\\0'"


def inside(cordon, script):
    return cordon("exec", "work", "--", "sh", "-ec", script).stdout


def commit_inside(cordon, path):
    script = f"echo guest >>{path}; git add {path}; git commit -qm {path}; git rev-parse HEAD"
    return inside(cordon, script).strip()


def tip(cordon, name="HEAD"):
    return cordon.git("rev-parse", name).strip()


def outcomes(synced):
    return {
        ref["name"].removeprefix("refs/"): ref["as"] or ref["outcome"] for ref in synced["sent"]
    }


def test_commits_go_both_ways(cordon):
    cordon("create", "work")
    cordon.commit({HELD: "mine\n", ".env": "PASSWORD=by-name\n", "slip": TOKEN})
    cordon.git("tag", "-a", "v1", "-m", "One")
    cordon.git("switch", "-qc", "topic")
    cordon.commit({"slip": "mended\n"})
    said = cordon("sync", "work").stderr
    assert f"topic ({tip(cordon)[:7]}), main" in said and "work is now on topic" in said
    assert "left out .env (newly committed" in said and "versions of .env, slip" in said
    seen = inside(cordon, "git status -sb; git rev-parse main v1 HEAD; ls -A; git show main:slip")
    assert seen.split()[:11] == [
        *("##", "topic", tip(cordon, "main"), tip(cordon, "v1"), tip(cordon)),
        *(".git", ".github", "README.md", "slip", "cordon", "withheld"),
    ]
    objects = inside(cordon, EVERY_OBJECT)
    assert "mended" in objects and TOKEN not in objects and "by-name" not in objects

    # Both sides move on. The user's workflow is no part of what the guest's commit is judged by.
    theirs = commit_inside(cordon, "own")
    cordon.commit({HELD: "mine, again\n"})
    synced = cordon.json("sync", "work")
    assert outcomes(synced) == {"heads/topic": "host/topic", "HEAD": "diverged"}
    assert (synced["received"], synced["held"]) == (["cordon/work"], [])
    assert inside(cordon, "git rev-parse HEAD host/topic").split() == [theirs, tip(cordon)]
    assert tip(cordon, "cordon/work") == theirs
    assert cordon.git("status", "--porcelain") == "" and not (cordon.project / "own").exists()
    cordon("undo")
    assert "cordon/work" not in cordon.git("branch")

    inside(cordon, "git add -A; git merge -q --autostash --no-edit host/topic")
    commit_inside(cordon, "AGENTS.md")
    synced = cordon.json("sync", "work")
    assert (synced["sent"], synced["received"], synced["held"]) == ([], [], ["AGENTS.md"])


@pytest.mark.slow
def test_a_checkout_follows_only_where_nothing_is_lost(cordon):
    cordon.write({"draft": "one\n"})
    cordon.git("add", "draft")
    cordon("create", "work")
    cordon.commit({"draft": "two\n"})
    inside(cordon, "echo staged >own; git add own")
    assert outcomes(cordon.json("sync", "work")) == {"heads/main": "moved", "HEAD": "same"}
    cordon.git("commit", "-q", "--amend", "-m", "Reworded")
    cordon("sync", "work")
    assert inside(cordon, "git log -1 --format=%s; git status -s") == "Reworded\nA  own\n"

    inside(cordon, "echo guest >draft; git tag v1 HEAD^")
    cordon.commit({"draft": "three\n"})
    cordon.git("tag", "v1")
    assert outcomes(cordon.json("sync", "work", status=1)) == {
        "heads/main": "host/main",
        "HEAD": "busy",
        "tags/v1": "host/tags/v1",
    }
    inside(cordon, "git checkout -q draft")
    assert outcomes(cordon.json("sync", "work")) == {"heads/main": "moved", "HEAD": "same"}
    assert inside(cordon, "git status -s") == "A  own\n"

    cordon.commit({"private": "a list of customers\n"})
    cordon.configure("hide: [private]\n")
    synced = cordon.json("sync", "work")
    assert synced["sent"] == [] and "no history" in synced["refused"]
    assert "customers" not in inside(cordon, EVERY_OBJECT)


@pytest.mark.slow
def test_a_merge_goes_in_and_its_undo_loses_nothing(cordon):
    cordon("create", "work")
    theirs = commit_inside(cordon, "own")
    cordon.commit({HELD: "mine\n"})
    mine = tip(cordon)
    assert cordon.json("sync", "work")["received"] == ["cordon/work"]
    assert cordon.json("apply", "work", "--merge")["merge"]["result"] == "merge-commit"
    synced = cordon.json("sync", "work")
    assert outcomes(synced) == {"heads/main": "moved", "HEAD": "same"} and not synced["received"]
    merge = tip(cordon)
    assert inside(cordon, "git rev-parse HEAD HEAD^2; git status -s").split() == [merge, theirs]

    cordon("undo")
    cordon("undo")
    assert cordon.git("for-each-ref", "--format=%(objectname)").split() == [mine]
    synced = cordon.json("sync", "work")
    assert (synced["received"], synced["held"]) == (["cordon/work"], [])
    assert tip(cordon, "cordon/work") == merge


@pytest.mark.slow
def test_commits_land_on_the_branch_that_the_user_has_gone_to(cordon):
    cordon("create", "work")
    commit_inside(cordon, "own")
    cordon.git("switch", "-qc", "topic")
    assert outcomes(cordon.json("sync", "work")) == {"heads/topic": "moved", "HEAD": "diverged"}
    assert cordon.json("apply", "work", "--merge")["merge"]["branch"] == "topic"


@pytest.mark.slow
def test_a_look_at_the_guests_commits_does_not_make_them_the_users(cordon):
    cordon("create", "work")
    theirs = commit_inside(cordon, "own")
    cordon("sync", "work")
    for how in ("--no-guess", "--detach"):
        cordon.git("switch", "-q", how, "cordon/work")
        synced = cordon.json("sync", "work", status=1)
        assert synced["sent"] == [] and "switch to a branch of your own" in synced["refused"]
        cordon.git("switch", "-q", "main")
        assert cordon.json("sync", "work")["updated"] == []
        assert inside(cordon, "git status -sb; cat own") == "## main\nguest\n"

    cordon.git("switch", "-q", "cordon/work")
    watch = cordon.start("sync", "work", "--watch")
    assert "nothing goes in: you are on cordon/work" in watch.stderr.readline()
    cordon.git("switch", "-q", "main")
    assert "up to date" in watch.stderr.readline()
    watch.terminate()
    watch.wait()

    cordon.git("branch", "-qD", "cordon/work")
    assert cordon("rm", "work", status=None).returncode != 0
    cordon("apply", "work", "--merge")
    assert tip(cordon) == theirs


@pytest.mark.slow
def test_a_commit_brings_nothing_past_the_rules(cordon):
    cordon("create", "work")
    cordon.commit({"AGENTS.md": "rejected\n"})
    rejected = tip(cordon)
    cordon("sync", "work")
    cordon.write({"AGENTS.md": "wanted\n"})
    cordon.git("commit", "-qa", "--amend", "--no-edit")
    cordon("sync", "work")

    def offer(*parents):
        made = f"git commit-tree -p {' -p '.join(parents)} -m Work {rejected}^{{tree}}"
        inside(cordon, f"git update-ref refs/heads/w $({made})")
        synced = cordon.json("sync", "work")
        return synced["received"], synced["held"], synced["approved"]

    waits = ([], ["AGENTS.md"], [])
    assert offer("main", rejected) == waits
    assert offer(rejected) == waits
    cordon.git("branch", "kept", rejected)
    assert offer("main", rejected) == waits
    assert offer(rejected, "main") == waits

    cordon.configure("approve: [AGENTS.md]\n")
    assert offer("main", rejected) == (["cordon/work-w"], [], ["AGENTS.md"])

    cordon.commit({".env": "PASSWORD=by-name\n", "app/.env": "PASSWORD=also-by-name\n"})
    (cordon.project / ".env").unlink()
    cordon.write({"app/.env": f"PASSWORD=also-by-name\nTOKEN={TOKEN}\n"})
    assert "versions of .env, app/.env" in cordon("sync", "work").stderr
    assert "by-name" not in inside(cordon, EVERY_OBJECT)
    assert inside(cordon, "git status -s") == ""


@pytest.mark.slow
def test_without_history_only_files_go_in(cordon):
    cordon("create", "work", "--no-history")
    cordon.commit({"new": "new\n"})
    synced = cordon.json("sync", "work")
    assert (synced["updated"], synced["sent"]) == (["new"], [])
    assert inside(cordon, "git rev-list --all --count") == "1\n"


@pytest.mark.slow
def test_a_watch_follows_refs_and_is_one_undo(cordon):
    cordon("create", "work")
    watch = cordon.start("sync", "work", "--watch")
    assert "up to date" in watch.stderr.readline()
    cordon.git("branch", "idea")
    assert "idea" in watch.stderr.readline()
    for path in ("one", "two"):
        theirs = commit_inside(cordon, path)
        assert "on cordon/work" in watch.stderr.readline()
        assert tip(cordon, "cordon/work") == theirs
    cordon("undo")
    assert "cordon/work" not in cordon.git("branch")
    assert "no apply to undo" in cordon("undo", status=None).stderr


@pytest.mark.slow
def test_what_is_said_when_nothing_is_taken(cordon):
    cordon.configure("approve: [AGENTS.md]\n")
    cordon("create", "work")
    assert cordon.json("diff")["files"] == []
    cordon("diff", "--json", "mistyped", status=125)

    inside(cordon, "echo guest >>README.md")
    cordon("diff", "work")
    commit_inside(cordon, "AGENTS.md")
    said = cordon("sync", "work").stderr
    assert "stay there" in said and "applying" not in said and "up to date" not in said

    cordon("diff", "work")
    assert "Approved in advance" in cordon("apply", "work", "--merge").stderr
    said = cordon("apply", "work", "--merge").stderr
    assert "Nothing was applied" in said and "Approved" not in said
    cordon("rm", "--yes", "work")
    assert cordon.json("diff")["files"] == []
