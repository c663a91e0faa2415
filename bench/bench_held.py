"""How often the review gate holds real work: replays commits as change sets, with no machine.

With no arguments it replays three histories that Debian ships as test data. Otherwise it replays
the repositories that are named, which it only clones.
"""

import base64
import collections
import gzip
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

JUDGE = Path(os.environ.get("CORDON_TEST_BUILD", "build")).resolve() / "tests/unit/judge-commit"
FIXTURES = Path("/usr/share/gocode/src/github.com/go-git/go-git-fixtures/data.go")
HISTORIES = {  # the pack, and the commit to end at
    "spinnaker": (
        "f2e0a8889a746f7600e07d2246a2e29a72f696be",
        "06ce06d0fc49646c4de733c45b7788aabad98a6f",
    ),
    "rumprun-xen": (
        "7861f2632868833a35fe5e4ab94f99638ec5129b",
        "3b91e44996ea6ae1276bce1cc44f38701c53ee6f",
    ),
    "go-git": (
        "3559b3b47e695b33b0913237a4df3357e739831c",
        "e8788ad9165781196e917292d6055cba1d78664e",
    ),
}
COUNT = 200
ENV = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}


def run(*argv: str | Path, data: bytes = b"") -> str:
    done = subprocess.run(argv, input=data, env=ENV, stdout=subprocess.PIPE, check=True)
    return done.stdout.decode(errors="replace")


def unpack(name: str, project: Path) -> str:
    pack, tip = HISTORIES[name]
    text = FIXTURES.read_text().partition(f'"/data/pack-{pack}.pack": {{')[2].split("`", 2)[1]
    run("git", "init", "-q", project)
    run("git", "-C", project, "index-pack", "--stdin", data=gzip.decompress(base64.b64decode(text)))
    return tip


def furnish(project: Path) -> None:
    """Makes a clone the worst case: a hook runs make, and each ignore rule has a file to hide."""
    hook = project / ".git/hooks/pre-commit"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text("#!/bin/sh\nmake lint test\n")
    for rules in list(project.rglob(".gitignore")):
        for rule in rules.read_text(errors="replace").splitlines():
            name = re.sub(r"\[(.)[^]]*]", r"\1", rule.strip()).replace("*", "x").lstrip("/")
            path = rules.parent / (name + "x" if name.endswith("/") else name)
            if name and name[0] not in "#!" and ".." not in name and not os.path.lexists(path):
                inside = path.resolve().is_relative_to(project)
                if inside and not any(above.is_file() for above in path.parents):
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.touch()


def replay(name: str, project: Path, tip: str, furnished: bool) -> None:
    listing = ("rev-list", "--parents", "--min-parents=1", "--no-merges", f"-{COUNT}", tip)
    pairs = [line.split() for line in run("git", "-C", project, *listing).splitlines()]
    reasons: collections.Counter[tuple[str, str]] = collections.Counter()
    files = commits = 0
    for commit, parent in pairs:
        run("git", "-C", project, "clean", "-qffdx")
        run("git", "-C", project, "checkout", "-qf", "--detach", parent)
        if furnished:
            furnish(project)
        changes = json.loads(run(JUDGE, project, project.parent / "set", parent, commit))
        shutil.rmtree(project.parent / "set")
        held = {entry["path"]: entry["held"] for entry in changes["held_in_commits"]}
        held |= {file["path"]: file["held"] for file in changes["files"] if file["held"]}
        files += len({file["path"] for file in changes["files"]} | set(held))
        commits += bool(held)
        reasons.update(held.items())
    print(
        f"{name}{', furnished' if furnished else ''}: held {commits} of {len(pairs)} commits,",
        f"{sum(reasons.values())} of {files} changed files",
    )
    for (path, reason), count in reasons.most_common():
        print(f"  {count:4}  {path}: {reason}", flush=True)


def main() -> None:
    for name in sys.argv[1:] or HISTORIES:
        with tempfile.TemporaryDirectory() as scratch:
            project = Path(scratch, "project").resolve()
            ENV["HOME"] = scratch
            if sys.argv[1:]:
                run("git", "clone", "-q", "--no-hardlinks", name, project)
                tip = run("git", "-C", project, "rev-parse", "HEAD").strip()
            else:
                tip = unpack(name, project)
            for furnished in (False, True):
                replay(name, project, tip, furnished)


if __name__ == "__main__":
    main()
