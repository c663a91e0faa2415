"""Changes out: diff, apply, merge, undo and discard."""

import json
import os
import shutil
import subprocess

from harness import snapshot
from terminal import Terminal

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
    assert "first closed. 6 files changed (+3 -2)." in done.stderr
    assert "cordon apply first" in done.stderr
    assert snapshot(cordon.project, git=True) == before
    assert "@@ -1 +1,2 @@\n hello\n+x\n" in cordon("diff").stdout
    assert " M README.md      | +1 -0\n" in cordon("diff", "--stat").stdout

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
    outside = (cordon.project / "a").rename(cordon.project.parent / "outside")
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
    assert "Left behind: .env, __pycache__, id_rsa, node_modules, x.log." in done.stderr
    assert "id_rsa stays behind" in done.stderr
    assert paths(cordon) == [".gitignore", "app.js", "dist/app", "sly"]
    cordon("apply")
    assert cordon.read("dist/app") == "guest\n"
    assert {name: cordon.read(name) for name in kept} == kept


def test_what_is_left_behind_is_named_and_can_be_had(cordon):
    cordon.commit({".gitignore": ".env*\ndist/\nnode_modules/\n"})
    cordon.write({".env": "mine\n"})
    script = """echo local > .env.local; echo theirs > .env; mkdir -p dist/a node_modules/m
        echo small > dist/a/small; head -c 17M /dev/zero > dist/big; echo x > node_modules/m/i.js"""
    result = cordon.root / "result.json"
    said = cordon.sh(script, "--name", "left", "--result", result).stderr
    assert "`cordon apply left --out PATH`" in said and "brings back: node_modules\n" in said
    left = [".env", ".env.local", "dist", "node_modules"]
    assert json.loads(result.read_text())["changes"]["left_behind"] == left
    cordon.sh("true", "--continue")

    assert cordon.json("apply", "--out", ".env.local")["applied"] == [".env.local"]
    assert "only part of dist" in cordon("apply", "--out", "dist").stderr
    assert (cordon.read(".env.local"), cordon.read("dist/a/small")) == ("local\n", "small\n")
    assert "too large" in cordon("apply", "--out", "dist/big", status=125).stderr
    assert "cache folders" in cordon("apply", "--out", "node_modules", status=125).stderr
    assert "--approve" in cordon("apply", "--out", ".env", status=125).stderr
    assert cordon.read(".env") == "mine\n" and not (cordon.workspaces / "left/changes").exists()

    asked = Terminal(cordon, "rm", "left")
    asked.expect(b"removed with it: .env\r")
    asked.expect(b"[y/N]")
    asked.type(b"n\r")
    assert asked.wait() == 125
    cordon("apply", "--out", ".env", "--approve", ".env")
    assert cordon.read(".env") == "theirs\n"
    assert cordon("rm", "left").stderr == ""


def test_files_that_the_guests_git_counts_come_back(cordon):
    cordon.commit({".gitignore": "lib/\n*.gen\n"})
    script = """mkdir -p src/venv src/lib; echo 1 | tee src/venv/create.py src/venv/junk a.gen b.gen
        ln -s create.py src/venv/link; git add -f src/venv/create.py src/venv/link a.gen
        echo '*.gen' > .gitignore; echo 1 > src/lib/util.ts"""
    cordon.sh(script)
    cordon.sh("true", "--continue")
    outcome = cordon.json("apply")
    assert outcome["applied"] == [".gitignore", "src/venv/create.py", "src/venv/link"]
    assert outcome["held"] == ["a.gen", "src/lib/util.ts"]
    assert cordon.json("apply", "--approve", "*")["applied"] == outcome["held"]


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


def test_undo_goes_back_through_twenty_applies(cordon):
    cordon("create", "work")
    for number in range(22):
        cordon("exec", "work", "--", "sh", "-c", f"echo {number} > count")
        cordon("apply", "work")
    for number in range(20, 0, -1):
        cordon("undo")
        assert cordon.read("count") == f"{number}\n"
    assert "no apply to undo" in cordon("undo", status=125).stderr
    assert "-1\n+21\n" in cordon("diff", "work").stdout


def test_undo_loses_neither_later_work_nor_what_it_takes_back(cordon):
    script = "git commit -q --allow-empty -m first; echo 1 > one; mkdir -p empty/too used"
    cordon.sh(script, "--name", "day", "--apply")
    assert (cordon.project / "empty/too").is_dir()
    cordon.sh("echo 2 > two", "--name", "day", "--apply")
    cordon.write({"used/mine": "mine\n"})
    cordon("undo")
    assert "pending again, as day-2" in cordon("undo").stderr
    assert sorted(os.listdir(cordon.project)) == [".git", "README.md", "used"]
    assert cordon.read("used/mine") == "mine\n"

    cordon.git("gc", "-q", "--prune=now")
    cordon("apply", "day")
    cordon("apply", "day-2")
    assert cordon.read("one") + cordon.read("two") == "1\n2\n"
    assert cordon.git("log", "-1", "--format=%s", "cordon/day") == "first\n"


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
