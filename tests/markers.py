"""The no-loss property: random work on both sides, and every marker of it is found afterwards.

A marker is a random word, written once. The host's are uncommitted work, and must still be in the
work tree after an apply, of a part or with a merge, that approves nothing. Of the guest's, those that it has not removed itself must be in the
work tree, reachable from a ref, pending, or in a file that is named as left behind.
"""

import json
import random
import re

from harness import snapshot

TRACKED = ["a", "b", "c", "src/d", "src/e"]
REFUSALS = re.compile(
    "held files|land whole|in the way|conflict in|are patches|no pending file matches"
)
MARKER = re.compile(r"\bm[0-9a-f]{16}\b")

# {f} is a file that may exist, {n} a new name, {m} a new marker. Any of them may fail.
OPERATIONS = [
    "echo {m} >> {f}",
    "echo {m} >> {f}",
    "echo {m} > {f}",
    "echo {m} > {n}",
    "mkdir {n} && echo {m} > {n}/x",
    "rm {f}",
    "mv {f} {n}",
    "echo {m} > {n}.log",
    "mkdir -p build/{n} && echo {m} > build/{n}/x",
    "mkdir -p node_modules && echo {m} > node_modules/{n}",
    "echo {m} > {n}.log && git add -f {n}.log",
    "mkdir -p src/venv && echo {m} > src/venv/{n} && git add src/venv",
    "git add -A",
    "git add -A && git commit -m {m}",
    "echo {m} > {n} && git add {n} && git commit -m work",
    "echo {m} > {n} && git add {n} && git commit --amend -m amended",
    "echo {m} > {n} && git add {n} && rm {n}",
    "git stash",
    "git stash -u",
    "git stash pop",
    "git stash drop",
    "git checkout -b {n}",
    "git checkout main",
    "git checkout -- {f}",
    "git reset --hard",
    "git clean -fd",
    "git tag -a {n} -m {m}",
    "git notes add -f -m {m}",
    "git checkout --detach && git commit --allow-empty -m {m} && git checkout - && echo {m} >> /tmp/detached",
    "git worktree add ../{n} && echo {m} >> ../{n}/a",
    "git worktree add --detach ../{n} && git -C ../{n} commit --allow-empty -m {m}",
    "echo {m} >> sub/s",
    "echo {m} >> sub/s && git -C sub commit -am {m}",
    "git -C sub stash",
    "git init {n} && echo {m} > {n}/x && git -C {n} add x && git -C {n} -c user.name=n"
    " -c user.email=n@n commit -m first && rm {n}/x",
]

# What the guest still has, found without cordon's help: "FILE:MARKER" or just the marker.
SURVEY = r"""
grep -rso --exclude-dir=.git 'm[0-9a-f]\{16\}' . ../n* /tmp/detached
for dot in $(find . -name .git -type d); do
    { git --git-dir=$dot rev-list --objects --all --indexed-objects $(git --git-dir=$dot log -g --format=%H refs/stash -- 2>/dev/null) |
        cut -c 1-40 | git --git-dir=$dot cat-file --batch; } | grep -ao 'm[0-9a-f]\{16\}'
done
true
"""


class Case:
    def __init__(self, cordon, seed):
        self.cordon, self.rng = cordon, random.Random(seed)
        self.files, self.mine = list(TRACKED), set()
        self.name = f"seed-{seed}"

    def marker(self):
        return f"m{self.rng.getrandbits(64):016x}"

    def own(self, path):
        self.mine.add(marker := self.marker())
        with (self.cordon.project / path).open("a") as file:
            print(marker, file=file)

    def prepare_host(self):
        cordon = self.cordon
        cordon.commit({path: f"{path}\n" for path in TRACKED} | {".gitignore": "*.log\nbuild/\n"})
        cordon.git("init", "-q", "-b", "main", "sub")
        cordon.write({"sub/s": "s\n"})
        cordon.git("-C", "sub", "add", "s")
        cordon.git("-C", "sub", "commit", "-qm", "s")
        cordon.commit({})
        self.files += [f"mine{number}" for number in range(self.rng.randrange(3))]
        for path in self.files + ["sub/s"]:
            if path.startswith("mine") or self.rng.random() < 0.4:
                self.own(path)
                if path != "sub/s" and self.rng.random() < 0.3:
                    cordon.git("add", path)
                    if self.rng.random() < 0.5:
                        self.own(path)

    def script(self, count):
        lines = []
        for _ in range(count):
            operation = self.rng.choice(OPERATIONS)
            name = f"n{self.rng.getrandbits(24):x}"
            line = operation.format(f=self.rng.choice(self.files), n=name, m=self.marker())
            lines.append(f"({line}) >/dev/null 2>&1")
            if operation.endswith(("> {n}", "mv {f} {n}")):
                self.files.append(name)
        return "\n".join(lines)

    def run(self, script, *flags):
        """Returns the guest's markers, each with the file that it is in or with ''."""
        print(script)
        result = self.cordon.root / "result.json"
        done = self.cordon("run", "--result", result, *flags, "--", "sh", "-c", script + SURVEY)
        print(done.stderr)
        left = json.loads(result.read_text())["changes"]["left_behind"]
        places = {}
        for line in done.stdout.splitlines():
            path, _, marker = line.rpartition(":")
            places.setdefault(marker, []).append(path.removeprefix("./"))

        def is_named(path):
            return any(path == top or path.startswith(top + "/") for top in left)

        return {marker for marker, paths in places.items() if not all(map(is_named, paths))}

    def in_work_tree(self):
        return set(MARKER.findall(repr(snapshot(self.cordon.project)).replace("\\n", " ")))

    def in_refs(self):
        found = set()
        for folder in (".", "sub"):
            ids = self.cordon.git(
                "-C", folder, "rev-list", "--objects", "--all", "--indexed-objects"
            )
            ids = "".join(line[:40] + "\n" for line in ids.splitlines())
            found |= set(
                MARKER.findall(self.cordon.git("-C", folder, "cat-file", "--batch", input=ids))
            )
        return found

    def apply(self, *flags):
        """Returns whether there is something to undo."""
        done = self.cordon("apply", self.name, "--json", *flags, status=None)
        print(flags, done.stderr)
        if done.returncode != 0:
            assert {"--merge", "--only"} & set(flags) and REFUSALS.search(done.stderr)
            return False
        outcome = json.loads(done.stdout)
        merged = outcome["merge"] is not None and outcome["merge"]["result"] != "up-to-date"
        return merged or any(outcome[key] for key in ("applied", "branches", "refs", "patches"))

    def merge(self):
        """A merge stages nothing, and takes from the index only what the guest was given."""
        staged = self.in_staged_edits()
        done = self.apply("--merge")
        assert self.in_staged_edits() <= staged, "the merge staged what was not"
        assert staged <= self.in_refs() | self.in_work_tree(), "the user's staged work is gone"
        return done

    def in_staged_edits(self):
        lines = self.cordon.git("diff", "--cached", "--no-renames").splitlines()
        return set(MARKER.findall(" ".join(line for line in lines if line.startswith("+"))))

    def look(self):
        git = self.cordon.git
        head = git("rev-parse", "--symbolic-full-name", "HEAD")
        return snapshot(self.cordon.project), git("for-each-ref"), head, git("ls-files", "--stage")

    def check(self):
        cordon = self.cordon
        self.prepare_host()
        flags = ["--no-history"] * (self.rng.random() < 0.15)
        script = self.script(self.rng.randrange(6, 16))
        wanted = self.run(script, "--name", self.name, *flags)
        # Without history, a new nested repository's commits must be applied before going on.
        if self.rng.random() < 0.25 and not (flags and "git init" in script):
            # What the first guest had is due from the second, which is given it and adds to it.
            wanted |= self.run(f"echo {self.marker()} > more", f"--continue={self.name}")

        merges = self.rng.random() < 0.6
        if merges and self.rng.random() < 0.5:
            self.own("meanwhile")
            cordon.git("add", "meanwhile")
            cordon.git("commit", "-qm", "Move on", "meanwhile")
        before = self.look()

        applies = 0
        if self.rng.random() < 0.5:
            applies += self.apply("--only", self.rng.choice([*self.files, "src", "n*"]))
            assert self.mine <= self.in_work_tree(), "the user's work is gone from the work tree"
        if merges and self.rng.random() < 0.5:
            applies += self.merge()
        applies += self.apply()
        assert self.mine <= self.in_work_tree(), "the user's work is gone from the work tree"

        # All that is pending can be had by approving it.
        if merges:
            applies += self.apply("--merge", "--approve", "*")
        applies += self.apply("--approve", "*")
        assert not (cordon.workspaces / self.name / "changes").exists()
        patches = set(MARKER.findall(cordon("diff", self.name, "--commits").stdout))
        lost = wanted - self.mine - self.in_work_tree() - self.in_refs() - patches
        assert not lost, f"the guest's work is lost: {lost}"

        for _ in range(applies):
            cordon("undo")
        assert self.look() == before
        cordon.git("fsck", "--strict")
