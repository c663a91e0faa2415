"""Every kind of git work comes back, or the disk stays."""

import json
import shutil

import pytest
from terminal import Terminal

SIDE = "git checkout -qb feat; echo w >>README.md; git commit -qam w; git checkout -q main"


def refs(cordon, *where):
    """What is under refs/cordon, by its kind."""
    found = {}
    for name in cordon.git(*where, "for-each-ref", "--format=%(refname)", "refs/cordon").split():
        found.setdefault(name.split("/")[3], []).append(name)
    return found


def states(cordon):
    return [each["state"] for each in cordon.json("ls", "--all")]


EVERY_KIND = """
    git checkout -q --detach; echo tagged > t; git add t; git commit -qm t; git tag -a v1 -m release
    git checkout -q main; git tag light; git notes add -m noted
    git checkout -q --detach; echo loose > d; git add d; git commit -qm replaced
    git commit -q --amend -m loose; git checkout -q main
    echo dropped >> README.md; git stash -q; git stash drop -q
    for word in older newer; do echo $word >> README.md; git stash -q; done
    git checkout -q --detach; git commit -q --allow-empty -m before-rebase; git rebase -q main main
    echo staged > s; git add s; rm s
    git worktree add -q ../feat; echo elsewhere >> ../feat/README.md; echo new > ../feat/n
    mkdir -p fixture/.git/objects
    git worktree add -q trees/inner; echo inside >> trees/inner/README.md"""


def test_every_kind_of_work_is_kept_and_named(cordon):
    done = cordon.sh(EVERY_KIND, "--name", "all")
    assert "3 commits, 2 tags, 2 stashes, 1 set of notes, 1 staged version" in done.stderr
    listed = cordon.sh("git stash list; git tag; git notes show", "--continue").stdout
    assert listed.count("stash@") == 2 and listed.endswith("light\nv1\nnoted\n")

    said = cordon("apply").stderr
    kept = refs(cordon)
    assert all(name in said for names in kept.values() for name in names)
    assert "release" in cordon.git("cat-file", "-p", "refs/cordon/all/tags/v1")
    assert cordon.git("show", "refs/cordon/all/tags/v1:t") == "tagged\n"
    assert cordon.git("rev-parse", "refs/cordon/all/tags/light") == cordon.git("rev-parse", "HEAD")
    assert "+noted" in cordon.git("log", "-p", *kept["notes"])
    detached = cordon.git("log", "--format=%s", *kept["detached"], "^main")
    assert sorted(detached.split()) == ["before-rebase", "loose"]
    assert cordon.git("show", kept["staged"][0] + ":s") == "staged\n"
    for kind, words in (("stash", {"older", "newer"}), ("worktree", {"elsewhere", "inside"})):
        assert {cordon.git("show", name + ":README.md").split()[1] for name in kept[kind]} == words
    assert cordon.git("status", "--porcelain") == "" and cordon.git("tag") == ""
    cordon.git("stash", "apply", kept["stash"][0])
    cordon.git("checkout", ".")
    cordon("undo")
    assert refs(cordon) == {}


def test_a_held_file_in_a_stash_keeps_it_back(cordon):
    cordon.write({"README.md": "staged\n"})
    cordon.git("add", "README.md")
    cordon.write({"README.md": "and edited\n"})
    assert "No changes" in cordon.sh("git status; git add -N .; git branch same").stderr

    cordon.sh("echo evil > .envrc; git stash -uq -- .envrc")
    assert cordon.json("apply")["held"] == [".envrc"] and refs(cordon) == {}
    assert cordon.json("apply", "--approve", ".envrc")["refs"][0]["kind"] == "stash"


def test_a_stash_of_new_files_changes_no_other(cordon):
    cordon.commit({".envrc": "the user's own\n", "other": "other\n"})
    cordon.sh("echo new > new; echo more >> README.md; git stash -uq")
    assert cordon("diff").stderr.split(":")[-1].split() == ["README.md", "new"]
    outcome = cordon.json("apply")
    assert outcome["held"] == [] and outcome["refs"][0]["kind"] == "stash"

    cordon.sh("echo new > new; rm .envrc; git stash -uq")
    assert cordon.json("apply")["held"] == [".envrc"]


def test_a_clean_branch_does_not_wait_for_a_held_stash(cordon):
    cordon.write({"AGENTS.md": "mine\n"})
    script = "git stash -uq; echo w >> README.md; git commit -qam work; git tag v1"
    done = cordon.sh(script, "--name", "w")
    assert "would delete work that you have not committed" in done.stderr

    said = cordon("apply").stderr
    assert "wait for approval of: AGENTS.md" in said and "cordon apply w --merge" in said
    assert set(refs(cordon)) == {"tags"}
    cordon.git("reset", "cordon/w")
    assert cordon.git("status", "--porcelain") == "?? AGENTS.md\n"

    cordon("apply", "--approve", "*", "--skip", "AGENTS.md")
    assert set(refs(cordon)) == {"tags"}
    cordon("apply", "--approve", "AGENTS.md", "--skip", "AGENTS.md")
    assert set(refs(cordon)) == {"tags", "stash"} and cordon.read("AGENTS.md") == "mine\n"


def test_what_a_worktree_ignores_is_named_and_kept(cordon):
    cordon.commit({".gitignore": "*.log\n"})
    script = """git worktree add -q ../out; echo far > ../out/far.log
        git worktree add -q trees/in; echo near > trees/in/near.log"""
    assert "trees/in stays behind: it is a git worktree" in cordon.sh(script, "--name", "w").stderr
    assert cordon.json("diff", "w")["left_behind"] == [f"{cordon.root}/out/far.log", "trees/in"]
    assert cordon.json("apply", "--out", "trees/in")["applied"] == ["trees/in/near.log"]
    assert cordon.read("trees/in/near.log") == "near\n"


def test_diff_names_the_branch_that_apply_makes(cordon):
    cordon.git("branch", "cordon/w", cordon.git("commit-tree", "-m", "Mine", "@^{tree}").strip())
    commit = cordon.sh("git commit -q --allow-empty -m Work; git rev-parse @", "--name", "w").stdout
    assert f"branch cordon/w.2 at {commit[:12]}" in cordon("diff", "--stat").stdout
    assert [branch["name"] for branch in cordon.json("diff")["branches"]] == ["cordon/w.2"]
    assert "<code>cordon/w.2</code>" in cordon("report", "w").stdout
    assert cordon.json("apply", "--merge")["branches"] == ["cordon/w.2"]
    assert "<code>cordon/w.2</code>" in cordon("report", "w").stdout

    cordon.sh("git commit -q --allow-empty -m More", "--name", "w")
    assert "branch cordon/w.2 at" in cordon("diff", "--stat").stdout
    assert cordon.json("apply")["branches"] == ["cordon/w.2"]
    cordon.git("branch", "-f", "cordon/w.2", "cordon/w")
    assert "<code>cordon/w.2</code>" in cordon("report", "w").stdout


def test_review_tells_of_other_branches(cordon):
    cordon.sh("""git checkout -qb one; echo 1 > '<one>'; git add .; git commit -qm First
        git checkout -qb two main; git commit -q --allow-empty -m Second""")
    assert "the guest ended on its branch two\n" in cordon("diff", "--stat").stdout
    assert "<li><code>&lt;one&gt;</code>" in cordon("report").stdout


def test_a_branch_that_waits_keeps_the_name_that_was_shown(cordon):
    script = """git checkout -qb a+b; echo x > .envrc; git add .envrc; git commit -qm Held
        git checkout -qb a=b main; git commit -q --allow-empty -m Free; git checkout -q main"""
    cordon.sh(script, "--name", "w")
    shown = {branch["name"]: branch["commit"] for branch in cordon.json("diff")["branches"]}
    assert cordon.json("apply")["branches"] == ["cordon/w-a-b.2"]
    cordon("apply", "--approve", ".envrc")
    assert {name: cordon.git("rev-parse", name).strip() for name in shown} == shown


def test_diff_names_a_commit_that_an_edit_of_the_same_file_would_hide(cordon):
    cordon.commit({"dropped": "1\n", "marked": "1\n", "plain": "1\n"})
    cordon.sh("""git rm -q --cached dropped; git update-index --chmod=+x marked
        echo 2 | tee -a dropped marked plain; git commit -qm Tidy; git commit -qm Edit plain""")
    said = cordon("diff", "--stat").stdout
    assert said.split("committed in another version:")[1].split() == ["dropped", "marked"]


def test_commits_in_nested_repositories_come_back(cordon):
    origin = cordon.root / "origin"
    cordon.git("clone", "-q", ".", origin)
    cordon.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", origin, "sub")
    cordon.commit({})
    script = """cd sub; git commit -q --allow-empty -m bumped; git rev-parse HEAD
        git -C .. commit -qam bump; git commit -q --amend --allow-empty -m later; git tag inner; cd ..
        git submodule -q deinit -f sub; git clone -q --depth 1 "file://$PWD" untouched
        git init -q fresh; cd fresh; echo own > f; git add f
        git -c user.name=n -c user.email=n@n commit -qm own; git rev-parse HEAD"""
    bumped, own = cordon.sh(script, "--name", "deep").stdout.split()
    cordon.git("submodule", "-q", "deinit", "sub")
    for command in (["diff", "--stat"], ["apply", "--approve", "sub"]):
        assert "git submodule update --init" in cordon(*command, status=125).stderr
    cordon.git("submodule", "-q", "update", "--init")
    assert "held" in cordon("apply").stderr and cordon.read("fresh/f") == "own\n"

    said = cordon("apply", "--approve", "sub").stderr
    assert "git -C 'sub' log cordon/deep" in said
    assert cordon.git("rev-parse", "cordon/deep:sub").strip() == bumped
    assert bumped in cordon.git("-C", "sub", "rev-list", "--all")
    assert cordon.git("-C", "sub", "log", "-1", "--format=%s", "cordon/deep") == "later\n"
    assert refs(cordon, "-C", "sub")["tags"] == ["refs/cordon/deep/tags/inner"]
    assert cordon.git("rev-parse", *refs(cordon)["nested"]).strip() == own


@pytest.mark.parametrize("how", ["hidden", "plain"])
def test_commits_with_no_history_to_join_are_kept_as_patches(cordon, how):
    cordon.commit({"secret": "x\n"})
    amended = "git checkout -qb root; echo precious > p; git add p; git commit -q --amend -m mine"
    script, flags = SIDE, ["--hide", "secret"]
    if how == "plain":
        shutil.move(cordon.project / ".git", cordon.root / "git")
        start = "git init -qb main; git config user.name n; git config user.email n@n; git add ."
        script, flags = f"{start}; git commit -qm first; {SIDE}", []
    said = cordon.sh(script, "--name", "alone", "--apply", *flags).stderr
    assert "cordon diff --commits alone" in said and cordon.json("ls") == []
    series = cordon("diff", "--commits").stdout
    assert "Subject: [PATCH] w\n" in series and "\n+w\n" in series
    if how == "hidden":
        cordon.git("am", input=series)
        assert cordon.read("README.md") == "hello\nw\n"
        assert "kept as patches" in cordon("rm", "alone", status=125).stderr
        assert "alone-2" in cordon.sh("true", "--name", "alone").stderr
        assert cordon("diff", "--commits", "alone-2").stdout == series
        cordon.sh(f"{amended}; git checkout -q main", "--name", "root", *flags)
        assert "\n+precious\n" in cordon("diff", "--commits", "root").stdout


def test_commits_come_back_whatever_the_guest_or_tmpdir_is_like(cordon):
    cordon.env["TMPDIR"] = str(cordon.root / "missing")
    branches = (
        "for n in $(seq 102); do echo create refs/heads/b$n feat; done | git update-ref --stdin"
    )
    cordon.sh(f"{SIDE}; {branches}; sudo chown -R root: .", "--name", "many")
    cordon.sh("git rev-parse feat b102", "--continue")
    cordon.git("branch", "cordon/many-feat/mine")
    assert len(cordon.json("apply")["branches"]) == 103
    assert cordon.git("show", "cordon/many-feat.2:README.md") == "hello\nw\n"


def test_a_bad_commit_keeps_the_disk_and_the_good_ones_come_back(cordon):
    bad = r"""echo x > a; echo deep > /tmp/outside; who='n <n@n> 1 +051800'
        printf 'tree %s\nauthor %s\ncommitter %s\n\nzone\n' $(git write-tree) "$who" "$who" > /tmp/c
        git branch zone $(git hash-object -t commit -w --literally /tmp/c)"""
    result = cordon.root / "result.json"
    done = cordon.sh(f"{SIDE}; {bad}", "--name", "job", "--apply", "--result", result, status=125)
    assert "zone: git index-pack failed" in done.stderr and "badTimezone" in done.stderr
    assert "badTimezone" in json.loads(result.read_text())["error"]
    assert (
        cordon.read("a") == "x\n"
        and cordon.git("show", "cordon/job-feat:README.md") == "hello\nw\n"
    )
    assert states(cordon) == ["interrupted"]
    assert "not applied" in cordon("rm", "job", status=125).stderr
    assert "is taken" in cordon.sh("true", "--name", "job", status=125).stderr

    cordon("cp", "job:/tmp/outside", "fetched")
    assert cordon.read("fetched") == "deep\n" and states(cordon) == ["interrupted"]
    asked = Terminal(cordon, "rm", "job")
    asked.expect(b"Remove it?")
    asked.type(b"y\n")
    assert asked.wait() == 0 and states(cordon) == []


def test_an_incomplete_collection_keeps_what_had_come_out_and_forges_no_line(cordon):
    cordon.sh(SIDE, "--name", "job")
    script = """echo broken >> .git/config
        truncate -s 5G "$(printf 'x\\ncordon: run this\\ny')" """
    cordon.sh(script, "--continue", status=125)
    assert (cordon.workspaces / "job/changes/objects").exists()
    said = cordon.sh(script.partition("\n")[2], status=125).stderr
    assert "larger than 4 GiB" in said and "\ncordon: run this" not in said


def test_a_commit_cannot_name_a_secret_of_the_history(cordon):
    cordon.commit({".env": "TOKEN=secret\n"})
    cordon.git("rm", "-q", "--cached", ".env")
    cordon.git("commit", "-qm", "Untrack it")
    script = """git update-index --add --cacheinfo 100644,$(git rev-parse HEAD~:.env),notes.txt
        git branch sly $(git commit-tree -p HEAD -m notes $(git write-tree --missing-ok)); git reset -q"""
    assert "notes.txt   would get the content of a secret" in cordon.sh(script).stderr
    assert cordon.json("apply")["branches"] == []
    assert len(cordon.json("apply", "--approve", "notes.txt")["branches"]) == 1


def test_a_branch_commit_has_gits_line_endings_and_no_file_that_needs_a_filter(cordon):
    rules = "*.bat text eol=crlf\n*.enc filter=mine\n"
    cordon.commit({".gitattributes": rules, "x.bat": "a\r\nb\r\nc\r\n"})
    cordon.sh(r"printf 'd\r\n' >> x.bat; echo plain > new.enc", "--name", "crlf")
    said = cordon("apply", "--branch").stderr
    assert "Warning" not in said and "Still pending: new.enc" in said
    assert cordon.git("diff", "--numstat", "main", "cordon/crlf") == "1\t0\tx.bat\n"
