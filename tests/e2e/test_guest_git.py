"""The guest's git behaves like the user's: hooks, identity, and pushing with a secret."""

import json
import os
import shutil

import pytest
from servers import Authority, HttpServer, git_backend

REAL = "dummy-" + os.urandom(12).hex()
TOKEN = "ghp_" + "Zq8vLm3TxK7pWb2NcR5hYd9GfJ4sEa6UoV1i"
# As husky 9 lays it out.
HUSKY = {
    ".husky/_/.gitignore": "*",
    ".husky/_/h": 'sh -e "$(dirname "$(dirname "$0")")/$(basename "$0")" "$@"\n',
    ".husky/_/pre-commit": '#!/usr/bin/env sh\n. "$(dirname "$0")/h"',
}


def programs(cordon, files):
    cordon.write(files)
    for name in files:
        (cordon.project / name).chmod(0o755)


def nested(cordon, name):
    cordon.git("init", "-q", "-b", "main", name)
    cordon.git("-C", name, "commit", "-q", "--allow-empty", "-m", "First")


def test_hooks_identity_and_push(cordon):
    cordon.commit({".husky/pre-commit": "sh -n app.sh\n", "app.sh": ":\n"})
    nested(cordon, "lib")
    cordon.git("-C", "lib", "config", "user.name", "Other")
    cordon.git("init", "-q", "--bare", cordon.root / "r.git")
    cordon.git("remote", "add", "origin", "git@git.test:r.git")
    cordon.git("config", "core.hooksPath", ".husky/_")
    programs(cordon, HUSKY | {".husky/_/token": TOKEN, "../home/outside": "LINKED-SECRET"})
    programs(
        cordon,
        {
            "lib/check": '#!/bin/sh\n. "$(git rev-parse --git-dir)/hooks/common.sh"; say linked\n',
            "lib/.git/hooks/common.sh": 'say() { echo "hook $1"; }\n',
            "lib/.git/hooks/pre-rebase": "#!/opt/missing/python\n",
            "lib/.git/hooks/post-commit": f"#!/bin/sh\necho {TOKEN}\n",
            "lib/.git/hooks/post-checkout": "#!/bin/sh\ncommand -v git-lfs >/dev/null || exit 2\n",
        },
    )
    (cordon.project / "lib/.git/hooks/pre-commit").symlink_to("../../check")
    (cordon.project / "lib/.git/hooks/commit-msg").symlink_to(cordon.home / "outside")
    script = """
        echo 'if' > app.sh; git commit -qam Broken || echo refused
        echo true > app.sh; head -c 2000000 /dev/urandom > big
        git add app.sh big; git commit -qm Fixed; git push -q origin main
        git push -q https://git.test/r.git main:web; git push -q ssh://git@git.test/r.git main:ssh
        echo 'exit 0' > .husky/_/h
        cat .husky/_/* lib/.git/*hooks/* /run/cordon/gitconfig > /tmp/seen; env >> /tmp/seen
        cd lib; git commit -q --allow-empty -m Second 2>&1; git checkout -qb side
        git log -1 --format=%an; git hook run pre-rebase || echo missing
        git init -q /tmp/new; cd /tmp/new; git commit -q --allow-empty -m New
        git log --format='%an %ae'; cat /tmp/seen"""
    authority = Authority(cordon.root)
    with HttpServer(git_backend(cordon.root, REAL), authority.context("git.test")) as server:
        flags = ["--secret", "GH_TOKEN@git.test", *authority.flags, *server.resolve("git.test")]
        done = cordon.sh(script, *flags, "--name", "w", env={"GH_TOKEN": REAL})

    assert done.stdout.startswith("refused\nhook linked\nOther\nmissing\nTest test@example.test\n")
    assert "pre-rebase hook needs a program that this VM lacks" in done.stderr
    assert not any(secret in done.stdout for secret in (REAL, TOKEN, "LINKED-SECRET"))
    for branch in ("main", "web", "ssh"):
        assert cordon.git("-C", "../r.git", "log", "-1", "--format=%s", branch) == "Fixed\n"
    changes = cordon.json("diff", "w")
    assert [file["path"] for file in changes["files"]] == ["app.sh", "big"]
    assert changes["left_behind"] == [".husky/_/h"]

    plan = cordon.json("plan")
    assert (plan["for_hooks"], plan["included"]) == (sorted(HUSKY), [])
    assert {out["path"]: out["why"] for out in plan["left_out_of_git"]} == {
        "lib/.git/hooks/commit-msg": "a link that leaves the project",
        "lib/.git/hooks/post-commit": "holds a GitHub token",
    }
    assert (
        cordon.json("plan", "--include", "lib/.git/hooks/post-commit")["left_out_of_git"][1:] == []
    )

    # Putting the commits back and collecting them again would set both of these off.
    for hook in (".husky/_/reference-transaction", "lib/.git/hooks/reference-transaction"):
        programs(cordon, {hook: "#!/bin/sh\necho ran >> /tmp/ran; exit 1\n"})
    done = cordon.sh("git log -1 --format=%s; test ! -e /tmp/ran; git tag t || :", "--continue=w")
    assert done.stdout == "Fixed\n" and "aborted by hook" in done.stderr


def test_a_folder_of_hooks_lets_in_only_scripts(cordon):
    cordon.commit({".gitignore": "/tools/\n/run.sh\n"})
    programs(cordon, {"tools/pre-commit": "#!/bin/sh\n", "tools/deep/x": "1", "run.sh": "1"})
    cordon.write({"tools/lib.sh": ":\n", "tools/dump.sql": "private\n"})

    def let_in(folder):
        cordon.git("config", "core.hooksPath", folder)
        return cordon.json("plan")["for_hooks"]

    assert (
        let_in("tools") == let_in(cordon.project / "tools") == ["tools/lib.sh", "tools/pre-commit"]
    )
    assert let_in(".") == let_in(".git") == let_in(cordon.home) == []


@pytest.mark.slow
def test_gh_and_no_hooks(cordon):
    def api(request):
        if request.headers.get("Authorization") != f"token {REAL}":
            return request.reply_json({"message": "Bad credentials"}, 401)
        query = json.loads(request.body or "{}").get("query", "")
        if "createPullRequest" in query:
            made = {"pullRequest": {"id": "P", "url": "https://github.com/me/shop/pull/7"}}
            return request.reply_json({"data": {"createPullRequest": made}})
        repository = {
            "id": "R",
            "name": "shop",
            "owner": {"login": "me"},
            "viewerPermission": "WRITE",
            "defaultBranchRef": {"name": "main"},
            "pullRequests": {"nodes": []},
        }
        if query:
            return request.reply_json({"data": {"repository": repository}})
        return request.reply_json({"login": "me"})

    (cordon.root / "bin").mkdir()
    shutil.copy("/usr/bin/gh", cordon.root / "bin")
    cordon.git("init", "-q", "--bare", cordon.root / "me/shop.git")
    cordon.git("remote", "add", "origin", "git@github.com:me/shop.git")
    programs(cordon, {".git/hooks/pre-push": "#!/bin/sh\nexit 1\n"})
    script = f"""
        PATH={cordon.root}/bin:$PATH; git checkout -qb feat; git commit -q --allow-empty -m Feat
        git push -qu origin feat; gh api user --jq .login; gh auth token
        gh pr create --head feat --title Feat --body Text"""
    authority = Authority(cordon.root)
    tls = authority.context("github.com", "api.github.com")
    with HttpServer(git_backend(cordon.root, REAL), tls) as git, HttpServer(api, tls) as server:
        flags = ["--secret", "GH_TOKEN@github.com", *git.resolve("github.com")]
        assert "add --secret GH_TOKEN@api.github.com" in cordon("plan", *flags).stderr
        flags += ["--secret", "GH_TOKEN@api.github.com", *server.resolve("api.github.com")]
        flags += [*authority.flags, "--no-hooks", "--ro", str(cordon.root / "bin")]
        done = cordon.sh(script, *flags, env={"GH_TOKEN": REAL})

    login, token, url = done.stdout.split()
    assert (login, url) == ("me", "https://github.com/me/shop/pull/7") and REAL not in token
    assert cordon.git("-C", "../me/shop.git", "log", "-1", "--format=%s", "feat") == "Feat\n"


@pytest.mark.slow
def test_hooks_stay_out_when_hidden_or_declined(cordon):
    cordon.commit({".gitignore": "scripts/local.sh\n", "scripts/pre-commit": "true\n"})
    cordon.write({"scripts/local.sh": "marker\n", ".git/hooks/hook.conf": "marker\n"})
    cordon.write({".git/hooks/pre-commit": "true\n"})
    for hook in (".git/hooks/pre-commit", "scripts/pre-commit"):
        (cordon.project / hook).chmod(0o755)
    look = "grep -rl marker . || true"
    assert "hook.conf" in cordon.sh(look).stdout
    assert cordon.sh(look, "--hide", ".git/hooks").stdout == ""
    cordon.git("config", "core.hooksPath", "scripts")
    assert "local.sh" in cordon.sh(look).stdout
    assert cordon.sh(look, "--no-hooks").stdout == ""
