"""Runs the provider's own tests, which need Inspect's Python, as a user of their own."""

import subprocess

import pytest
from harness import PATIENCE, SOURCE, TOOLS


@pytest.mark.slow
@pytest.mark.parametrize("name", ["test_contract.py", "test_evaluation.py"])
def test_the_provider_for_inspect(cordon, name):
    tests = SOURCE / "integrations/inspect-cordon/tests"
    argv = [TOOLS / "inspect/bin/pytest", "-p", "no:cacheprovider", "--tb=short", "--durations=3"]
    path = f"{cordon.program.parent}:{TOOLS}/inspect/bin:{cordon.env['PATH']}"
    subprocess.run(
        [*argv, f"--basetemp={cordon.root}/tmp", tests / name],
        cwd=cordon.project,
        env=cordon.env | {"PATH": path},
        timeout=3 * PATIENCE,
        check=True,
    )
    assert not list(cordon.workspaces.glob("inspect-*"))
