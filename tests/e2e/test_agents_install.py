"""Installing an agent: what the user sees meanwhile, what is kept, and when it is used again."""

import gzip
import json
import re

import oci
import pytest
from harness import TOOLS
from oci import entry, tar
from servers import HttpServer
from terminal import Terminal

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


@pytest.mark.slow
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


@pytest.mark.slow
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


@pytest.mark.long
def test_an_agents_install_script_runs_under_npm_12(user):
    manifest = {"name": "tool", "version": "1.0.0", "bin": {"tool": "tool"}}
    manifest["scripts"] = {"postinstall": "echo echo alive > tool"}
    files = {"package.json": json.dumps(manifest), "tool": "exit 1"}
    listed = manifest | {"dist": {"tarball": "http://registry.test/tool.tgz"}}
    served = {
        "/npm.tgz": (TOOLS / "npm-12.2.3.tgz").read_bytes(),
        "/tool": json.dumps(
            {"dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": listed}}
        ).encode(),
        "/tool.tgz": gzip.compress(tar([entry(f"package/{x}", files[x].encode()) for x in files])),
    }
    step = "curl -sf http://registry.test/npm.tgz | tar xzC /opt"
    step += "; ln -s /opt/package/bin/npm-cli.js /usr/local/bin/npm"
    user.write({"new.yaml": json.dumps({"setup": {"run": step, "allow": "registry.test"}})})
    user.env["npm_config_registry"] = "http://registry.test/"
    add_profile(user, install={"npm": "tool"})
    with HttpServer(lambda request: request.reply(served.get(request.path, b"{}"))) as registry:
        flags = [*registry.resolve("registry.test"), *MACHINE]
        user("image", "build", "new.yaml", "--name", "new", *flags, timeout=900)
        assert user("tool", "--image", "new", *flags, timeout=900).stdout == "alive\n"
    assert any(seen.headers["User-Agent"].startswith("npm/12.") for seen in registry.seen)
