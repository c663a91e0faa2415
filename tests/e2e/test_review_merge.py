"""`apply --merge`. A test runs one guest, and takes each merge back to try its set on another host."""

import json

import pytest
from harness import snapshot
from terminal import Terminal

POEM = "".join(f"line {number}\n" for number in range(30))
FILES = {"poem": POEM, "old": "old\n", "staged": POEM, "both": "both\n", "other": "other\n"}
WORK = """
sed -i 's/line 1$/guest/' poem; git rm -q old; echo new > new; echo guest >> both
git add poem new both; git commit -qm One; echo two > two; git add two; git commit -qm Two
echo loose > loose; echo more >> two
"""


def look(cordon):
    """All that a merge may change."""
    git_dir = cordon.project / cordon.git("rev-parse", "--git-dir").strip()
    return (
        snapshot(cordon.project),
        cordon.git("for-each-ref"),
        cordon.git("ls-files", "--stage", "-t"),
        cordon.git("status", "--porcelain", "--branch"),
        (git_dir / "HEAD").read_text(),
        sorted(path.name for glob in ("MERGE*", "index.*") for path in git_dir.glob(glob)),
    )


def status(cordon):
    return cordon.git("status", "--porcelain").splitlines()


def commit_of(cordon, name):
    return cordon.git("rev-parse", name).strip()


def undo(cordon, before):
    cordon("undo")
    assert look(cordon) == before


def refused(cordon, *flags, status=1):
    before = look(cordon)
    said = cordon("apply", "w", "--merge", *flags, status=status).stderr
    assert look(cordon) == before
    return said


def test_commits_land_among_the_users_own_work(cordon):
    cordon.commit(FILES)
    cordon.write({"staged": POEM + "staged\n", "both": "both\nstaged\n"})
    cordon.git("add", "staged", "both")
    cordon.write({"both": "both\nstaged\nunstaged\n", "mine": "mine\n"})
    cordon.sh("git restore --staged staged;" + WORK, "--name", "w")
    cordon.write({"poem": POEM.replace("line 15", "meanwhile")})
    cordon.git("add", "poem")
    cordon.write({"poem": cordon.read("poem") + "unstaged\n"})
    for hook in ("reference-transaction", "post-merge", "post-index-change", "post-checkout"):
        (cordon.project / ".git/hooks" / hook).write_text(f"#!/bin/sh\ntouch {cordon.root}/ran\n")
        (cordon.project / ".git/hooks" / hook).chmod(0o755)
    cordon.env |= {
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": "core.hooksPath",
        "GIT_CONFIG_VALUE_0": "/dev/null",
    }
    before = look(cordon)

    merge = cordon.json("apply", "--merge")["merge"]
    assert (merge["result"], merge["branch"], merge["switched"]) == ("fast-forward", "main", False)
    assert merge["commit"] == commit_of(cordon, "main") == commit_of(cordon, "cordon/w")
    assert status(cordon) == ["MM poem", "M  staged", " M two", "?? loose", "?? mine"]
    assert cordon.git("show", ":poem") == POEM.replace("line 15", "meanwhile").replace(
        "line 1\n", "guest\n"
    )
    merged = look(cordon)
    assert cordon.json("apply", "--merge")["merge"]["result"] == "up-to-date"
    nothing = cordon.json("apply")
    assert (nothing["applied"], nothing["conflicts"], nothing["merge"]) == ([], [], None)

    cordon.git("add", "two")
    assert "two was staged after the merge" in cordon("undo", status=1).stderr
    cordon.git("reset", "-q", "two")
    undo(cordon, before)

    assert "cordon apply w --merge" in cordon("apply").stderr
    applied = look(cordon)
    cordon("apply", "--merge")
    assert look(cordon) == merged
    undo(cordon, applied)
    undo(cordon, before)

    assert "commits land whole" in refused(cordon, "--skip", "new")
    assert "commits land whole" in refused(cordon, "--only", "loose")
    assert "choose one" in refused(cordon, "--branch", status=125)
    (cordon.project / ".git/index.lock").touch()
    assert "index.lock" in refused(cordon, status=125)
    (cordon.project / ".git/index.lock").unlink()
    (cordon.project / ".git/rebase-merge").mkdir()
    assert "git rebase --abort" in refused(cordon, status=125)
    assert not (cordon.root / "ran").exists()


def test_a_host_that_has_moved_on(cordon):
    cordon.commit(FILES)
    start = commit_of(cordon, "HEAD")
    cordon.sh("git checkout -qb feat/x;" + WORK, "--name", "w")

    before = look(cordon)
    assert "git push -u origin feat/x" in cordon("apply", "--merge").stderr
    assert commit_of(cordon, "feat/x") == commit_of(cordon, "cordon/w") == commit_of(cordon, "@")
    assert commit_of(cordon, "main") == start == commit_of(cordon, "@{-1}")
    undo(cordon, before)

    # A branch of that name is moved forward, but never away from commits of its own.
    cordon.git("branch", "feat/x")
    before = look(cordon)
    assert cordon.json("apply", "--merge")["merge"]["branch"] == "feat/x"
    undo(cordon, before)

    # Git follows the rename, and the name is taken.
    mine = cordon.git("commit-tree", "-m", "Mine", "@^{tree}").strip()
    cordon.git("branch", "-f", "feat/x", mine)
    cordon.git("mv", "poem", "verse")
    cordon.commit({"other": "moved on\n"})
    before = look(cordon)
    merge = cordon.json("apply", "--merge")["merge"]
    assert (merge["result"], merge["branch"]) == ("merge-commit", "feat/x.2")
    assert cordon.git("rev-parse", "@^1", "@^2") == cordon.git("rev-parse", "main", "cordon/w")
    assert status(cordon) == [" M two", "?? loose"] and "guest" in cordon.read("verse")
    undo(cordon, before)

    cordon.git("mv", "verse", "AGENTS.md")
    cordon.commit({})
    assert "held files: AGENTS.md" in refused(cordon)

    cordon.git("reset", "-q", "--hard", start)
    cordon.commit({"poem": POEM.replace("line 1\n", "host\n"), "old": "still wanted\n"})
    before = look(cordon)
    assert "conflict in old, poem" in refused(cordon)
    assert cordon.json("apply", "--merge", "--markers")["marked"] == ["old", "poem"]
    assert status(cordon) == ["M  both", "A  new", "UD old", "UU poem", "AM two", "?? loose"]
    assert commit_of(cordon, "MERGE_HEAD") == commit_of(cordon, "cordon/w")
    assert "<<<<<<<" in cordon.read("poem")
    undo(cordon, before)

    cordon("apply", "--merge", "--markers")
    cordon.git("commit", "-qa", "--no-edit")
    assert commit_of(cordon, "@^2") == commit_of(cordon, "cordon/w")
    assert "HEAD has moved" in cordon("undo", status=1).stderr


def test_the_closing_question_offers_a_merge(cordon):
    script = "echo obey > AGENTS.md; git add .; git commit -qm Held; git rm -q AGENTS.md;"
    script += "echo new > new; git add new; git commit -qm Gone"
    before, result = look(cordon), cordon.root / "result.json"
    terminal = Terminal(cordon, "run", "--name", "w", "--result", result, "--", "sh", "-c", script)
    terminal.expect(b"Apply? [m]erge  [y]es")
    terminal.type(b"m\n")
    terminal.expect(b"held files: AGENTS.md")
    terminal.expect(b"[K]eep for later ")
    terminal.type(b"k\n")
    assert terminal.wait() == 0 and look(cordon) == before
    changes = json.loads(result.read_text())["changes"]
    assert (changes["awaited"], changes["merge"]) == (["AGENTS.md"], None)

    cordon("apply", "--merge", "--approve", "AGENTS.md")
    assert cordon.git("log", "-2", "--format=%s") == "Gone\nHeld\n" and status(cordon) == []


@pytest.mark.slow
def test_wherever_head_is(cordon):
    cordon.commit(FILES)
    cordon.commit({"later": "later\n", "poem": POEM + "later\n"})
    cordon.sh(WORK, "--name", "w")

    def lands_on(branch, result):
        before = look(cordon)
        merge = cordon.json("apply", "--merge")["merge"]
        assert (merge["branch"], merge["result"]) == (branch, result)
        assert commit_of(cordon, "main") != commit_of(cordon, "@") == merge["commit"]
        assert status(cordon) == [" M two", "?? loose"]
        undo(cordon, before)

    cordon.git("checkout", "-q", "--detach")
    lands_on(None, "fast-forward")
    cordon.git("checkout", "-qb", "older", "main~")
    lands_on("older", "fast-forward")
    cordon.commit({"other": "diverged\n"})
    lands_on("older", "merge-commit")

    cordon.write({"new": "mine\n"})
    cordon.git("add", "new")
    (cordon.project / "new").unlink()
    assert "staged is in the way of the merge: new" in refused(cordon)
    cordon.git("reset", "-q", "--hard", "main")
    cordon("apply", "--branch")
    assert "`cordon undo` first" in refused(cordon, status=125)


@pytest.mark.slow
def test_an_unborn_branch_and_a_name_unfit_for_a_shell(cordon):
    cordon.project = cordon.root / "fresh"
    cordon.project.mkdir()
    cordon.git("init", "-q", "-b", "main")
    cordon.write({"mine": "mine\n"})
    before = look(cordon)
    cordon.sh("git add mine; git commit -qm First", "--name", "first")
    assert cordon.json("apply", "--merge")["merge"]["branch"] == "main" and status(cordon) == []
    undo(cordon, before)

    cordon.sh("git checkout -qb '$(id)'; git add mine; git commit -qm First", "--name", "w")
    assert "git push -u origin from-w" in cordon("apply", "w", "--merge").stderr
    assert cordon.git("branch", "--show-current") == "from-w\n" and status(cordon) == []
    undo(cordon, before)


@pytest.mark.slow
def test_a_lasting_workspace_in_a_linked_worktree(cordon):
    cordon.commit(FILES)
    cordon.git("worktree", "add", "-qb", "side", cordon.root / "linked")
    first, cordon.project = cordon.project, cordon.root / "linked"
    cordon("create", "w")
    cordon("exec", "w", "--", "sh", "-ec", "git checkout -qb feat;" + WORK)
    cordon("apply", "w")
    cordon("exec", "w", "--", "touch", "newer")
    cordon.git("checkout", "-qb", "feat", cwd=first)

    before = look(cordon)
    assert cordon.json("apply", "w", "--merge")["merge"]["branch"] == "feat.2"
    assert status(cordon) == [" M two", "?? loose", "?? newer"]
    assert cordon.git("status", "--porcelain", cwd=first) == ""
    undo(cordon, before)

    cordon("apply", "w", "--merge")
    cordon("exec", "w", "--", "sh", "-ec", "git add -A; git commit -qm Rest")
    merge = cordon.json("apply", "w", "--merge")["merge"]
    assert (merge["branch"], merge["result"], status(cordon)) == ("feat.2", "fast-forward", [])


@pytest.mark.slow
def test_with_no_commits_to_merge(cordon):
    cordon.sh("echo new > new; git add new; git commit -qm New", "--name", "w", "--no-history")
    assert "git am" in refused(cordon, status=125)
    cordon("rm", "--yes", "w")

    # Nor are the commits of an earlier run of that name taken for this one's.
    cordon.sh("git commit -q --allow-empty -m Unwanted", "--name", "w", "--apply")
    cordon.sh("echo loose > loose", "--name", "w")
    assert "no commits to merge" in cordon("apply", "--merge").stderr
    assert status(cordon) == ["?? loose"]


@pytest.mark.slow
def test_line_endings_folders_and_a_sparse_checkout(cordon):
    crlf = POEM.replace("\n", "\r\n")
    cordon.commit(
        {".gitattributes": "*.txt eol=crlf\n", "a.txt": crlf, "file": "1\n", "far/x": "x"}
    )
    cordon.git("sparse-checkout", "set", "file.d", "--skip-checks")
    script = """sed -i 's/line 1\\r/guest\\r/' a.txt; rm file; mkdir file; echo 2 > file/in
        ln -s a.txt link; git add --sparse -A; git commit -qm Work"""
    cordon.sh(script, "--name", "w")
    cordon.git("mv", "a.txt", "b.txt")
    cordon.commit({})
    before = look(cordon)
    cordon("apply", "--merge")
    assert (cordon.project / "b.txt").read_bytes() == crlf.replace("line 1\r", "guest\r").encode()
    assert status(cordon) == [] and "S far/x" in cordon.git("ls-files", "-t")
    undo(cordon, before)

    cordon.commit({"b.txt": crlf.replace("line 1\r", "host\r")})
    before = look(cordon)
    assert cordon.json("apply", "--merge", "--markers")["marked"] == ["b.txt"]
    cordon.git("merge", "--abort")
    undo(cordon, before)


@pytest.mark.slow
def test_a_file_that_only_the_commits_change(cordon):
    cordon.commit(FILES)
    cordon.commit({"poem": POEM + "later\n"})
    script = """start=$(git rev-parse @); git reset -q --hard @~; echo more >> both
        sed -i 's/line 1$/unseen/' poem; echo quiet > other; seq 20000 > old; git commit -qam Work
        git restore --source $start poem other old"""
    cordon.sh(script, "--name", "w")
    piped = cordon("diff")
    assert "unseen" not in piped.stdout and "commits:\n  old\n  other\n  poem\n" in piped.stderr
    cordon.env["GIT_PAGER"] = "cat"
    terminal = Terminal(cordon, "diff")
    for text in (b"not shown: old", b"+quiet", b"+unseen"):
        terminal.expect(text)
    assert terminal.wait() == 0

    assert "left out: poem." in refused(cordon, "--skip", "poem")
    assert "left out: other." in refused(cordon, "--skip", "other")
    assert "left out: old, other, poem." in refused(cordon, "--only", "both")
    assert cordon.json("apply", "--merge", "--only", ".")["applied"] == ["both"]
    assert "unseen" in cordon.git("show", "@:poem") and cordon.read("poem") == POEM + "later\n"


@pytest.mark.slow
def test_a_guest_that_ends_on_a_branch_of_the_users(cordon):
    cordon.commit({"hooks/pre-commit": "#!/bin/sh\n"})
    cordon.git("config", "includeIf.onbranch:release.path", "release")
    cordon.write({".git/release": "[core]\nhooksPath = hooks\n"})
    cordon.git("branch", "release")
    script = "git checkout -qB release; echo id >> hooks/pre-commit; git commit -nqam Hook"
    terminal = Terminal(cordon, "run", "--name", "w", "--", "sh", "-c", script)
    terminal.expect(b"Apply? [m]erge into release and switch to it  [y]es")
    terminal.type(b"k\n")
    assert terminal.wait() == 0
    assert "held files: hooks/pre-commit" in refused(cordon)

    def suggests_a_push():
        said = cordon("apply", "--merge", "--approve", "hooks").stderr
        assert "Switched to the branch release." in said
        cordon("undo")
        return "git push" in said

    assert not suggests_a_push()
    cordon.git("branch", "-D", "release")
    assert suggests_a_push()
    cordon.git("update-ref", "refs/remotes/team/fork/release", "HEAD")
    assert not suggests_a_push()
