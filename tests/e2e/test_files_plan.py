"""What would go into a guest, as `cordon plan` tells it. No machine is started."""

import os
import shutil

import pytest
from harness import snapshot


def reasons(plan):
    return {out["path"]: out["reason"] for out in plan["left_out"]}


def test_names_what_stays_out_and_why(cordon):
    cordon.commit({".gitignore": "build/\n*.log\n.env\n", "tests/fixture.pem": "tracked"})
    credentials = ["a/ID_RSA", "a/b/.env.local", ".aws/credentials", "prod.tfstate.backup", ".env"]
    ordinary = [".env.example", "db/001_init.sql", ":(odd) [name]*", "new\nline"]
    cordon.write(dict.fromkeys([*credentials, *ordinary, "build/x", "a/x.log", "notes/x"], "x"))
    cordon.write({"locked": "x"})
    (cordon.project / "locked").chmod(0)
    os.mkfifo(cordon.project / "pipe")
    before = snapshot(cordon.project / ".git")

    plan = cordon.json("plan", "--hide", "notes/", cwd=cordon.project / "a")

    assert plan["project"] == str(cordon.project)
    assert plan["files"] == sorted([".gitignore", "README.md", "tests/fixture.pem", *ordinary])
    assert reasons(plan) == dict.fromkeys(credentials, "credential") | {
        "build": "ignored",
        "a/x.log": "ignored",
        "notes": "hidden",
        "pipe": "special",
        "locked": "unreadable",
    }
    assert plan["tracked_credentials"] == ["tests/fixture.pem"]
    assert plan["history"]
    assert snapshot(cordon.project / ".git") == before
    text = cordon("plan", "--all").stdout
    assert "looks like a credential" in text and "tests/fixture.pem" in text
    assert "new\nline" not in text


def test_include_brings_only_what_it_names(cordon):
    cordon.commit({".gitignore": "out/\n"})
    cordon.write(dict.fromkeys([".env", "out/a/x", "out/a/y.key", "out/b"], "x"))
    plan = cordon.json("plan", "--include", ".env", "--include", "./out/a/", "--hide", "x")
    assert plan["files"] == [".env", ".gitignore", "README.md", "out/a/y.key"]
    assert plan["included"] == [".env", "out/a"]
    assert reasons(plan) == {"out/b": "ignored", "out/a/x": "hidden"}
    assert "--ro" in cordon("plan", "--include", "../home", status=125).stderr
    assert "nothing is there" in cordon("plan", "--include", "missing").stderr


def test_hiding_what_git_knows_drops_the_history(cordon):
    cordon.commit({"old/secret.txt": "x", "current.txt": "x"})
    cordon.git("rm", "-rq", "old")
    cordon.commit({})
    for pattern, history in [("current.txt", False), ("old/", False), ("never", True)]:
        assert cordon.json("plan", "--hide", pattern)["history"] == history


def test_home_and_root_are_refused(cordon):
    for folder in (cordon.home, cordon.root, "/"):
        assert "home folder" in cordon("plan", cwd=folder, status=125).stderr
    assert "home folder" in cordon("plan", "--ro", cordon.home, status=125).stderr
    # A repository of dotfiles does not make the whole home the project.
    cordon.git("init", "-q", cwd=cordon.home)
    (cordon.home / "work").mkdir()
    assert cordon.json("plan", cwd=cordon.home / "work")["project"] == str(cordon.home / "work")


def test_a_plain_folder_has_the_same_withholding(cordon):
    shutil.rmtree(cordon.project / ".git")
    cordon.write({".gitignore": "*.o\n", "a/x.o": "", "a/x.c": "", ".env": ""})
    plan = cordon.json("plan", env={"CORDON_HOME": str(cordon.project / "own")})
    assert plan["files"] == [".gitignore", "README.md", "a/x.c"]
    assert not plan["history"]
    assert "--from needs" in cordon("plan", "--from", "HEAD", status=125).stderr


def point_at(cordon, other, how):
    dot_git, target = cordon.project / ".git", other / ".git"
    if how in ("file", "link"):
        shutil.rmtree(dot_git)
    if how == "file":
        dot_git.write_text(f"gitdir: {target}\n")
    elif how == "link":
        dot_git.symlink_to(target)
    elif how == "commondir":
        (dot_git / "commondir").write_text(f"{target}\n")
        (dot_git / "gitdir").write_text(f"{dot_git}\n")
    elif how == "alternates":
        (dot_git / "objects/info/alternates").write_text(f"{target}/objects\n")
    else:
        (dot_git / "objects/pack").rmdir()
        (dot_git / "objects/pack").symlink_to(target / "objects/pack")


@pytest.mark.parametrize("how", ["file", "link", "commondir", "alternates", "packs"])
def test_a_git_that_leads_elsewhere_is_not_followed_unless_trusted(cordon, how):
    other = cordon.root / "other"
    cordon.git("clone", "-q", "--no-local", cordon.project, other)
    point_at(cordon, other, how)
    assert str(other) in cordon("plan").stderr
    plan = cordon.json("plan")
    assert (plan["files"], plan["history"]) == (["README.md"], False)
    assert str(other) in cordon("trust", "--yes").stderr
    assert cordon.json("plan")["history"]


def test_a_way_out_of_git_cannot_be_concealed(cordon):
    cordon.git("clone", "-q", "--no-local", ".", cordon.root / "other")
    cordon.write({"sub/file": ""})
    objects = cordon.project / ".git/objects"

    def followed():
        return cordon.json("plan", cwd=cordon.project / "sub")["history"]

    (cordon.project / ".git/.#COMMIT_EDITMSG").symlink_to("editor@host.1")
    assert followed()
    # This dangles for cordon, in sub/, but not for git, which runs in the root.
    (objects / "pack").rmdir()
    (objects / "pack").symlink_to("/proc/self/cwd/../other/.git/objects/pack")
    assert not followed()
    objects.chmod(0o311)
    assert not followed()
    objects.chmod(0o755)
    (objects / "pack").unlink()
    assert followed()
    (cordon.project / ".git/commondir").write_text("/proc/self/cwd/../.git\n")
    assert not followed()


def test_named_pipes_do_not_stall_git(cordon):
    cordon.write({"sub/file": ""})
    os.mkfifo(cordon.project / "sub/.gitignore")
    assert "./sub: a named pipe" in cordon("plan", status=125).stderr
    (cordon.project / "sub/.gitignore").unlink()
    assert cordon.json("plan")["history"]
    os.mkfifo(cordon.project / ".git/packed-refs")
    assert not cordon.json("plan")["history"]


def test_listing_runs_nothing_that_the_repository_names(cordon):
    marker = cordon.root / "ran"
    cordon.commit({".gitattributes": "* filter=x diff=x\n"})
    cordon.write({"README.md": "HELLO\n", ".git/hooks/post-index-change": f"#!/bin/sh\n>{marker}"})
    (cordon.project / ".git/hooks/post-index-change").chmod(0o755)
    for key in ("core.fsmonitor", "filter.x.clean", "filter.x.smudge", "diff.x.textconv"):
        cordon.git("config", key, f"touch {marker}; cat")
    cordon.git("config", "core.worktree", cordon.home)
    for flags in ([], ["--no-history"], ["--from", "main"]):
        assert cordon.json("plan", *flags)["files"] == [".gitattributes", "README.md"]
    assert not marker.exists()
    cordon.git("--work-tree=.", "status")
    assert marker.exists()


def test_an_image_that_is_not_there_is_named(cordon):
    assert 'would not start: there is no image "typo"' in cordon("plan", "--image", "typo").stderr
    assert "would not start" not in cordon("plan", "--image", "default").stderr
