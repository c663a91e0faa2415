"""The C unit tests, and every fuzz target on its corpus."""

import subprocess

import pytest
from harness import BUILD, PATIENCE, SOURCE

UNITS = sorted(path.stem for path in (SOURCE / "tests/unit").glob("test-*.c"))
CORPORA = sorted(path.name for path in (SOURCE / "tests/fuzz/corpus").glob("*"))


def run(cordon, *argv):
    env = cordon.env | {"TMPDIR": str(cordon.root)}
    done = subprocess.run(argv, env=env, cwd=cordon.root, capture_output=True, timeout=PATIENCE)
    assert done.returncode == 0, (done.stdout + done.stderr).decode(errors="replace")[-4000:]
    return done.stdout.decode(errors="replace")


@pytest.mark.parametrize("name", UNITS)
def test_unit(cordon, name):
    assert "\nok 1 " in run(cordon, BUILD / "tests/unit" / name)


@pytest.mark.parametrize("name", CORPORA)
def test_corpus(cordon, name):
    inputs = list((SOURCE / "tests/fuzz/corpus" / name).iterdir())
    assert f"replayed {len(inputs)}" in run(cordon, BUILD / f"tests/fuzz/fuzz-{name}", *inputs)
