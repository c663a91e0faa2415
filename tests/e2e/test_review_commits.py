"""Commits come back with their ids; nothing else of .git does."""

import pytest
from terminal import Terminal


def branches(cordon):
    lines = cordon.git(
        "for-each-ref", "--format=%(refname:short) %(objectname)", "refs/heads/cordon"
    )
    return dict(line.split() for line in lines.splitlines())


def test_commits_keep_their_ids_and_settings_stay_behind(cordon):
    marker = cordon.root / "ran"
    done = cordon.sh(
        f"""git checkout -qb topic; echo a > a; git add a; git commit -qm one
        git checkout -q main; echo b > b; git add b; git commit -qm two
        git merge -q --no-edit topic; git rev-parse HEAD topic
        for key in core.fsmonitor filter.x.clean diff.x.command; do git config $key 'touch {marker}'; done
        mkdir -p .git/hooks .git/info; echo '* filter=x diff=x' | tee .gitattributes > .git/info/attributes
        printf '#!/bin/sh\\ntouch {marker}' > .git/hooks/post-checkout; chmod +x .git/hooks/*""",
        *("--name", "work"),
    )
    head, topic = done.stdout.split()
    assert "3 files changed (+3 -0), 3 commits, 1 held." in done.stderr
    assert "+++ b/b" in cordon("diff", "--commits").stdout
    assert head not in cordon.git("cat-file", "--batch-all-objects", "--batch-check")
    main, config = cordon.git("rev-parse", "main"), cordon.read(".git/config")

    cordon("apply", "--approve", ".gitattributes")
    assert branches(cordon) == {"cordon/work": head, "cordon/work-topic": topic}
    assert (cordon.git("rev-parse", "main"), cordon.read(".git/config")) == (main, config)
    for command in (["status"], ["diff"], ["checkout", "-q", "main"], ["fsck", "--strict"]):
        cordon.git(*command)
    assert not marker.exists()

    cordon.git("branch", "-f", "cordon/work-topic", "main")
    assert "cordon/work-topic has moved" in cordon("undo", status=1).stderr
    cordon.git("branch", "-f", "cordon/work-topic", topic)
    cordon("undo")
    assert branches(cordon) == {}


def test_held_files_in_any_commit_keep_the_branch_back(cordon):
    cordon.commit({".claude/settings.json": "lax\n"})
    cordon.commit({".claude/settings.json": "strict\n"})
    cordon.git(
        "branch", "cordon/sly", cordon.git("commit-tree", "-m", "mine", "HEAD^{tree}").strip()
    )
    mine = branches(cordon)
    cordon.write({"key.pem": "mine\n"})
    cordon.sh(
        """echo evil > .envrc; ln -s /etc out; echo x > key.pem; git add .; git commit -qm add
        git rm -q .envrc out key.pem; echo a > a; git add a; git commit -qm remove
        git checkout -qb old HEAD~3; echo harmless >> .claude/settings.json
        git commit -qam stale; git checkout -q main""",
        *("--name", "sly"),
    )
    diff = Terminal(cordon, "diff", env={"PAGER": "cat"})
    assert diff.wait() == 0
    assert b"+harmless" in diff.output and b"-strict" in diff.output

    outcome = cordon.json("apply")
    assert outcome["applied"] == ["a"]
    assert outcome["held"] == [".claude/settings.json", ".envrc", "key.pem", "out"]
    cordon("apply", "--approve", ".envrc")
    cordon("apply", "--branch")
    assert branches(cordon) == mine
    assert cordon.json("apply", "--approve", "*")["branches"] == ["cordon/sly.2", "cordon/sly-old"]
    assert branches(cordon)["cordon/sly"] == mine["cordon/sly"]


def test_branch_commits_the_leftovers_and_leaves_the_work_tree(cordon):
    cordon.commit({"gone": "old\n", "untouched": "x\n"})
    cordon.write({"README.md": "unfinished\n", "untouched": "unfinished\n"})
    script = "echo a > a; git add a; git commit -qm one; git rev-parse HEAD; rm gone"
    done = cordon.sh(
        script + "; echo x >> README.md; ln -s a link; echo x > .envrc", "--name", "pr"
    )
    status = cordon.git("status", "--porcelain")

    said = cordon("apply", "--branch").stderr
    assert "git push -u origin cordon/pr" in said
    assert "had not committed, in: README.md\n" in said
    assert cordon.git("status", "--porcelain") == status
    assert cordon.git("rev-parse", "cordon/pr^") == done.stdout
    assert cordon.git("diff", "--name-status", "main", "cordon/pr").split() == [
        *("M", "README.md", "A", "a", "D", "gone", "A", "link")
    ]
    cordon("apply", "--branch", "--approve", ".envrc")
    assert cordon.git("show", "cordon/pr:.envrc") == "x\n"
    assert cordon.git("rev-parse", "cordon/pr^^") == done.stdout


def test_a_commit_that_would_write_into_git_stays_behind_but_files_do_not(cordon):
    bad = """blob=$(git hash-object -w README.md); echo x > a
        tree=$(printf '100644 blob %s\\t.GIT\\n' $blob | git mktree)
        git branch bad $(git commit-tree -p HEAD -m bad $tree)"""
    assert "hasDotgit" in cordon.sh(bad, "--apply", status=125).stderr
    assert (cordon.read("a"), branches(cordon)) == ("x\n", {})
    assert "No changes" not in cordon.sh(bad.replace("x > a", "y > b"), "--discard").stderr
    assert [each["state"] for each in cordon.json("ls")] == ["interrupted"]


def test_first_commit_of_a_repository(cordon):
    cordon.git("update-ref", "-d", "refs/heads/main")
    done = cordon.sh("git commit -qm first; git rev-parse HEAD", "--apply", "--name", "new")
    assert branches(cordon) == {"cordon/new": done.stdout.strip()}


def test_a_branch_called_cordon_is_not_in_the_way(cordon):
    cordon.git("branch", "cordon")
    script = "echo a > a; git add a; git commit -qm one; git rev-parse HEAD"
    head = cordon.sh(script, "--name", "work").stdout
    assert cordon.json("apply")["branches"] == ["cordon-runs/work"]
    assert cordon.git("rev-parse", "cordon-runs/work") == head


def test_a_submodule_that_the_guest_moved_is_no_edit_of_the_users(cordon):
    cordon.git("clone", "-q", cordon.project, cordon.root / "lib")
    cordon.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", cordon.root / "lib")
    cordon.commit({})
    cordon.sh("git -C lib commit -q --allow-empty -m more; git commit -qam bump", "--name", "job")
    said = cordon("apply", "--branch", "--approve", "lib").stderr
    assert "cordon/job" in said and "had not committed" not in said


def test_a_committed_version_cannot_hide_behind_the_work_trees(cordon):
    script = "echo evil | tee a; echo same > b; git add .; git commit -qm x; echo nice > a"
    cordon.sh(script)
    done = cordon("diff")
    assert "+nice" in done.stdout and "evil" not in done.stdout
    assert done.stderr.split("committed in another version:\n")[1].split() == ["a"]


@pytest.mark.parametrize(
    "merge, held",
    [
        ("git merge -q --no-edit strict", [".envrc"]),
        ("git merge -q --no-edit plain", []),
        ("git merge -q --no-edit -s ours plain", []),
        ("git merge -q --no-edit -s ours strict", [".envrc"]),
        ("git merge -q --no-edit -s ours plain strict", [".envrc", "AGENTS.md"]),
        ("git merge -q --no-edit -s ours without", [".envrc"]),
        ("git reset -q $(git commit-tree -m m -p strict -p main main^{tree})", [".envrc"]),
    ],
)
def test_a_merge_that_drops_a_change_to_a_held_file_is_held(cordon, merge, held):
    cordon.commit({".envrc": "lax\n"})
    for branch, files in ("strict", {".envrc": "strict\n"}), ("plain", {"a": "a\n"}):
        cordon.git("checkout", "-qb", branch, "main")
        cordon.commit(files)
    cordon.git("checkout", "-qb", "without", "main")
    cordon.git("rm", "-q", ".envrc")
    cordon.commit({})
    cordon.git("checkout", "-q", "main")
    cordon.commit({"AGENTS.md": "the user's own\n"})

    cordon.sh(merge, "--name", "work")
    diff = Terminal(cordon, "diff", env={"PAGER": "cat"})
    assert diff.wait() == 0
    assert (b"+lax" in diff.output) == (held != [] and merge != "git merge -q --no-edit strict")
    outcome = cordon.json("apply")
    assert outcome["held"] == held
    assert outcome["branches"] == ([] if held else ["cordon/work"])
    if held:
        assert cordon.json("apply", "--approve", "*")["branches"] == ["cordon/work"]


@pytest.mark.slow
def test_merges_with_many_bases_are_judged_in_little_memory(cordon):
    # The two parents of each of 2,500 merges have the same 100 bases.
    script = r"""commit() {
            printf 'commit refs/heads/b\nmark :%s\ncommitter A <a@a> %s +0000\ndata 0\n' $1 $1
            echo from $2; shift 2
            for parent; do echo merge :$parent; done
        }
        start=$(git rev-parse HEAD)
        {
            for n in $(seq 100); do commit $n $start; done
            for n in 201 202; do commit $n :1 $(seq 2 100); done
            for n in $(seq 1001 3500); do commit $n :201 202; done
            commit 3501 :1001 $(seq 1002 3500)
        } | git fast-import --quiet"""
    cordon.sh(script, "--name", "work")
    assert cordon.peak_memory("apply") < 48 << 20
    assert cordon.git("rev-list", "--count", "main..cordon/work-b") == "2603\n"
