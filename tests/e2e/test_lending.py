"""What cordon-intake is lent of a project: enough for the same holds, and nothing of the home."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import PATIENCE
from standin import StandIns
from test_host_git import make_layout, user  # noqa: F401
from trespass import take_landlock_away

TOKEN = "ghp_" + "a1B2c3D4e5" * 3
PASSWORD = "hunter"


def put(path, text, mode=0o644):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(mode)


def holds(cordon, **options):
    files = cordon.json("diff", **options)["files"]
    return {file["path"]: file["held"] for file in files}


def record_orders(cordon):
    """Returns a function that lists the orders that cordon-intake has had for a project."""
    log = cordon.root / "orders"
    StandIns(cordon).replace(
        "cordon-intake",
        f"""
        if "loans" in order()["arguments"]:
            with open({str(log)!r}, "a") as log:
                print(json.dumps(order()), file=log)
        become_real()
        """,
    )
    return lambda: [json.loads(line) for line in log.read_text().splitlines()]


def make_tree(cordon, layout):
    tree = cordon.root / "tree"
    if layout == "alternates":
        cordon.git("clone", "-q", "--shared", cordon.project, cordon.root / "middle")
        cordon.git("clone", "-q", "--shared", cordon.root / "middle", tree)
    elif layout == "links":
        cordon.git("clone", "-q", cordon.project, tree)
        for name in ("objects", "info"):
            (tree / ".git" / name).rename(cordon.root / name)
            (tree / ".git" / name).symlink_to(cordon.root / name)
    else:
        return make_layout(cordon, layout)
    cordon("trust", "--yes", cwd=tree)
    return tree


@pytest.mark.parametrize("wall", ["Landlock", "bubblewrap"])
@pytest.mark.parametrize("layout", ["worktree", "submodule", "alternates", "links"])
def test_what_lies_outside_the_work_tree_still_holds(user, layout, wall):  # noqa: F811
    if wall == "bubblewrap":
        take_landlock_away(user, StandIns(user))
    user.commit({"edited": "committed\n", ".gitignore": "*.log\n"})
    tree = make_tree(user, layout)
    common = tree / user.git("rev-parse", "--git-common-dir", cwd=tree).strip()
    put(common / "info/exclude", "local\n")
    put(common / "hooks/pre-push", "#!/bin/sh\nsh own.sh\n", 0o755)
    put(user.home / ".config/git/ignore", "global\n")
    put(user.home / ".config/git/attributes", "*.enc filter=crypt\n")
    put(user.home / "hooks/pre-commit", '#!/bin/sh\n. "${0%/*}/common"\n', 0o755)
    put(user.home / "hooks/common", "sh sourced.sh\n")
    put(user.home / "work", "[core]\nhooksPath = ~/hooks\n[alias]\nx = !sh alias.sh\n")
    put(user.home / "other", "[alias]\ny = !sh other.sh\n")
    user.git("config", "--global", f"includeIf.gitdir:{user.root}/.path", "work")
    user.git("config", "--global", "includeIf.gitdir:/nowhere/.path", "other")
    for name in ("local", "global", "edited"):
        put(tree / name, "mine\n")

    user.sh(
        """git checkout -q edited; echo x > a.enc; git add a.enc; git commit -qm one
        printf '!local\\n!global\\n' > .gitignore
        echo x | tee own.sh sourced.sh alias.sh other.sh""",
        cwd=tree,
    )
    changes = user.json("diff", cwd=tree)
    why = holds(user, cwd=tree)
    assert why[".gitignore"].startswith("would expose global, local to git")
    assert "not committed" in why["edited"]
    assert "hooks/pre-push" in why["own.sh"] and "hooks/common" in why["sourced.sh"]
    assert "alias.x" in why["alias.sh"] and not why["other.sh"]
    assert ['"crypt"' in entry["held"] for entry in changes["held_in_commits"]] == [True]


def test_a_job_is_given_no_credential_and_no_other_folder(cordon):
    put(
        cordon.home / "hooks/pre-push", f"#!/bin/sh\nAPI_KEY={PASSWORD} sh hook.sh {TOKEN}\n", 0o755
    )
    settings = {
        "github.token": PASSWORD,
        "sendemail.smtpPass": PASSWORD,
        "some.tool": TOKEN,
        "http.https://example.test/.extraHeader": f"Authorization: Basic {PASSWORD}",
        f"url.https://me:{PASSWORD}@example.test/.insteadOf": "https://example.test/",
        "remote.origin.pushUrl": f"https://me:{PASSWORD}@example.test/x",
        "credential.helper": f"!f() {{ echo password={PASSWORD}; sh helper.sh; }}; f",
        "alias.pass": f"!curl -H 'Authorization: Bearer {PASSWORD}' x && sh alias.sh",
        "alias.empty": '!API_KEY="" sh empty',
        "core.askPass": "./ask.sh",
        "core.hooksPath": "~/hooks",
    }
    for key, value in settings.items():
        cordon.git("config", "--global", key, value)
    # What a stranger's archive could say.
    put(cordon.home / ".ssh/id_rsa", "private\n", 0o600)
    cordon.git("config", "core.hooksPath", "~/.ssh")
    cordon.write({".git/hooks/x": "", "nested/a": "a\n"})
    (cordon.project / ".git/hooks/pre-commit").symlink_to(cordon.home / ".ssh/id_rsa")
    cordon.git("init", "-q", "--bare", cordon.home / "diary.git")
    cordon.write({"nested/.git": f"gitdir: {cordon.home}/diary.git\n"})
    orders = record_orders(cordon)

    cordon.sh("echo x | tee hook.sh helper.sh alias.sh ask.sh empty other.sh nested/b")
    assert cordon.json("apply")["applied"] == ["nested/b", "other.sh"]
    assert {order["job"] for order in orders()} >= {"receive", "judge"}
    for order in orders():
        text = json.dumps(order)
        assert TOKEN not in text and PASSWORD not in text and "private\\n" not in text
        for path in map(Path, order["read"]):
            assert not cordon.home.is_relative_to(path) and not path.is_relative_to(cordon.home)
            assert not cordon.cache.is_relative_to(path) and path != cordon.cache / "git"


def test_a_nested_git_folder_that_is_not_followed_ignores_what_a_guest_makes(cordon):
    cordon.git("clone", "-q", "--shared", cordon.project, "nested")
    cordon.write({"nested/.git/info/exclude": "*.tmp\n"})
    cordon.sh("echo x | tee nested/a.tmp nested/b b.tmp")
    assert set(holds(cordon)) == {"nested/b", "b.tmp"}


def test_a_repository_that_was_not_lent_stops_the_judgment(cordon):
    cordon.git("clone", "-q", cordon.project, "nested")
    cordon.sh("echo x > nested/a")
    stand_ins = StandIns(cordon)
    for spoil, complaint in (
        ("del loans[1:]", "nested was not expected"),
        ("loans.clear()", "was not lent"),
        (f"loans[0]['needed'] += [{str(cordon.home / '.gitconfig')!r}]", "Permission denied"),
    ):
        stand_ins.replace(
            "cordon-intake",
            f"""
            given = order()
            loans = given["arguments"].get("loans")
            if given["job"] == "judge":
                {spoil}
                os.dup2(os.memfd_create("order"), 0)
                os.pwrite(0, json.dumps(given).encode(), 0)
            become_real()
            """,
        )
        assert complaint in cordon("apply", status=125).stderr
    stand_ins.restore("cordon-intake")
    assert cordon.json("apply")["applied"] == ["nested/a"]


def test_a_job_learns_of_no_repository_outside_the_project(cordon):
    cordon.git("init", "-q", cordon.home / "diary")
    cordon.git("init", "-q", "nested")
    (cordon.project / "link").symlink_to(cordon.home / "diary")
    cordon.sh("echo x > a")
    stand_ins = StandIns(cordon)
    told = cordon.root / "told"
    for folder in ("../home/diary", str(cordon.home / "diary"), "", 7, "link", "nested"):
        stand_ins.replace(
            "cordon-intake",
            f"""
            if order()["job"] == "judge":
                send({{"ask": "loan", "folder": {folder!r}}})
                loan = os.read(receive()[1][0], 1 << 20)
                open({str(told)!r}, "wb").write(loan)
            become_real()
            """,
        )
        answered = folder in ("link", "nested")
        cordon("apply", status=0 if answered else 125)
        assert told.exists() == answered
        if answered:
            assert ("git_dir" in json.loads(told.read_text())) == (folder == "nested")
            cordon("undo")


def test_a_repository_that_has_gone_costs_only_its_commits(cordon):
    cordon.git("clone", "-q", cordon.project, "nested")
    guest = "git -C nested commit -q --allow-empty -m one; echo x > a; echo ready; read go"
    run = cordon.start("run", "--", "sh", "-ec", guest, stdin=subprocess.PIPE)
    assert run.stdout.readline() == "ready\n"
    shutil.rmtree(cordon.project / "nested/.git")
    assert "nested is not a git repository" in run.communicate("\n", timeout=PATIENCE)[1]
    assert "a" in holds(cordon, status=125)  # the set is incomplete


def test_a_large_file_of_the_users_is_compared_in_the_jobs_own_folder(cordon):
    cordon.write({"large": "mine\n" * (4 << 20)})
    cordon.sh("rm large")
    assert "not committed" in holds(cordon)["large"]


def test_a_branch_has_the_identity_that_git_would_give_it(cordon):
    cordon.git("config", "--global", "--unset", "user.name")
    cordon.git("config", "--global", "committer.name", "Carrier")
    cordon.git("config", "--global", "author.name", "Writer")
    cordon.sh("echo x > a", "--name", "work")
    cordon("apply", "--branch")
    made = cordon.git("log", "-1", "--format=%an %ae %cn", "cordon/work")
    assert made == "Writer test@example.test Carrier\n"
