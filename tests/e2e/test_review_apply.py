"""Changes out: diff, apply, merge, undo and discard."""

import json
import os
import shutil
import subprocess

from harness import SOURCE, snapshot

POEM = "".join(f"line {n}\n" for n in range(20))


def paths(cordon, *name):
    return [file["path"] for file in cordon.json("diff", *name)["files"] if not file["applied"]]


def test_changes_wait_for_apply_and_can_be_undone(cordon):
    cordon.commit({"old/a": "a\n", "old/b": "b\n", "gone": "x\n", "private": "1\n"})
    (cordon.project / "private").chmod(0o600)
    (cordon.project / "old").chmod(0o750)
    before = snapshot(cordon.project, git=True)
    script = "echo x >> README.md; mv old new; echo 2 > private; rm gone; touch new/a; mkfifo pipe"
    done = cordon.sh(script + "; echo : > tool; chmod 4755 tool", "--name", "first")
    assert "first closed. 8 files changed (+5 -4)." in done.stderr
    assert "cordon apply first" in done.stderr
    assert snapshot(cordon.project, git=True) == before
    assert "@@ -1 +1,2 @@\n hello\n+x\n" in cordon("diff").stdout
    assert " M README.md | +1 -0\n" in cordon("diff", "--stat").stdout

    assert cordon.json("apply", "--skip", "tool")["skipped"] == ["tool"]
    assert (cordon.read("README.md"), cordon.read("new/b")) == ("hello\nx\n", "b\n")
    assert (cordon.project / "private").stat().st_mode & 0o7777 == 0o600
    assert sorted(os.listdir(cordon.project)) == [".git", "README.md", "new", "private"]
    assert paths(cordon) == ["tool"]

    cordon.write({"new/b": "mine\n"})
    assert "new/b changed after the apply" in cordon("undo", status=1).stderr
    assert cordon.read("README.md") == "hello\nx\n"
    cordon.write({"new/b": "b\n"})
    cordon("undo")
    assert snapshot(cordon.project, git=True) == before
    assert (cordon.project / "old").stat().st_mode & 0o777 == 0o750
    assert "no apply to undo" in cordon("undo", status=125).stderr

    cordon("apply")
    assert (cordon.project / "tool").stat().st_mode & 0o7100 == 0o100
    assert "no pending changes" in cordon("apply", status=125).stderr
    cordon("undo")
    cordon("discard")
    assert "no pending changes" in cordon("diff", status=125).stderr
    assert snapshot(cordon.project, git=True) == before


def test_edits_on_both_sides_merge_or_conflict(cordon):
    cordon.commit({"apart": POEM, "same": POEM, "blob": b"\0a", "doomed": "x\n", "dir/f": "x\n"})
    cordon.sh(
        "sed -i 's/line 1$/guest/' apart same; printf '\\0b' > blob; rm -r doomed dir; : > dir"
    )
    cordon.write(
        {"apart": POEM.replace("line 18", "host"), "same": POEM.replace("line 1\n", "host\n")}
    )
    cordon.write({"blob": b"\0c", "doomed": "edited\n", "dir/mine": "x\n"})
    before = snapshot(cordon.project)

    refused = cordon("apply", "--json", status=1)
    assert json.loads(refused.stdout)["conflicts"] == ["blob", "dir", "doomed", "same"]
    assert all(way in refused.stderr for way in ("--markers", "--skip", "--branch"))
    cordon("apply", "--markers", status=1)
    assert snapshot(cordon.project) == before

    outcome = cordon.json("apply", "--markers", "--skip", "blob", "--skip", "d*")
    assert (outcome["merged"], outcome["marked"]) == (["apart"], ["same"])
    assert cordon.read("apart") == POEM.replace("line 18", "host").replace("line 1\n", "guest\n")
    assert "<<<<<<< yours\nhost\n=======\nguest\n>>>>>>> guest\n" in cordon.read("same")
    cordon("undo")
    assert snapshot(cordon.project) == before


def test_apply_follows_no_link_and_rolls_back_a_failure(cordon):
    cordon.commit({"a/x": "1\n", "z/x": "1\n"})
    cordon.sh("echo 2 > a/x; echo 2 > a/new; echo 2 > z/x")
    before = snapshot(cordon.project)
    outside = (cordon.project / "a").rename(cordon.root / "outside")
    (cordon.project / "a").symlink_to(outside)
    cordon("apply", "--markers", status=1)
    assert snapshot(outside) == {"x": ("file", False, b"1\n")}

    (cordon.project / "a").unlink()
    outside.rename(cordon.project / "a")
    (cordon.project / "z").chmod(0o555)
    assert "nothing was applied: cannot write z/x" in cordon("apply", status=125).stderr
    assert snapshot(cordon.project) == before
    (cordon.project / "z").chmod(0o755)
    cordon("apply")
    assert cordon.read("a/new") == cordon.read("z/x") == "2\n"


def test_ignored_files_stay_behind_unless_asked_for(cordon):
    cordon.commit({".gitignore": "node_modules\n.env\ndist\n*.log\n", "app.js": "1\n"})
    kept = {"node_modules/m/i.js": "host\n", ".env": "A=1\n", "id_rsa": "key\n", "dist/old": "0\n"}
    cordon.write(kept | {"dist/app": "stale\n"})
    script = """mkdir -p node_modules/m dist __pycache__
        for f in node_modules/m/i.js .env id_rsa dist/app x.log app.js __pycache__/a.pyc sly; do
            echo guest > $f
        done
        echo sly >> .gitignore; mkdir -p .git/info; echo sly >> .git/info/exclude"""
    done = cordon.sh(script, "--out", "./dist/")
    assert "5 ignored or cache paths left behind" in done.stderr
    assert "id_rsa stays behind" in done.stderr
    assert paths(cordon) == [".gitignore", "app.js", "dist/app", "sly"]
    cordon("apply")
    assert cordon.read("dist/app") == "guest\n"
    assert {name: cordon.read(name) for name in kept} == kept


def test_answers_given_in_advance(cordon):
    result = cordon.root / "result.json"
    cordon.sh("echo x > a; echo x > .envrc", "--apply", "--result", result, "--name", "one")
    changes = json.loads(result.read_text())["changes"]
    assert (changes["applied"], changes["held"], changes["pending"]) == (["a"], [".envrc"], True)
    cordon("apply", "--yes")
    cordon("review", "--yes")
    cordon.sh("echo x > b", "--discard")
    assert sorted(snapshot(cordon.project)) == ["README.md", "a"]

    run = cordon.start(
        "run",
        "--apply",
        "--name",
        "two",
        "--",
        "sh",
        "-c",
        "echo g > a; echo; cat",
        stdin=subprocess.PIPE,
    )
    run.stdout.readline()
    cordon.write({"a": "host\n"})
    assert "conflict in a" in run.communicate("")[1]
    assert (run.returncode, cordon.read("a")) == (125, "host\n")
    assert "one, two" in cordon("apply", status=125).stderr


def test_a_killed_apply_or_undo_leaves_one_tree_or_the_other(cordon):
    shim = cordon.root / "kill.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", shim, SOURCE / "tests/kill-at.c"], check=True)
    cordon.commit({"edit": "1\n", "file": "1\n", "folder/x": "1\n"})
    cordon.sh(
        """git commit -q --allow-empty -m work; echo 2 > edit; rm -r file folder
        mkdir -p file/deep; echo 2 > file/deep/x; ln -s edit folder""",
        *("--name", "crash"),
    )

    def state():
        folders = sorted(top for top, _, _ in os.walk(cordon.project) if "/.git" not in top)
        branch = (cordon.project / ".git/refs/heads/cordon/crash").exists()
        pending = (cordon.workspaces / "crash/changes").exists()
        return snapshot(cordon.project), folders, branch, pending

    def survives(command, step):
        # Clearing away what the last kill left would count as steps, and shift the rest.
        for draft in cordon.cordon_home.glob("state/undo/*.draft"):
            shutil.rmtree(draft)
        options = cordon.env.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
        env = {"LD_PRELOAD": str(shim), "KILL_AT": str(step), "ASAN_OPTIONS": options}
        status = cordon(command, env=env, status=None).returncode
        assert status in (0, -9)
        return status == 0

    old = state()
    cordon("apply")
    new = state()
    assert (old[2:], new[2:]) == ((False, True), (True, False))
    for command, start, back in (("undo", new, "apply"), ("apply", old, "undo")):
        step, torn = 1, 0
        while not survives(command, step):
            torn += state() not in (old, new)
            cordon("ls")
            assert state() in (old, new), step
            if state() != start:
                cordon(back)
            step += 1
        assert torn >= 8 and state() != start, (command, step)
    assert state() == new


def test_a_plain_folder_and_a_newer_format(cordon):
    shutil.rmtree(cordon.project / ".git")
    cordon.sh("echo x > a", "--name", "plain")
    assert "not a git repository" in cordon("apply", "--branch", status=125).stderr
    manifest = cordon.workspaces / "plain/changes/manifest.json"
    text = manifest.read_text()
    manifest.write_text(json.dumps(json.loads(text) | {"version": 99}))
    assert "newer" in cordon("apply", status=125).stderr
    manifest.write_text(text)
    cordon("apply")
    assert cordon.read("a") == "x\n"
