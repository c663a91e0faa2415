"""The host's git obeys no setting but those on the allow-list, and every layout still works."""

import os
import shutil
import subprocess

import pytest
from harness import BUILD, PATIENCE, TOOLS
from standin import StandIns

NEWEST = TOOLS / "git/bin"


@pytest.fixture(params=["installed", pytest.param("newest", marks=pytest.mark.slow)])
def user(request, cordon):
    """The `cordon` fixture, with one git or the other first on its PATH."""
    if request.param == "newest":
        if not NEWEST.exists():
            pytest.skip("the newest git comes from conda-forge, which needs micromamba")
        cordon.env["PATH"] = f"{NEWEST}:{cordon.env['PATH']}"
    return cordon


def version(user):
    return tuple(int(part) for part in user.git("version").split()[2].split(".")[:2])


def host_git(user, *args, at=None, status=0, input=""):
    argv = [BUILD / "tests/unit/host-git", at or user.project, *args]
    done = subprocess.run(
        argv, env=user.env, input=input, text=True, capture_output=True, timeout=PATIENCE
    )
    assert done.returncode == status, done.stderr
    return (done.stderr if status else done.stdout).strip()


def test_no_setting_runs_anything_during_a_run_or_an_apply(user):
    ran = user.root / "ran"
    ran.mkdir()
    included = user.root / "included"
    user.commit({".gitattributes": "*.txt diff=x merge=x\n", "a.txt": "a\n"})
    hook = user.project / ".git/hooks/reference-transaction"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text(f"#!/bin/sh\ntouch {ran}/file; true\n")
    hook.chmod(0o755)
    user.git("config", "include.path", included)
    user.git("config", "extensions.worktreeConfig", "true")
    scopes = {"project": "--local", "user": "--global", "tree": "--worktree"}
    for name, scope in (scopes | {"included": f"--file={included}"}).items():
        user.git("config", scope, f"hook.{name}.command", f"touch {ran}/{name}; true")
        for event in ("reference-transaction", "post-index-change"):
            user.git("config", scope, "--add", f"hook.{name}.event", event)
    for key in ("core.fsmonitor", "diff.x.textconv", "diff.x.command", "merge.x.driver"):
        user.git("config", key, f"touch {ran}/{key}; false")
    user.git("config", "--global", "trace2.normalTarget", ran / "trace")

    user.sh("echo b >> a.txt; git commit -qam one; echo c > c", "--name", "work")
    assert "+b" in user("diff", "--commits").stdout
    user("apply", "--branch")
    user("undo")
    user("apply")
    assert not list(ran.iterdir())

    assert user.git("log", "-1", "--format=%s", "cordon/work") == "one\n"
    user.git("branch", "plain")
    user.git("status")
    fired = {path.name for path in ran.iterdir()}
    assert {"file", "core.fsmonitor", "trace"} <= fired
    assert version(user) < (2, 54) or {*scopes, "included"} <= fired


def test_git_sees_only_the_allow_list(user):
    user.git("config", "core.autocrlf", "input")
    user.git("config", "user.name", 'A "b"\n[core]\\')
    user.git("config", "remote.origin.url", "ext::sh")
    user.git("config", "future.feature", "touch x")
    user.git("config", "--global", "alias.x", "!true")
    listed = host_git(user, "config", "--list", "-z").split("\0")
    assert {"core.autocrlf\ninput", 'user.name\nA "b"\n[core]\\'} <= set(listed)
    assert not [entry for entry in listed if entry.startswith(("remote", "future", "alias"))]


def test_includes_are_followed_as_git_follows_them(user):
    user.git("remote", "add", "origin", "https://example.test/team/x")
    (user.home / "linked").symlink_to(user.project)
    conditions = {
        f"gitdir:{user.project}/": True,
        f"gitdir:{user.project}-not/": False,
        "gitdir/i:PROJECT/": True,
        "gitdir:./project/": True,
        "gitdir:~/elsewhere/": False,
        "onbranch:ma*": True,
        "onbranch:other": False,
        "hasconfig:remote.*.url:https://example.test/team/**": True,
        "hasconfig:remote.*.url:https://example.test/rival/**": False,
    }
    user.git("config", "--global", "include.path", "~/../outer")
    (user.root / "inner").write_text("[user]\nemail = inner@example.test\n")
    (user.root / "damaged").write_text("[")
    for condition, met in conditions.items():
        (user.root / "outer").write_text(
            f'[includeIf "onbranch:no"]\npath = damaged\n[includeIf "{condition}"]\npath = inner\n'
        )
        email = host_git(user, "config", "user.email")
        assert email == user.git("config", "user.email").strip(), condition
        assert email.startswith("inner") == met, condition

    (user.root / "outer").write_text("[include]\npath = damaged\n")
    assert f"{user.home}/../damaged" in host_git(user, "status", status=125)
    (user.root / "outer").write_text("[include]\npath = outer\n")
    assert "look for a loop" in host_git(user, "status", status=125)


def test_a_damaged_installation_does_not_pass_over_conditional_includes(cordon):
    cordon.git("config", "--global", "includeIf.onbranch:main.path", cordon.root / "inner")
    data = StandIns(cordon).folder / "data"
    data.unlink()
    shutil.copytree(BUILD / "data", data)
    assert cordon.json("plan")
    (data / "met.gitconfig").unlink()
    assert "met.gitconfig is missing" in cordon("plan", status=125).stderr


def test_a_pipe_named_in_the_settings_causes_no_wait(cordon):
    pipe = cordon.root / "pipe"
    os.mkfifo(pipe)
    (cordon.home / "ignore").write_text("*.log\n")
    cordon.git("config", "core.excludesFile", "~/ignore")
    assert host_git(cordon, "check-ignore", "a.log") == "a.log"
    for config in (cordon.project / ".git/config", cordon.home / ".gitconfig"):
        config.write_text(
            config.read_text() + f'[includeIf "onbranch:main"]\npath = {pipe}\n'
            f"[include]\npath = {pipe}\npath = /dev/zero\n[mailmap]\nfile = {pipe}\n"
            f"[core]\nexcludesFile = {pipe}\nattributesFile = {pipe}\nhooksPath = {pipe}\n"
            f"[diff]\norderFile = {pipe}\n[fsck]\nskipList = {pipe}\n"
        )
    cordon.sh("echo a > a; git add a; git commit -qm one", "--name", "work")
    assert "+a" in cordon("diff", "--commits").stdout
    assert cordon.json("apply")["branches"] == ["cordon/work"]


def make_layout(user, layout):
    """Returns a work tree of that kind, on the branch "here"."""
    tree = user.root / "tree"
    url = f"file://{user.project}"
    user.commit({"second": "x\n"})
    user.git("config", "uploadpack.allowFilter", "true")
    options = {"sha256": "--object-format=sha256", "reftable": "--ref-format=reftable"}
    if layout == "reftable" and version(user) < (2, 45):
        pytest.skip("this git has no reftable")
    if layout in options:
        user.git("init", "-q", options[layout], tree)
        user.git("commit", "-q", "--allow-empty", "-m", "one", cwd=tree)
    elif layout == "worktree":
        user.git("worktree", "add", "-q", tree)
    elif layout == "worktree of a bare repository":
        user.git("clone", "-q", "--bare", url, user.root / "bare")
        user.git("worktree", "add", "-q", tree, cwd=user.root / "bare")
    elif layout == "submodule":
        user.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", url, "sub")
        tree = user.project / "sub"
    else:
        option = {"shallow": "--depth=1", "partial": "--filter=blob:none"}[layout]
        user.git("clone", "-q", option, url, tree)
    user.git("checkout", "-qb", "here", cwd=tree)
    return tree


@pytest.mark.parametrize(
    "layout",
    "sha256,reftable,worktree,worktree of a bare repository,submodule,shallow,partial".split(","),
)
def test_each_layout_is_read_and_written(user, layout):
    tree = make_layout(user, layout)
    user.git("worktree", "add", "-qb", "there", user.root / "other", cwd=tree)
    user.git("branch", "packed", cwd=tree)
    user.git("branch", "-q", "--set-upstream-to=packed", cwd=tree)
    user.git("pack-refs", "--all", cwd=tree)
    busy = "--format=%(refname) %(if)%(worktreepath)%(then)busy%(end)"
    for query in (["rev-list", "HEAD"], ["for-each-ref", busy], ["rev-parse", "@{upstream}"]):
        assert host_git(user, *query, at=tree) == user.git(*query, cwd=tree).strip()

    new = host_git(user, "commit-tree", "-m", "new", "-p", "HEAD", "HEAD^{tree}", at=tree)
    orders = f"update HEAD {new}\ncreate refs/cordon/x/y {new}\ndelete refs/heads/packed\n"
    host_git(user, "update-ref", "-m", "why", "--stdin", at=tree, input=orders)
    assert user.git("log", "-1", "--format=%H %ae", "cordon/x/y", cwd=tree).split() == [
        new,
        "test@example.test",
    ]
    assert "why" in user.git("reflog", "-1", "here", cwd=tree)
    assert "packed" not in user.git("branch", cwd=tree)
    user.git("fsck", "--strict", cwd=tree)


def test_a_shared_repository_stays_shared(user):
    user.git("config", "core.sharedRepository", "0660")
    blob = host_git(user, "hash-object", "-w", "--stdin", input="new\n")
    host_git(user, "update-ref", "refs/heads/new", "HEAD")
    assert (user.project / ".git/objects" / blob[:2] / blob[2:]).stat().st_mode & 0o777 == 0o440
    assert (user.project / ".git/refs/heads/new").stat().st_mode & 0o777 == 0o660


def test_an_unknown_format_is_refused_and_a_damaged_view_is_mended(cordon):
    head = host_git(cordon, "rev-parse", "HEAD")
    for link in cordon.cache.glob("git/*/objects"):
        link.unlink()
    assert host_git(cordon, "rev-parse", "HEAD") == head
    shutil.rmtree(cordon.cache / "git")
    assert host_git(cordon, "rev-parse", "HEAD") == head

    config = cordon.project / ".git/config"
    for line in ("future = 1", f"refStorage = files://{cordon.home}"):
        config.write_text(f"[core]\nrepositoryFormatVersion = 1\n[extensions]\n{line}\n")
        assert "a format that cordon does not know" in cordon("plan", status=125).stderr


@pytest.mark.parametrize("link", ["logs", "logs/refs/heads/cordon", "worktrees/other/HEAD"])
def test_a_link_where_git_writes_or_reads_is_not_followed(cordon, link):
    assert "plain folder" not in plan_text(cordon)
    path = cordon.project / ".git" / link
    shutil.rmtree(path, ignore_errors=True)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(cordon.home)
    assert "plain folder" in plan_text(cordon)
    cordon("trust", "--yes")
    assert "plain folder" not in plan_text(cordon)


def plan_text(cordon):
    result = cordon("plan", "--all", status=None)
    return result.stdout + result.stderr


def left_out(cordon):
    return {entry["path"] for entry in cordon.json("plan")["left_out"]}


@pytest.mark.parametrize("top", ["", "inner/"])
def test_a_git_folder_that_is_not_followed_still_ignores(cordon, top):
    cordon.git("init", "-q", top or ".")
    cordon.git("-C", top, "config", "core.excludesFile", ".git/more")
    files = {".git/info/exclude": "a.csv\n", ".git/more": "b.csv\n"}
    files |= {".git/objects/info/alternates": f"{cordon.root}/other\n"}
    files |= dict.fromkeys(["a.csv", "sub/b.csv", "c.csv"], "x\n")
    cordon.write({top + path: text for path, text in files.items()})
    assert "plain folder" in plan_text(cordon)
    assert left_out(cordon) == {top + "a.csv", top + "sub/b.csv"}


def test_ignore_rules_behind_a_link_wait_for_trust(cordon):
    cordon.write({"a.csv": "x\n", ".git/info/exclude": ""})
    (cordon.home / "rules").write_text("a.csv\n")
    (cordon.project / ".git/info/exclude").unlink()
    (cordon.project / ".git/info/exclude").symlink_to(cordon.home / "rules")
    result = cordon("plan", status=None)
    assert result.returncode != 0 and "info/exclude is a link" in result.stderr
    cordon("trust", "--yes")
    assert left_out(cordon) == {"a.csv"}


@pytest.mark.slow
def test_ignore_rules_that_would_stall_git_are_an_error(cordon):
    cordon.write({"a/" * 25 + "f": "x\n"})
    os.mkfifo(cordon.project / "a/.gitignore")
    assert "a named pipe" in plan_text(cordon)
    (cordon.project / "a/.gitignore").unlink()
    assert not left_out(cordon)
    cordon.write({".gitignore": "**/" * 25 + "b/c\n"})
    assert "git takes too long" in plan_text(cordon)
