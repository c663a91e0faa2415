"""Random trees and random edits: apply and `git apply` give the guest's tree, undo the original."""

import os
import random
import shutil
import subprocess

import pytest
from harness import snapshot

NAMES = [b"a", b"b", b"c.txt", b"a b", b"-n", b"new\nline", b"\xff\xfe", b"caf\xc3\xa9", b'q"\\x41']
NAMES += [b"\x1b[0m", b"*", b"it's", b"a-", b"A", b"tab\t", b"n" * 200]
CONTENTS = [b"", b"x", b"one\ntwo\n", b"one\r\n2\r\n", b"\0\1\xff", b"diff --git a/old/0 b/new/0\n"]


def quote(word):
    return b"'" + word.replace(b"'", b"'\\''") + b"'"


def random_path(rng):
    return b"./" + b"/".join(rng.choice(NAMES) for _ in range(rng.randint(1, 3)))


def printed(rng):
    return b"printf '%s'" % b"".join(b"\\%03o" % byte for byte in rng.choice(CONTENTS))


def entries(root):
    found = []
    for top, folders, files in os.walk(os.fsencode(root)):
        folders[:] = [name for name in folders if name != b".git"]
        found += [
            b"./" + os.path.relpath(os.path.join(top, n), os.fsencode(root))
            for n in folders + files
        ]
    return sorted(found)


def random_edit(rng, root, creating):
    """Links dangle, so that no edit can leave the tree through one."""
    old = quote(rng.choice(entries(root) or [b"./a"]))
    path = random_path(rng)
    new, parent = quote(path), quote(os.path.dirname(path))
    link = quote(b"missing/" + rng.choice(NAMES))
    edits = [
        b"mkdir -p %s && %s > %s" % (parent, printed(rng), new),
        b"mkdir -p %s && %s > %s" % (parent, printed(rng), new),
        b"mkdir -p %s && ln -sT %s %s" % (parent, link, new),
        b"test -f %s && chmod +x %s" % (old, old),
    ]
    if not creating:
        edits += [
            b"%s >> %s" % (printed(rng), old),
            b"test -f %s && chmod -x %s" % (old, old),
            b"touch -h %s" % old,
            b"rm -rf %s" % old,
            b"mkdir -p %s && mv -T %s %s" % (parent, old, new),
            b"mv -T %s %s" % (old, quote(b"./" + rng.choice(NAMES))),
            b"rm -rf %s; %s > %s" % (old, printed(rng), old),
            b"rm -rf %s; ln -s %s %s" % (old, link, old),
            b"rm -rf %s; mkdir %s; %s > %s/a" % (old, old, printed(rng), old),
        ]
    return rng.choice(edits)


def edit(rng, root, count, creating=False):
    """Returns the script. An edit that fails here fails in the same way in the guest."""
    script = []
    for _ in range(count):
        script.append(random_edit(rng, root, creating))
        subprocess.run([b"sh", b"-c", script[-1]], cwd=root, check=False, capture_output=True)
    return b"\n".join([*script, b"true"])


@pytest.mark.parametrize(
    "seed", [1, 2, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(3, 13))]
)
def test_apply_and_undo_are_exact(cordon, seed):
    rng = random.Random(seed)
    edit(rng, cordon.project, 60, creating=True)
    if seed % 2:
        cordon.commit({})
    original = snapshot(cordon.project)
    model, patched = cordon.root / "model", cordon.root / "patched"
    for copy in (model, patched):
        shutil.copytree(cordon.project, copy, symlinks=True)
    script = edit(rng, model, 40)
    assert snapshot(model) != original

    cordon("run", "--", "sh", input=script)
    patch = cordon("diff", text=False).stdout
    cordon("apply", "--approve", "*")
    assert snapshot(cordon.project) == snapshot(model)
    cordon("undo")
    assert snapshot(cordon.project) == original
    cordon.git("apply", input=patch, cwd=patched)
    assert snapshot(patched) == snapshot(model)
