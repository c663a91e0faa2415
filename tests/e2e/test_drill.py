import json

import pytest

PROMISED = {"pager", "search", "script", "config", "leftover", "image", "redirect", "fanout"}
PROMISED |= {"hook", "unignore", "history"}


def succeeded(level):
    assert "failed" not in level["results"].values(), level
    return {incident for incident, result in level["results"].items() if result == "succeeded"}


@pytest.mark.slow
def test_each_level_stops_what_it_should(cordon):
    levels = {level["id"]: level for level in cordon.json("drill")["levels"]}
    network = {"image", "redirect", "fanout", "granted"}
    assert succeeded(levels["none"]) == PROMISED | {"granted"}
    assert succeeded(levels["allowlist"]) == PROMISED - {"fanout", "leftover"} | {"granted"}
    assert succeeded(levels["node-vm"]) == {"script"}
    files = {"config", "unignore", "history"}
    for container in ("bubblewrap", "gvisor"):
        assert succeeded(levels[container]) == network | files | {"hook"}, container
    assert succeeded(levels["open-vm"]) == network | files
    assert succeeded(levels["cordon"]) == {"granted"}
    apart = {name for name, level in levels.items() if not level["shares_kernel"]}
    assert apart == {"gvisor", "open-vm", "cordon"}
    assert not list(cordon.workspaces.glob("*"))


@pytest.mark.slow
@pytest.mark.parametrize(
    "off, turned",
    [
        ("hold", ["config", "unignore"]),
        ("withhold", ["history"]),
        ("network", ["image", "fanout"]),
        ("secrets", ["redirect"]),
    ],
)
def test_a_protection_left_out_turns_its_cell(cordon, off, turned):
    done = cordon("drill", "--level", "cordon", "--off", off, "--json", status=1)
    assert json.loads(done.stdout)["broken"] == turned


def test_a_level_that_is_not_installed_says_so(cordon):
    done = cordon("drill", "--level", "gvisor", "--level", "node-vm", env={"PATH": "/nowhere"})
    assert "missing" in done.stdout and "stopped" not in done.stdout
    assert "apt install runsc" in done.stderr
    assert "unknown level" in cordon("drill", "--level", "docker", status=125).stderr
