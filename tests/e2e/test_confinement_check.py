"""A confined program finds out that its confinement is hollow, and does no work."""

import re
import shutil

import oci
import pytest
from harness import SOURCE
from servers import HttpServer
from standin import StandIns
from test_confinement import REFUSAL, needs_landlock, needs_namespaces
from trespass import take_landlock_away

BOTH = ["seccomp", "landlock"]


def calling(function, argument):
    return f"import hollow; hollow.{function}({argument!r})"


def run_a_guest(cordon):
    done = cordon.sh("echo ran", "--allow", "example.test", "--discard", status=125)
    assert done.stdout == ""
    return done.stderr


def import_an_image(cordon):
    image = oci.archive(oci.layout([oci.tar([oci.entry("file", b"content")])]))
    (cordon.root / "image.tar").write_bytes(image)
    return cordon(
        "image", "import", cordon.root / "image.tar", "--name", "small", status=125
    ).stderr


def ask_a_model_server(cordon):
    asked = []
    with HttpServer(asked.append) as server:
        flags = ("--local-model", "tiny", "--model-server", server.url)
        done = cordon.sh("true", *flags, status=125)
    assert not asked
    return done.stderr


def collect_a_change(cordon):
    done = cordon.sh("echo changed > README.md", "--apply", status=125)
    assert cordon.read("README.md") == "hello\n"
    return done.stderr


def run_and_ask_doctor(cordon):
    assert "cordon doctor" in run_a_guest(cordon)
    (check,) = [each for each in cordon.json("doctor", status=1) if each["name"] == "channel"]
    return check["detail"]


WORK = {
    "channel": run_and_ask_doctor,
    "gateway": run_a_guest,
    "jail": run_a_guest,
    "intake": collect_a_change,
    "probe": ask_a_model_server,
    "unpack": import_an_image,
}


def test_every_confined_program_is_tried_here():
    assert {main.parent.name for main in SOURCE.glob("src/confined/*/main.c")} == set(WORK)


def refused(complaint):
    return set(re.findall(r"does not refuse (a \w+)", complaint))


@needs_landlock
@pytest.mark.parametrize("program", WORK)
def test_a_program_with_no_confinement_ends(cordon, program):
    stand_ins = StandIns(cordon)
    stand_ins.replace(f"cordon-{program}", calling("helper", BOTH))
    stand_ins.add("bwrap", REFUSAL)
    cordon.env["PATH"] = f"{stand_ins.folder}:{cordon.env['PATH']}"
    assert refused(WORK[program](cordon)) == {"a read"}


@pytest.mark.slow
@needs_landlock
@pytest.mark.parametrize(
    "program, layer, attempt",
    [("unpack", "seccomp", "a connection"), ("intake", "landlock", "a read")],
)
def test_one_layer_does_not_cover_for_the_other(cordon, program, layer, attempt):
    """Landlock alone refuses a stream, on newer kernels, but not a datagram."""
    StandIns(cordon).replace(f"cordon-{program}", calling("helper", [layer]))
    assert refused(WORK[program](cordon)) == {attempt}


@needs_landlock
def test_refusing_files_and_connections_is_not_enough(cordon):
    """As Seatbelt would, if it passed over the rules on system calls."""
    StandIns(cordon).replace("cordon-unpack", calling("helper_without_sockets", ["seccomp"]))
    assert "does not refuse a change of process group" in import_an_image(cordon)


@needs_namespaces
@pytest.mark.parametrize(
    "real, layers, attempt",
    [(None, [], "a read"), (shutil.which("bwrap"), ["seccomp"], "a connection")],
)
def test_bubblewrap_is_not_taken_at_its_word(cordon, real, layers, attempt):
    """The second has a network with nothing in it, which is no refusal."""
    stand_ins = StandIns(cordon)
    take_landlock_away(cordon, stand_ins)
    stand_ins.add("bwrap", calling("bubblewrap", {"real": real, "layers": layers}))
    cordon.env["PATH"] = f"{stand_ins.folder}:{cordon.env['PATH']}"
    assert refused(run_a_guest(cordon)) == {attempt}
