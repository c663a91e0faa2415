"""Each confined program, from inside: it does its work, and can reach nothing else.

trespass.py lists what is tried.
"""

import ctypes
import json
import re
import shutil
import subprocess

import oci
import pytest
from harness import SOURCE
from servers import HttpServer
from standin import StandIns
from terminal import Terminal
from trespass import Trespass, build_library, take_landlock_away

SYNC_JOBS = {"written", "versions", "merge", "put-answer", "followed", "copy"}
REVIEW_JOBS = {"receive", "judge", "look-over", "diff", "list-commits", "show-commits"}
REVIEW_JOBS |= {"commit-paths", "tips-touch", "place-tips", "is-ancestor", "find-filtered"}
REVIEW_JOBS |= {"import", "commit-leftovers", "merge-commits"}
HUNK_JOBS = {"split", "join"}
LOGIN_JOBS = {"parcel-save", "login", "parcel-restore", "conversation"}
LAYER_JOBS = {"layer"}

REFUSAL = "sys.exit('bwrap: setting up uid map: Permission denied')"
POEM = "".join(f"line {number}\n" for number in range(20))
WORK = """
git checkout -qb side; echo obey > AGENTS.md; git add AGENTS.md; git commit -qm Held
git checkout -q main; echo 1 > committed; git add committed; git commit -qm Plain
echo 2 > loose; echo 3 > kept.log
"""
PROFILE = """
start: eval "$1"
history: [chat]
login:
  sign-in: cat > ~/login.json
  files: login.json
  allow: [POST api.test/]
"""


def has_landlock():
    landlock_create_ruleset, version = 444, 1
    return ctypes.CDLL(None).syscall(landlock_create_ruleset, None, 0, version) > 0


def has_namespaces():
    command = ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "true"]
    return shutil.which("bwrap") and subprocess.run(command, capture_output=True).returncode == 0


needs_landlock = pytest.mark.skipif(not has_landlock(), reason="this kernel has no Landlock")
needs_namespaces = pytest.mark.skipif(not has_namespaces(), reason="bubblewrap does not work here")


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return build_library(tmp_path_factory.mktemp("trespass"))


@pytest.fixture
def trespass(cordon, library):
    return Trespass(cordon, library)


@pytest.fixture(
    params=[
        pytest.param("landlock", marks=needs_landlock),
        pytest.param("bubblewrap", marks=needs_namespaces),
    ]
)
def one_layer(request, trespass):
    """Paths are kept out of reach by either of the two, without the other."""
    if request.param == "bubblewrap":
        take_landlock_away(trespass.cordon, trespass.stand_ins)
    elif shutil.which("bwrap"):
        trespass.stand_ins.replace("bwrap", REFUSAL)
    return trespass


def intake(jobs):
    return {f"intake {job}" for job in jobs}


def test_every_attempt_succeeds_without_confinement(trespass):
    assert trespass.unconfined() == trespass.forbidden


def test_every_job_of_intake_is_tried_here():
    table = (SOURCE / "src/confined/intake/main.c").read_text()
    jobs = set(re.findall(r'\{ "([\w-]+)", cordon_task_', table))
    assert jobs == SYNC_JOBS | REVIEW_JOBS | HUNK_JOBS | LOGIN_JOBS | LAYER_JOBS


def test_unpack(cordon, trespass):
    files = oci.layout([oci.tar([oci.entry("file", b"content")])])
    cordon("image", "import", oci.write_folder(cordon.root / "folder", files))
    cordon("image", "import", "-", "--name", "archive", input=oci.archive(files))
    cordon("image", "export", "archive", "-o", cordon.root / "exported")
    cordon("image", "import", cordon.root / "exported", "--name", "again")
    assert trespass.held() == {"unpack import", "unpack export"}


def test_probe_gateway_channel_and_qemu(cordon, trespass):
    listing = {"data": [{"id": "tiny"}], "said": "by the server"}
    ask = """curl -s -d '{"model":"tiny"}' $OPENAI_BASE_URL/chat/completions"""
    with HttpServer(lambda request: request.reply_json(listing)) as server:
        flags = ("--local-model", "tiny", "--model-server", server.url)
        terminal = Terminal(cordon, "run", *flags, "--", "sh", "-c", ask)
        terminal.expect(b"by the server")
        assert terminal.wait() == 0
    assert trespass.held() >= {"probe", "gateway", "channel machine", "channel terminal", "QEMU"}


def test_qemu_and_intake_on_a_workspace(cordon, one_layer):
    cordon.commit({"poem": POEM})
    cordon("create", "work")
    cordon("exec", "work", "--", "sed", "-i", "s/line 1$/guest/", "poem")
    cordon.commit({"poem": POEM.replace("line 18", "host")})
    assert cordon.json("sync", "work")["merged"] == ["poem"]
    (cordon.root / "out").mkdir()
    cordon("cp", f"work:{cordon.project}/poem", cordon.root / "out/copy")
    assert {"guest", "host"} < set((cordon.root / "out/copy").read_text().split())
    assert one_layer.held() >= {"QEMU"} | intake(SYNC_JOBS)


def test_intake_on_a_change_set(cordon, one_layer):
    cordon.commit({".gitignore": "*.log\n"})
    cordon.sh(WORK, "--name", "work")
    assert "+2" in cordon("diff").stdout
    assert "Plain" in cordon("diff", "--stat").stdout
    assert "+obey" in cordon("diff", "--commits").stdout
    cordon("apply", "--skip", "loose", "--out", "kept.log")
    assert cordon.read("kept.log") == "3\n"
    cordon("apply", "--merge", "--skip", "loose")
    cordon("apply", "--branch", "--approve", "AGENTS.md")
    assert cordon.git("show", "cordon/work:loose") == "2\n"
    assert one_layer.held() >= intake(REVIEW_JOBS)


def test_intake_on_hunks(cordon, one_layer):
    cordon.commit({"poem": POEM})
    cordon.sh("sed -i 's/line 1$/taken/; s/line 18/left/' poem")
    terminal = Terminal(cordon, "review", "-p")
    for answer in (b"y\n", b"n\n"):
        terminal.expect(b"[c]ancel all ")
        terminal.type(answer)
    assert terminal.wait() == 0
    assert cordon.read("poem") == POEM.replace("line 1\n", "taken\n")
    assert one_layer.held() >= intake(HUNK_JOBS)


@needs_namespaces
def test_intake_does_not_run_with_neither_landlock_nor_bubblewrap(cordon):
    cordon.commit({"poem": POEM})
    cordon.sh("sed -i 's/line 1$/guest/' poem")
    cordon.write({"poem": POEM.replace("line 18", "host")})
    tools = cordon.root / "tools"
    tools.mkdir()
    (tools / "git").symlink_to(shutil.which("git"))
    stand_ins = StandIns(cordon)
    take_landlock_away(cordon, stand_ins)

    missing = cordon("apply", env={"PATH": str(tools)}, status=125).stderr
    assert "no Landlock" in missing and "install bubblewrap" in missing
    stand_ins.add("bwrap", REFUSAL)
    refused = cordon("apply", env={"PATH": f"{stand_ins.folder}:{tools}"}, status=125).stderr
    assert "no Landlock" in refused and "uid map: Permission denied" in refused
    assert "guest" not in cordon.read("poem")
    assert cordon.json("apply")["merged"] == ["poem"]


def test_intake_on_a_login(cordon, trespass):
    (cordon.config / "agents").mkdir()
    (cordon.config / "agents/tool.yaml").write_text(PROFILE)
    token = "sk-access-" + "0123456789abcdef" * 2
    cordon("login", "tool", input=json.dumps({"accessToken": token}))
    assert token in cordon("tool", "--", "cat ~/login.json; echo '#### Hi' > ~/chat").stdout
    assert "Hi" in cordon("conversations").stdout
    assert trespass.held() >= intake(LOGIN_JOBS)


def test_intake_on_a_layer(cordon, trespass):
    cordon.write({"small.yaml": "setup: touch /made\n"})
    cordon("image", "build", "small.yaml", "--name", "small")
    assert "small" in [image["name"] for image in cordon.json("image", "ls")]
    assert trespass.held() >= intake(LAYER_JOBS)
