"""Installing an agent: what the user sees meanwhile, what is kept, and when it is used again."""

import json
import re

import oci
import pytest
from terminal import Terminal

pytestmark = pytest.mark.slow

MACHINE = ("--memory", "512M")


def add_profile(cordon, **profile):
    (cordon.config / "agents").mkdir(exist_ok=True)
    (cordon.config / "agents/tool.yaml").write_text(json.dumps({"start": "exec tool"} | profile))


def installing(text):
    return f"mkdir -p $PREFIX/bin; cd $PREFIX/bin; echo '{text}' > tool; busybox chmod +x tool"


def layers(cordon):
    return [layer["name"] for layer in cordon.json("image", "ls") if layer["kind"] == "layer"]


@pytest.fixture
def user(cordon):
    cordon.own_templates()
    return cordon


@pytest.fixture
def small(user):
    """The flags for an image that has only a shell."""
    user("image", "import", "-", "--name", "bare", input=oci.archive(oci.layout([oci.busybox()])))
    return ("--image", "bare", *MACHINE)


def test_an_install_moves_on_the_terminal_and_outlives_a_new_setup(user, small):
    steps = [r"busybox printf 'noise\033[2J\n'", installing("touch ~/ran; echo $PATH")]
    add_profile(user, install={"run": steps}, start="test ! -e ~/ran; cat /added; exec tool")
    terminal = Terminal(user, "image", "fetch", "tool", *small)
    assert terminal.wait() == 0
    frames = re.findall(rb"\r\x1b\[K\x1b\[\?7l  (.) \d+:\d\d tool: ", terminal.output)
    assert len(set(frames)) > 1
    assert b"| noise" in terminal.output and b"\x1b[2J" not in terminal.output
    # Nothing is written over the moving line, and none is left behind.
    assert not re.search(rb"\x1b\[\?7h(?!\r\x1b\[K)", terminal.output)

    user.configure("setup: echo added > /added")
    done = user("tool", *small)
    added, path = done.stdout.split()
    assert added == "added"
    assert path.startswith("/opt/cordon-tool/bin:") and path.count("cordon-tool") == 1
    assert "setup: saving the layer\n" in done.stderr and "\x1b" not in done.stderr
    assert 'layer "tool"' not in done.stderr


def test_a_dead_program_is_not_kept_until_setup_adds_what_it_lacks(user, small):
    add_profile(user, install={"run": installing("exec cat /library")})
    before = layers(user)
    said = user("image", "fetch", "tool", *small, status=125).stderr
    assert "does not run" in said and "/library" in said and "setup:" in said
    assert layers(user) == before

    user.configure("setup: echo alive > /library")
    assert user("tool", *small).stdout == "alive\n"
    again = user("tool", *small)
    assert again.stdout == "alive\n" and "building" not in again.stderr
