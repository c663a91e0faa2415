"""The mechanisms that macOS needs, in brief. `make test-portable` runs every test on them."""

import os
import signal

from harness import BUILD, PATIENCE
from servers import Authority, HttpServer
from standin import StandIns
from test_programs import run

KEY = "sk-only-the-gateway-has-this"
LINKED = BUILD / "tests/unit"


def test_the_calls_keep_their_promises(cordon):
    assert "\nok 1 " in run(cordon, LINKED / "portable-test-os")


def test_the_main_job(cordon):
    stand_ins = StandIns(cordon)
    for program in LINKED.glob("portable-cordon*"):
        (stand_ins.folder / program.name.removeprefix("portable-")).write_bytes(
            program.read_bytes()
        )
    temporary = cordon.root / "temporary"
    temporary.mkdir()
    os.utime(temporary, (0, 0))
    cordon.env["TMPDIR"] = str(temporary)

    authority = Authority(cordon.root)
    script = """curl -fsS -H "Authorization: Bearer $KEY" https://api.test/ >> README.md
        git commit -qam 'Add the answer'; echo idea > idea.txt; yes"""
    with HttpServer(tls=authority.context("api.test")) as server:
        flags = ["--secret", "KEY@api.test", *server.resolve("api.test"), *authority.flags]
        process = cordon.start("run", *flags, "--", "sh", "-ec", script, env={"KEY": KEY})
        assert process.stdout.readline() == "y\n"
        process.stdout.close()
        assert process.wait(PATIENCE) == 128 + signal.SIGPIPE
    assert [seen.headers["Authorization"] for seen in server.seen] == [f"Bearer {KEY}"]

    assert cordon.read("README.md") == "hello\n"
    cordon("apply", "--merge")
    assert cordon.git("log", "-1", "--format=%s") == "Add the answer\n"
    assert (cordon.read("README.md"), cordon.read("idea.txt")) == ("hello\nok\n", "idea\n")
    assert not list(temporary.iterdir())
    assert temporary.stat().st_mtime > 0, "only these mechanisms use that folder"
