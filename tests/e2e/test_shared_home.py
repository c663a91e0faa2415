"""Hosts that share a home folder. They are told apart by CORDON_HOST, or by a namespace's name."""

import json
import subprocess

import pytest
from batches import add_host
from serving import Server

NODE = {"CORDON_HOST": "node-1"}


def plant(cordon, name, host, machine=True):
    """A workspace as a host leaves it while its guest works, where its lock does not show."""
    folder = cordon.workspaces / name
    folder.mkdir(parents=True)
    facts = {"version": 1, "name": name, "project": str(cordon.project), "created": 1}
    facts["policy"] = {"version": 1}
    (folder / "workspace.json").write_text(json.dumps(facts | ({"host": host} if host else {})))
    if machine:
        (folder / "machine").mkdir()
        (folder / "machine/used").touch()
        (folder / "machine/scratch").write_text("work")
    return folder


def states(cordon, **options):
    return {row["name"]: row["state"] for row in cordon.json("ls", "--all", **options)}


def test_no_command_touches_the_machine_of_another_host(cordon):
    cordon.own_templates()
    theirs = plant(cordon, "theirs", {"name": "node-1"})
    record = plant(cordon, "their-record", {"name": "node-1"}, machine=False)
    ours = plant(cordon, "our-record", None, machine=False)
    plant(cordon, "released", None)
    template = cordon.cache / "hosts/node-1/templates/some"
    template.mkdir(parents=True)

    assert states(cordon) == {
        "theirs": "elsewhere",
        "their-record": "closed",
        "our-record": "closed",
        "released": "interrupted",
    }
    assert f"node-1:{cordon.project}" in cordon("ls").stdout
    for command in (
        ["rm", "--yes", "theirs"],
        ["discard", "theirs"],
        ["diff", "theirs"],
        ["stop", "theirs"],
        ["exec", "theirs", "--", "true"],
        ["cp", "theirs:README.md", cordon.root / "copy"],
    ):
        assert "belongs to the host node-1" in cordon(*command, status=125).stderr, command
    cordon("prune", "--all", "--yes", env={"CORDON_HOST": "node-2"})
    assert (theirs / "machine/scratch").read_text() == "work"
    assert record.exists() and template.exists() and not ours.exists()

    assert states(cordon, env=NODE)["theirs"] == "interrupted"
    cordon("prune", "--all", "--yes", env=NODE)
    assert not theirs.exists() and not record.exists() and not template.exists()


def test_an_apply_on_another_host_is_not_rolled_back(cordon):
    journal = cordon.workspaces.parent / "journal/some"
    journal.mkdir(parents=True)
    facts = {"version": 2, "name": "a", "project": str(cordon.project), "host": {"name": "node-1"}}
    (journal / "journal.json").write_text(json.dumps(facts))
    assert cordon("ls").stderr == ""
    assert "interrupted" in cordon("ls", env=NODE).stderr


@pytest.mark.slow
def test_a_server_does_not_take_over_from_one_on_another_host(cordon):
    keys, first, second = [], add_host(cordon, "node-1"), add_host(cordon, "node-2")
    for host in first, second, first:
        server = Server(cordon, env=host)
        keys.append(server.key)
        server.process.terminate()
        server.process.wait()
    assert keys[0] == keys[2] != keys[1]


def ls_as(cordon, name, machine_id=None):
    script = 'python3 -c "import socket, sys; socket.sethostname(sys.argv[1])" "$1"\n'
    if machine_id:
        (cordon.root / "machine-id").write_text(machine_id)
        script += f"mount --bind {cordon.root}/machine-id /etc/machine-id\n"
    command = ["unshare", "-rum", "sh", "-ec", script + 'exec "$0" ls --json', cordon.program, name]
    done = subprocess.run(command, env=cordon.env, capture_output=True, text=True, check=True)
    return [row["state"] for row in json.loads(done.stdout)]


@pytest.mark.slow
def test_a_renamed_host_keeps_its_workspaces_and_another_does_not_get_them(cordon):
    cordon("create", "work")
    assert ls_as(cordon, "renamed") == ["running"]
    assert ls_as(cordon, "other", machine_id="1" * 32) == ["elsewhere"]
    assert "belongs to the host" in cordon("run", "--name", "work", env=NODE, status=125).stderr
