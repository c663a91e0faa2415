"""The stand-ins of trespass.py. Each becomes the real program, with trespass.c preloaded."""

import ctypes
import errno
import json
import os
import struct
import sys

from standin_parts import become_real, order

LOG = 100  # above any descriptor that cordon hands over


def describe(argv):
    """Returns who this is, and attempts at what it was given, which must succeed."""
    name = os.path.basename(argv[0]).removeprefix("cordon-")
    if name == "jail":
        return "QEMU", [f"read {argv[argv.index('--') + 1]}", "write /dev/null"]
    if name != "intake":
        return " ".join([name, *argv[1:2]]), []
    rights = order()
    given = [f"read {path}" for path in rights["read"] if os.access(path, os.R_OK)]
    if "write" in rights:
        given.append(f"create {rights['write']}/trespass")
    return f"intake {rights['job']}", given


def prepare(settings, argv):
    who, given = describe(argv)
    os.dup2(os.open(settings["log"], os.O_WRONLY | os.O_APPEND), LOG)
    os.environ["TRESPASS_LOG"] = str(LOG)
    os.environ["TRESPASS_LABEL"] = json.dumps([who, given])
    os.environ["TRESPASS_PLAN"] = "\n".join(given + settings["forbidden"])


def helper(settings):
    prepare(settings, sys.argv)
    os.environ["LD_PRELOAD"] = settings["preload"]
    become_real()


def bubblewrap(settings):
    """A script cannot run in there, so the real helper is mounted in its place."""
    words, library = sys.argv[1:], settings["library"]
    for place, word in enumerate(words):
        if word in settings["real"] and words[place - 1].startswith("--ro-bind"):
            prepare(settings, words[place:])
            words[place] = settings["real"][word]
            words[:0] = ["--ro-bind", library, library]
            words[:0] = ["--setenv", "LD_PRELOAD", settings["preload"]]
            break
    os.execv(settings["bwrap"], [settings["bwrap"], *words])


def without_landlock(program):
    """Becomes a program to which, with all that it starts, the kernel seems to have no Landlock."""
    load, jump_if_equal, answer = 0x20, 0x15, 0x06
    landlock_create_ruleset, fail, allow = 444, 0x50000, 0x7FFF0000
    no_new_privs, set_seccomp, by_filter = 38, 22, 2
    steps = [
        (load, 0, 0, 0),
        (jump_if_equal, 0, 1, landlock_create_ruleset),
        (answer, 0, 0, fail | errno.ENOSYS),
        (answer, 0, 0, allow),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    prctl, zero = ctypes.CDLL(None).prctl, ctypes.c_ulong(0)
    assert prctl(no_new_privs, ctypes.c_ulong(1), zero, zero, zero) == 0
    header = struct.pack("HP", len(steps), ctypes.addressof(code))
    assert prctl(set_seccomp, ctypes.c_ulong(by_filter), header) == 0
    os.execv(program, [program, *sys.argv[1:]])
