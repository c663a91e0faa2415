"""A day's work at a terminal, in real projects: the loop at the top of docs/review.md."""

import os
import shutil
import subprocess
from typing import NamedTuple

import pytest
from harness import TOOLS, snapshot
from servers import Authority, HttpServer, git_backend
from terminal import Terminal

pytestmark = pytest.mark.slow

TOKEN = "dummy-" + os.urandom(12).hex()
HOOK = "git diff --cached --name-only | sed -n '/js$/p' | xargs -rn1 node --check\n"
ORIGIN = "https://git.test/origin.git"


class Project(NamedTuple):
    name: str
    source: str
    comment: str
    check: str  # a command that runs its code
    readme: str
    log: str


MINIMIST = Project(
    "minimist", "index.js", "//", "node example/parse.js -n5 | grep 5", "README.md", "CHANGELOG.md"
)
IDNA = Project(
    "idna",
    "idna/core.py",
    "#",
    "python3 -B -m unittest tests.test_intranges",
    "README.rst",
    "HISTORY.rst",
)


def install_husky(cordon):
    """As `npm install` would, through the package's prepare script."""
    modules = cordon.project / "node_modules"
    shutil.copytree(TOOLS / "projects/husky/node_modules", modules, symlinks=True)
    subprocess.run(["node_modules/.bin/husky"], cwd=cordon.project, env=cordon.env, check=True)


def clone(cordon, project):
    """Puts the project's sources on a server, and a clone of them in the place of the project."""
    origin = cordon.root / "origin.git"
    shutil.copytree(TOOLS / "projects" / project.name, cordon.project, dirs_exist_ok=True)
    if project is MINIMIST:
        cordon.write({".husky/pre-commit": HOOK})
    cordon.commit({".gitignore": "node_modules\n"})
    cordon.git("clone", "-q", "--bare", ".", origin)
    shutil.rmtree(cordon.project)
    cordon.git("clone", "-q", origin, cordon.project, cwd=cordon.root)
    cordon.git("remote", "set-url", "origin", ORIGIN)
    if project is MINIMIST:
        install_husky(cordon)


def enter(shell, command, status=0):
    shell.type(f"{command}; echo END''ED $?.\n".encode())
    shell.expect(b"ENDED ")
    start = shell.position
    shell.expect(b".")
    assert shell.output[start : shell.position] == b"%d." % status, shell.output.decode()


def run(cordon, *args, answers=(), **options):
    terminal = Terminal(cordon, *args, **options)
    for question, answer in answers:
        terminal.expect(question.encode())
        terminal.expect(b"[c]ancel all ")
        terminal.type(f"{answer}\n".encode())
    assert terminal.wait() == 0, terminal.output.decode()
    return terminal.output.decode()


def state(cordon):
    git = cordon.git("status", "--porcelain=v2", "--branch") + cordon.git("for-each-ref")
    return git, snapshot(cordon.project)


def work_in_the_guest(cordon, project):
    """Makes three commits on a branch while the user commits too, and leaves notes uncommitted."""
    shell = Terminal(cordon, "run", "--name", "day", "--", "env", "PS1=ready> ", "sh")
    shell.expect(b"ready> ")
    enter(shell, "git switch -qc feature")
    if project is MINIMIST:
        enter(shell, "echo 'if (' >>index.js; git commit -qam Broken", status=1)
        assert b"husky - pre-commit script failed" in shell.output
        enter(shell, "git checkout -q index.js")
    for step in ("one", "two"):
        enter(shell, f"echo '{project.comment} {step}' >>{project.source}; git commit -qam {step}")

    cordon.commit({".github/workflows/mine.yml": "on: push\n"})
    said = run(cordon, "sync", "day")
    assert "sent into day: main" in said and "are on cordon/day" in said
    assert cordon.git("log", "--format=%s", "main..cordon/day") == "two\none\n"
    enter(shell, "git add -A && git merge -q --autostash --no-edit main")

    enter(shell, f"echo three >>{project.log}; git commit -qam three")
    enter(shell, project.check)
    enter(shell, f"sed -i -e '1i wanted' -e '$a unwanted' {project.readme}; echo x >scratch.txt")
    cordon.commit({"NOTES": "The user has moved on again.\n"})
    shell.type(b"exit\n")
    shell.expect(b"Apply? [m]erge")
    shell.expect(b"for later ")
    shell.type(b"k\n")
    assert shell.wait() == 0
    assert b" held" not in shell.output


@pytest.mark.parametrize("project", [MINIMIST, IDNA], ids=lambda project: project.name)
def test_a_days_work(cordon, project):
    clone(cordon, project)
    work_in_the_guest(cordon, project)

    answers = [
        (f"Apply {project.log}?", "n"),
        (f"Apply {project.readme}?", "s"),
        ("(hunk 1/2)", "y"),
        ("(hunk 2/2)", "n"),
        (f"Apply {project.source}?", "q"),
    ]
    run(cordon, "review", answers=answers, env={"PAGER": "cat"})
    assert cordon.git("status", "--porcelain") == f" M {project.readme}\n"
    readme = cordon.read(project.readme)
    assert readme.startswith("wanted\n") and "unwanted" not in readme

    reviewed = state(cordon)
    merge = ("apply", "--merge", "--skip", project.readme, "--skip", "scratch.txt")
    run(cordon, *merge)
    assert cordon.git("branch", "--show-current") == "feature\n"
    run(cordon, "undo")
    assert state(cordon) == reviewed
    assert cordon.json(*merge)["merge"]["result"] == "merge-commit"
    assert cordon.git("log", "--no-merges", "--format=%s", "main..") == "three\ntwo\none\n"
    assert cordon.git("log", "..main") == ""
    assert cordon.git("status", "--porcelain") == f" M {project.readme}\n"
    assert cordon.read(project.readme) == readme

    authority = Authority(cordon.root)
    with HttpServer(git_backend(cordon.root, TOKEN), authority.context("git.test")) as server:
        flags = ("--secret", "GH_TOKEN@git.test", *authority.flags, *server.resolve("git.test"))
        push = ("git", "push", "origin", "feature")
        said = run(cordon, "run", *flags, "--", *push, env={"GH_TOKEN": TOKEN})
    assert "feature -> feature" in said and TOKEN not in said
    assert cordon.git("-C", "../origin.git", "rev-parse", "feature") == cordon.git("rev-parse", "@")
