"""What a stranger installs: the installed tree, the package, help, man pages and completion."""

import re
import shutil
import subprocess

import pytest
from harness import BUILD, PATIENCE, SOURCE


def commands(cordon):
    names = re.findall(r"^  (\S+)  +[A-Z]", cordon("--help").stdout, re.M)
    assert {"run", "claude", "apply", "drill"} <= set(names)
    return names


def call(cordon, *argv, **options):
    options = {"env": cordon.env, "cwd": cordon.root, "timeout": 4 * PATIENCE} | options
    done = subprocess.run(argv, capture_output=True, text=True, **options)
    assert done.returncode == 0, (done.stdout + done.stderr)[-4000:]
    return done


def test_every_command_has_help_with_an_example(cordon):
    for name in commands(cordon):
        text = cordon(name, "--help").stdout
        assert text.startswith(f"Usage: cordon {name}")
        assert f"cordon {name}" in text.partition("\nExamples:\n")[2], name
    assert re.fullmatch(r"cordon \d+\.\d+\.\d+\n", cordon("--version").stdout)


def test_every_preset_in_an_example_exists(cordon):
    pages = [SOURCE / "README.md", *SOURCE.glob("docs/*.md"), *SOURCE.glob("src/host/cli/*.c")]
    named = {name for page in pages for name in re.findall(r"--allow (@\w+)", page.read_text())}
    assert "@pip" in named
    for name in named:
        assert "no preset" not in cordon("plan", "--allow", name, status=None).stderr
    assert "no preset" in cordon("plan", "--allow", "@pypi", status=125).stderr


def test_each_command_is_in_one_group(cordon):
    def names(text):
        return re.findall(r"^  (\S+)  +[A-Z]", text, re.M)

    blocks = [block.partition(":\n") for block in cordon("--help").stdout.split("\n\n")]
    groups = [(title, names(rows)) for title, _, rows in blocks if names(rows)]
    assert groups[0] == ("Every day", ["claude", "run", "diff", "apply", "undo"])

    # Against the source, so that a command that was left out of the table is missed too.
    source = "".join(file.read_text() for file in (SOURCE / "src/host/cli").glob("*.c"))
    defined = re.findall(r'^const CordonCommand \w+ = {\s+\.name = "(\w+)"', source, re.M)
    defined += re.findall(r"^AGENT_COMMAND\(([a-z]+),", source, re.M)
    listed = [name for _, group in groups for name in group]
    assert sorted(listed + ["complete", "manual"]) == sorted(defined)

    cordon("manual", cordon.home)
    section = (cordon.home / "cordon.1").read_text().split(".SH COMMANDS\n")[1].split(".SH")[0]
    parts = [part.partition("\n") for part in section.split(".SS ")[1:]]
    assert [(title, re.findall(r"\.B\n(\S+)", items)) for title, _, items in parts] == groups


def test_mistakes_get_one_line_with_a_suggestion(cordon):
    for args, hint in [
        (["aplpy"], "did you mean `cordon apply`?"),
        (["run", "--memroy", "1G"], "did you mean --memory?"),
        (["run", "ls"], "usage: cordon run"),
        (["run", "--memory"], "needs a value"),
        (["\033[2Jx"], "\\x1b[2Jx"),
    ]:
        errors = cordon(*args, status=125).stderr
        assert hint in errors and errors.count("\n") == 1


def test_programs_are_hardened(cordon):
    for name in ("cordon", "cordon-supervisor", "cordon-gateway", "cordon-unpack", "cordon-jail"):
        facts = call(cordon, "readelf", "-W", "-l", "-d", "--dyn-syms", BUILD / name).stdout
        for mark in ("GNU_RELRO", "BIND_NOW", "PIE", "__stack_chk_fail"):
            assert mark in facts, (name, mark)
        assert not re.search(r"GNU_STACK.* RWE", facts)


@pytest.mark.slow
def test_man_pages_render_without_warnings(cordon):
    cordon("manual", cordon.home)
    for name in ["cordon"] + [f"cordon-{name}" for name in commands(cordon)]:
        page = call(cordon, "groff", "-man", "-Tascii", "-wall", "-Wbreak", f"home/{name}.1")
        assert page.stderr == "" and name.upper() in page.stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    "shell, script",
    [
        (
            "bash",
            "source done; COMP_WORDS=(cordon run --mem) COMP_CWORD=2; _cordon cordon --mem;"
            'echo "${COMPREPLY[@]}"',
        ),
        (
            "zsh",
            "_describe() { print -l -- ${(P)2} }; words=(cordon run --mem) CURRENT=3; . ./done",
        ),
        ("fish", "source done; complete -C 'cordon run --mem'"),
    ],
)
def test_shells_complete_options(cordon, shell, script):
    (cordon.root / "done").write_text(cordon("completion", shell).stdout)
    env = cordon.env | {"PATH": f"{BUILD}:/usr/bin:/bin"}
    assert "--memory" in call(cordon, shell, "-c", script, env=env).stdout


@pytest.mark.slow
def test_a_clone_installs_and_packages_a_cordon_that_works_without_it(cordon):
    clone = cordon.root / "clone"
    cordon.git("clone", "-q", SOURCE.as_uri(), clone)
    quick = "MESON_OPTIONS=--buildtype=plain -Doptimization=0"
    call(cordon, "make", "install", "deb", quick, f"PREFIX={cordon.root}/prefix", cwd=clone)
    (package,) = clone.glob("build/cordon_*.deb")
    assert "qemu-system-x86" in call(cordon, "dpkg-deb", "-f", package, "Depends").stdout
    call(cordon, "dpkg-deb", "-x", package, "unpacked")
    shutil.rmtree(clone)

    for prefix in ("prefix", "unpacked/usr"):
        cordon.program = cordon.root / prefix / "bin/cordon"
        cordon.sh(f"echo {prefix} >README.md", "--apply")
        assert cordon.read("README.md") == f"{prefix}\n"
        assert list((cordon.root / prefix).glob("share/man/man1/cordon-run.1*"))
