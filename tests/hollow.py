"""A kernel that accepts a confinement and enforces none, for a stand-in and all that it becomes."""

import ctypes
import errno
import os
import sys

from standin_parts import become_real

ALLOW, SUCCEED = 0x7FFF0000, 0x50000  # the second is "fail with errno 0"
PR_SET_SECCOMP, EQUAL = 22, 4
CALLS = {"seccomp": ["seccomp", "prctl"], "landlock": ["landlock_restrict_self"]}


class Comparison(ctypes.Structure):
    _fields_ = [
        ("argument", ctypes.c_uint),
        ("operator", ctypes.c_int),
        ("value", ctypes.c_uint64),
        ("unused", ctypes.c_uint64),
    ]


def hollow_out(layers, refused=()):
    library = ctypes.CDLL("libseccomp.so.2")
    library.seccomp_init.restype = ctypes.c_void_p
    rules = ctypes.c_void_p(library.seccomp_init(ALLOW))
    only_seccomp = ctypes.byref(Comparison(0, EQUAL, PR_SET_SECCOMP))
    for call in (call for layer in layers for call in CALLS[layer]):
        number = library.seccomp_syscall_resolve_name(call.encode())
        conditions = int(call == "prctl")
        assert library.seccomp_rule_add_array(rules, SUCCEED, number, conditions, only_seccomp) == 0
    for call in refused:
        number = library.seccomp_syscall_resolve_name(call.encode())
        assert library.seccomp_rule_add_array(rules, SUCCEED | errno.EPERM, number, 0, None) == 0
    assert library.seccomp_load(rules) == 0


def helper(layers):
    hollow_out(layers)
    become_real()


def helper_without_sockets(layers):
    hollow_out(layers, refused=["socket"])
    become_real()


def bubblewrap(settings):
    """The real one, or with no `real`, one that runs the program where it is."""
    hollow_out(settings["layers"])
    words = sys.argv[1:]
    if settings["real"]:
        os.execv(settings["real"], [settings["real"], *words])
    command = words[len(words) - words[::-1].index("--remount-ro") + 1 :]
    bound = {
        new: old
        for flag, old, new in zip(words, words[1:], words[2:], strict=False)
        if flag == "--ro-bind"
    }
    command = [bound.get(word, word) for word in command]
    os.execv(command[0], command)
