"""`setup:` and `prepare:`: steps that run once, in a VM, under grants of their own."""

import base64
import gzip
import hashlib
import json
import re

import oci
import pytest
from oci import entry, tar
from servers import HttpServer

MACHINE = ("--memory", "512M")


def trust(cordon, settings):
    cordon.commit({"cordon.yaml": json.dumps(settings)})
    cordon("trust", "--yes")


def layers(cordon):
    return [layer["name"] for layer in cordon.json("image", "ls") if layer["kind"] == "layer"]


@pytest.fixture
def user(cordon):
    """Every layer gets a template, which no other test could use."""
    cordon.own_templates()
    return cordon


def test_the_default_image_has_its_tools_and_nothing_of_its_builder(cordon):
    tools = "git python3 pip node npm curl cc c++ make sudo rg less editor ip ps /usr/sbin/sshd"
    tools += " jq zip gh uv yarn pnpm"
    script = f"""
        for tool in {tools}; do command -v $tool >/dev/null || echo missing $tool; done
        ls -d /.cordon /etc/ssh/ssh_host_* 2>/dev/null || true
        test -s /etc/ssl/certs/ca-certificates.crt
        test -s /lib/modules/$(uname -r)/modules.dep
    """
    assert cordon.sh(script).stdout == ""
    registries = json.loads((cordon.data / "registries.json").read_text())
    assert registries["apt"]
    assert registries["npm"]


def test_a_left_out_dependency_folder_brings_the_lines_to_add(cordon):
    cordon.commit(
        {".gitignore": "node_modules/\n", "package.json": "{}", "package-lock.json": "{}"}
    )
    cordon.write({"node_modules/dep/index.js": ""})
    assert "prepare:" not in cordon.sh("true", "--include", "node_modules").stderr

    said = cordon.sh("test ! -e node_modules").stderr
    lines = [line for line in said.splitlines() if line.startswith("  ")]
    assert lines == ['  prepare: ["npm ci"]']
    cordon.write({"cordon.yaml": "\n".join(lines)})
    assert "npm ci" not in cordon.sh("true").stderr
    cordon("trust", "--yes")


@pytest.mark.parametrize(
    "settings, presets",
    [
        ({"prepare": "npm ci"}, ["@npm"]),
        ({"prepare": {"run": ["v/bin/pip install .", "(cd web;npm ci)"]}}, ["@pip", "@npm"]),
        ({"prepare": "make go-deps"}, ["@cargo"]),
        ({"prepare": {"run": "npm ci", "allow": "@go"}}, ["@go"]),
        ({"prepare": {"run": "npm ci", "allow": []}}, []),
        ({"setup": ["make", "apt-get install jq"]}, ["@apt"]),
    ],
)
def test_steps_without_allow_get_the_registries_they_call_for(cordon, settings, presets):
    cordon.commit({"Cargo.toml": "", "cordon.yaml": json.dumps(settings)})
    assert not re.findall(r" (@\w+)", cordon("plan").stdout)
    said = cordon("trust", "--yes").stderr
    assert all(preset in said for preset in presets)
    assert re.findall(r" (@\w+)", cordon("plan").stdout) == presets


def test_a_sparse_file_cannot_make_a_layer_larger_than_the_disk(cordon):
    trust(cordon, {"setup": "truncate -s 1T /sparse"})
    assert "more than --disk" in cordon.sh("true", status=125).stderr
    assert not list(cordon.data.glob("incoming/*"))


def test_steps_cannot_outlast_the_time_limit(cordon):
    trust(cordon, {"prepare": "sleep 1000"})
    assert "raise --timeout" in cordon.sh("true", "--timeout", "2s", status=125).stderr
    cordon.write({"slow.yaml": "setup: sleep 1000\n"})
    failed = cordon("image", "build", "slow.yaml", "--timeout", "2s", status=125)
    assert "raise --timeout" in failed.stderr


def test_a_failed_step_is_named_and_nothing_is_cached(cordon):
    trust(
        cordon,
        {"setup": [r"printf 'oops\033[2J\n'; curl -sf http://no.test || exit 7", "echo unreached"]},
    )
    before = layers(cordon)
    done = cordon.sh("echo ran", status=125)
    assert done.stdout == ""
    assert "| oops" in done.stderr
    assert "status 7" in done.stderr
    assert "no.test" in done.stderr.partition("status 7")[2]
    assert "\x1b" not in done.stderr
    assert "unreached" not in done.stderr
    assert layers(cordon) == before
    assert not list(cordon.data.glob("incoming/*"))
    assert not list(cordon.workspaces.glob("*/workspace.json"))


@pytest.mark.slow
def test_setup_has_its_own_grants_no_project_and_no_secrets(user):
    steps = [
        "curl -sf http://tools.test/tool > /usr/local/bin/tool; chmod 4755 /usr/local/bin/tool",
        "if curl -sf http://run.test/; then exit 1; fi",
        f'test ! -e {user.project}; test -z "$TOKEN$PLAIN"',
        "ln /usr/local/bin/tool /opt/same; chown 12:34 /opt; rm /usr/bin/rg",
        "rm -r /usr/share/nano; mkdir /usr/share/nano; ln -s tool /usr/share/nano/only",
    ]
    trust(user, {"setup": {"run": steps, "allow": "tools.test"}})
    with HttpServer(lambda request: request.reply(b"echo tool\n")) as tools, HttpServer() as other:
        routes = [*tools.resolve("tools.test"), *other.resolve("run.test"), *MACHINE]
        flags = [*routes, "--allow", "run.test", "--secret", "TOKEN@run.test", "-e", "PLAIN=1"]
        script = """
            sh /opt/same; stat -c '%a %h' /opt/same; stat -c %u:%g /opt; ls /usr/share/nano
            test ! -e /usr/bin/rg; curl -sf http://run.test/
            if curl -sf http://tools.test/; then exit 1; fi
        """
        done = user.sh(script, *flags, env={"TOKEN": "dummy-value"})
        assert done.stdout.split() == ["tool", "4755", "2", "12:34", "only", "ok"]
        assert (len(tools.seen), len(other.seen)) == (1, 1)
        assert done.stderr.count("under emulation") <= 1

        # The same steps, whatever the file, are the same layer.
        (user.root / "tools.yaml").write_bytes((user.project / "cordon.yaml").read_bytes())
        user("image", "build", user.root / "tools.yaml", "--name", "tools", cwd=user.home)
        assert len(tools.seen) == 1

    user("image", "rm", "setup")
    assert "setup" not in layers(user)
    assert user.sh("sh /opt/same", "--untrusted", "--image", "tools", *MACHINE).stdout == "tool\n"


def package(version):
    manifest = json.dumps({"name": "greet", "version": version}).encode()
    code = f"module.exports = 'greet {version}'".encode()
    return gzip.compress(
        tar([entry("package/package.json", manifest), entry("package/index.js", code)])
    )


def node_project(version, archive):
    root = {"name": "app", "dependencies": {"greet": "*"}}
    locked = {
        "version": version,
        "resolved": f"http://registry.test/greet/-/greet-{version}.tgz",
        "integrity": "sha512-" + base64.b64encode(hashlib.sha512(archive).digest()).decode(),
    }
    lock = {"lockfileVersion": 3, "packages": {"": root, "node_modules/greet": locked}}
    return {"package.json": json.dumps(root), "package-lock.json": json.dumps(lock)}


@pytest.mark.slow
def test_prepare_runs_npm_ci_once_for_each_lockfile(user):
    archives = {version: package(version) for version in ("1.0.0", "2.0.0")}
    user.write(node_project("1.0.0", archives["1.0.0"]))
    user.write({".gitignore": "node_modules/\n", "test.js": "console.log(require('greet'))"})
    user.write({".npmrc": "update-notifier=false\n"})
    user.env["npm_config_registry"] = "http://registry.test/"
    trust(user, {"prepare": ["npm ci", "echo x >> README.md"]})

    def answer(request):
        request.reply(archives[request.path.removesuffix(".tgz").rpartition("-")[2]])

    def run(script, *flags):
        return user.sh(script, *flags, *MACHINE)

    with HttpServer(answer) as registry:
        assert run("cat README.md", *registry.resolve("registry.test")).stdout == "hello\n"
        assert len(registry.seen) == 1

    # Neither an edit nor a deletion prepares again, and what a step did to README.md is gone.
    user.git("rm", "-q", "README.md")
    done = run("node test.js; test ! -e README.md; touch node_modules/greet/writable")
    assert done.stdout == "greet 1.0.0\n"
    assert "npm ci" not in done.stderr
    assert not list(user.workspaces.glob("*/changes"))
    assert not (user.project / "node_modules").exists()

    user.write(node_project("2.0.0", archives["2.0.0"]))
    with HttpServer(answer) as registry:
        assert run("node test.js", *registry.resolve("registry.test")).stdout == "greet 2.0.0\n"


@pytest.mark.slow
def test_prepare_follows_its_inputs_and_what_is_hidden(user):
    user("image", "import", "-", "--name", "bare", input=oci.archive(oci.layout([oci.busybox()])))
    user.write({"deps/list": "one\n", ".gitignore": "made\n"})
    trust(
        user,
        {"image": "bare", "prepare": {"run": "cat deps/* *.txt > made || true", "inputs": "deps"}},
    )
    user.write({"private.txt": "private\n"})

    def made(*flags):
        return user.sh("cat made", *flags, *MACHINE).stdout.split()

    assert made() == ["one", "private"]
    assert made("--hide", "private.txt") == ["one"]
    user.write({"private.txt": "edited\n", "package.json": "{}"})
    assert made() == ["one", "private"]
    user.write({"deps/.two": "two\n"})
    assert made() == ["one", "edited"]
