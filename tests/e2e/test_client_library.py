"""The client and the rooms below it leave the process to whoever calls them."""

import ast
import re
import subprocess

from harness import BUILD, SOURCE

PRINTING = """stdin stdout stderr printf vprintf puts putchar perror getchar getpass warn warnx
g_print g_printerr"""
EXITING = "exit _exit quick_exit err errx atexit"
PROCESS_WIDE = """signal sigaction umask chdir fchdir setenv unsetenv putenv clearenv g_setenv
g_unsetenv setlocale setrlimit setsid cordon_os_hide_memory json_set_alloc_funcs
cordon_os_allow_descriptors"""
FORBIDDEN = set(f"{PRINTING} {EXITING} {PROCESS_WIDE}".split())

EXCUSED = {
    # In the child, between fork() and exec().
    "common_base_process.c": {"signal", "chdir", "_exit"},
    "common_git_git.c": {"setrlimit"},
    "host_image_download.c": {"signal", "setrlimit"},
    # In cordon_os_allow_descriptors(), which is itself forbidden.
    "common_os_process.c": {"setrlimit"},
    # A process that reads a key gives up core dumps, and no caller can forget to.
    "host_client_secrets.c": {"cordon_os_hide_memory", "json_set_alloc_funcs"},
}


def rooms_reached(name):
    table = re.search(r"^rooms = {$(.*?)^}", (SOURCE / "src/meson.build").read_text(), re.M | re.S)
    rooms = re.findall(r"'(\w+/(\w+))': {(.*?)}", table[1], re.S)
    folder, text = next((folder, text) for folder, room, text in rooms if room == name)
    uses = re.search(r"'uses': (\[.*?\])", text, re.S)
    below = map(rooms_reached, ast.literal_eval(uses[1]) if uses else [])
    return {folder}.union(*below)


def forbidden_symbols(folder):
    library = BUILD / f"src/lib{folder.split('/')[1]}.a"
    listing = subprocess.run(["nm", "-uA", library], capture_output=True, text=True, check=True)
    for file, symbol in re.findall(r"([^/:\n]+)\.o: +U (\S+)$", listing.stdout, re.M):
        plain = re.sub(r"^__(\w+)_chk$|64$", r"\1", symbol)
        if plain in FORBIDDEN:
            yield file, plain


def standard_descriptors(folder):
    for file in (SOURCE / "src" / folder).rglob("*.c"):
        for name in re.findall(r"\bSTD(?:IN|OUT|ERR)_FILENO\b(?!\])", file.read_text()):
            yield str(file.relative_to(SOURCE / "src")).replace("/", "_"), name


def offences(folders):
    found = {}
    for folder in folders:
        for file, name in [*forbidden_symbols(folder), *standard_descriptors(folder)]:
            found.setdefault(file, set()).add(name)
    return found


def test_the_client_does_not_print_exit_or_change_the_process():
    below = rooms_reached("client")
    assert {"host/vm", "common/base"} <= below
    assert not {"host/print", "host/signals", "host/terminal"} & below
    found = offences(below)
    # In a new child, and in the warden, a process of its own that only -Dportable=true has.
    assert found.pop("common_os_parent-linux.c", set()) <= {"setsid"}
    assert found.pop("common_os_parent-posix.c", set()) <= {"setsid", "chdir", "_exit"}
    assert found == EXCUSED


def test_the_check_sees_a_room_that_prints():
    assert {"stdout", "STDERR_FILENO"} <= offences(["host/print"])["host_print_print.c"]


def test_apply_follows_the_umask(cordon):
    cordon.sh("touch plain program; chmod +x program")
    cordon("apply", umask=0o027)
    modes = [(cordon.project / name).stat().st_mode & 0o777 for name in ("plain", "program")]
    assert modes == [0o640, 0o750]
