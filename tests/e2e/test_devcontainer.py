"""devcontainer.json: what is trusted, what is obeyed, and what is only named."""

import hashlib
import json
import socket
import urllib.request

import oci
import pytest
from oci import entry, tar

FILE = ".devcontainer/devcontainer.json"
MACHINE = ("--memory", "512M")
LOCAL = {
    ".devcontainer/tool/devcontainer-feature.json": '{"id": "tool", /* none */}',
    ".devcontainer/tool/install.sh": "#!/bin/sh\n",
}


def environment(cordon, *flags):
    return "\n".join(cordon.json("plan", *flags)["environment"])


@pytest.mark.parametrize("path", [FILE, ".devcontainer.json", ".devcontainer/a/devcontainer.json"])
def test_it_is_read_in_each_place_and_only_once_trusted(cordon, path):
    cordon.write(
        {path: '\ufeff/** a **/{\r\n"image": "tools:1", // b\r\n"forwardPorts": [3000,],}'}
    )
    before = cordon("plan")
    assert f"{path} is not trusted" in before.stderr
    assert "tools:1" in before.stdout.partition("Once devcontainer.json is trusted")[2]
    assert environment(cordon) == ""

    assert "tools:1" in cordon("trust").stderr
    assert "tools:1" in environment(cordon)
    assert cordon.json("plan")["publish"] == ["3000:3000"]
    assert environment(cordon, "--untrusted") == ""
    cordon("trust", "--revoke")
    assert environment(cordon) == ""


def test_a_change_to_it_or_to_a_file_of_its_ends_the_trust(cordon):
    settings = {"build": {"dockerfile": "Dockerfile"}, "features": {"./tool": {}}}
    files = {FILE: json.dumps(settings), ".devcontainer/Dockerfile": "FROM scratch\n", **LOCAL}
    cordon.write(files)
    for name in [*files, ".devcontainer/tool/lib/new.sh"]:
        cordon("trust")
        assert "feature ./tool" in environment(cordon)
        cordon.write({name: files.get(name, "") + "\n"})
        assert environment(cordon) == ""
    assert "changed" in cordon("plan").stderr


def test_trust_in_cordon_yaml_covers_its_dockerfile(cordon):
    cordon.write({"cordon.yaml": "dockerfile: Dockerfile", "Dockerfile": "FROM a:1\nRUN npm i"})
    assert environment(cordon) == ""
    said = cordon("trust").stderr
    assert "a:1" in said
    assert "@npm" in said
    assert "a:1" in environment(cordon)
    assert "Dockerfile" not in environment(cordon, "--image", "default")
    cordon.write({"Dockerfile": "FROM b:1"})
    assert environment(cordon) == ""
    assert "Dockerfile has changed" in cordon("plan").stderr


def test_trust_from_an_earlier_release_holds_and_does_not_cover_it(cordon):
    cordon.write({"cordon.yaml": "env: {A: b}", FILE: '{"image": "tools:1"}'})
    name = hashlib.sha256(bytes(cordon.project)).hexdigest()
    stored = {"version": 1, "sha256": hashlib.sha256(b"env: {A: b}").hexdigest()}
    (cordon.data / "trusted").mkdir(exist_ok=True)
    (cordon.data / "trusted" / name).write_text(json.dumps(stored))
    plan = cordon.json("plan")
    assert (plan["env"], plan["environment"]) == (["A"], [])


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ('{\n"image" "a"}', "devcontainer.json:2:"),
        ('{"containerEnv": ["A=b"]}', "containerEnv: expected an object"),
        ('{"postCreateCommand": [1]}', "postCreateCommand: expected"),
        ('{"forwardPorts": [70000]}', "forwardPorts"),
        ('{"build": {"dockerfile": "../../outside"}}', "outside the project"),
        ('{"build": {"dockerfile": "real", "context": "../.."}}', "outside the project"),
        ('{"build": {"dockerfile": "link"}}', "through no link"),
        ('{"build": {"dockerfile": "real", "target": "x"}}', 'no stage "x"'),
        ('{"features": {"./up": {}}}', "through no link"),
    ],
)
def test_a_bad_one_cannot_be_trusted_and_stops_nothing(cordon, settings, cause):
    cordon.write({FILE: settings, ".devcontainer/real": "FROM scratch"})
    (cordon.project / ".devcontainer/link").symlink_to("real")
    (cordon.project / ".devcontainer/up").symlink_to(cordon.root)
    assert cause in cordon("trust", status=125).stderr
    cordon.write({"cordon.yaml": "env: {A: b}"})
    assert cause in cordon("trust").stderr
    plan = cordon.json("plan")
    assert (plan["env"], plan["environment"]) == (["A"], [])


def test_one_of_several_is_chosen_or_none(cordon):
    cordon.write({f".devcontainer/{x}/devcontainer.json": f'{{"image": "{x}:1"}}' for x in "ab"})
    assert "--devcontainer" in cordon("trust", status=125).stderr
    cordon("trust", "--devcontainer", "b")
    assert "b:1" in environment(cordon)
    cordon("trust", "--devcontainer", "none")
    assert "devcontainer" not in cordon("plan").stderr
    assert environment(cordon) == ""


def test_a_wrong_choice_trusts_nothing(cordon):
    cordon.write({"cordon.yaml": "env: {A: b}", FILE: "{}"})
    assert FILE in cordon("trust", "--devcontainer", "nope", status=125).stderr
    assert cordon.json("plan")["env"] == []


def test_a_misspelt_key_gets_the_right_spelling(cordon):
    settings = {"postcreateCommand": "a", "forwardPort": [], "postAttachCommand": "b"}
    cordon.write({FILE: json.dumps(settings | {"build": {"dockerFile": "c"}})})
    assert (
        "postcreateCommand (did you mean postCreateCommand?), forwardPort (did you mean "
        "forwardPorts?), postAttachCommand, build.dockerFile (did you mean dockerfile?)"
    ) in cordon("trust").stderr


def test_cordon_yaml_wins_and_the_users_defaults_do_not(cordon):
    settings = {"image": "theirs:1", "forwardPorts": [80, 81], "postCreateCommand": "npm ci"}
    cordon.configure("image: usual")
    cordon.write({FILE: json.dumps(settings)})
    assert "@npm" in cordon("trust").stderr
    assert "theirs:1" in environment(cordon)
    cordon.write({"cordon.yaml": "prepare: {allow: []}"})
    assert "@npm" not in cordon("trust").stderr
    assert "npm ci" in environment(cordon)
    cordon.write({"cordon.yaml": "{image: default, publish: '8080:80', prepare: make}"})
    now, _, later = cordon("trust").stderr.partition("whenever cordon.yaml is gone")
    assert all(asked in later and asked not in now for asked in ("theirs:1", "npm ci"))
    assert "theirs:1" not in environment(cordon)
    assert "npm" not in cordon("plan").stdout
    assert cordon.json("plan")["publish"] == ["8080:80", "81:81"]


@pytest.mark.parametrize(
    ("image", "denied", "cause"),
    [
        ("registry.test/tools", "registry.test", "is denied"),
        ("Registry.test:444/a/b:1", "registry.test/v2/a/b", "is denied"),
        ("tools:1", "docker.io", "is denied"),
        ("me/tools", "'*.docker.io'", "is denied"),
        ("docker.io/tools", "registry-1.docker.io/v2/library/tools", "is denied"),
        ("docker://registry.test/tools", "registry.test", "names a transport"),
        ("--help", "registry.test", "cannot name an image"),
    ],
)
def test_a_denied_registry_is_not_asked(cordon, image, denied, cause):
    cordon.write({FILE: json.dumps({"image": image})})
    cordon("trust")
    cordon.configure(f"deny: {denied}")
    assert cause in cordon("image", "build", env=no_skopeo(cordon), status=125).stderr


def no_skopeo(cordon):
    """Returns an environment in which a fetch reaches nothing, and says that it was tried."""
    stand_in = cordon.root / "stand-ins/skopeo"
    stand_in.parent.mkdir(exist_ok=True)
    stand_in.write_text("#!/bin/sh\necho was asked >&2; exit 1")
    stand_in.chmod(0o755)
    return {"PATH": f"{stand_in.parent}:{cordon.env['PATH']}"}


def test_an_untrusted_run_pulls_nothing_for_a_dockerfile(cordon):
    cordon.write({"Dockerfile": "FROM registry.test/private"})
    run = ("run", "--dockerfile", "Dockerfile")
    options = {"env": no_skopeo(cordon), "status": 125}
    assert "was asked" in cordon(*run, "--", "true", **options).stderr
    said = cordon(*run, "--untrusted", "--", "true", **options).stderr
    assert "cordon image pull registry.test/private" in said


def test_a_large_file_keeps_its_strings(cordon):
    value = 'a//b/*c*/,]\\",}'
    text = json.dumps({"name": value * 20000, "containerEnv": {"A": value}})
    comments = "/*" + '* "' * 50000 + "*/" + '// "\r\n' * 20000
    cordon.write({FILE: comments + text[:-1] + ', "x": [[1,],{"a": [],/**/},], }'})
    cordon("trust")
    assert "a//b/*c*/,]" in environment(cordon)


def test_very_many_variables_or_stages_get_an_answer(cordon):
    names = "".join(f"${{env:{number:x}}}" for number in range(90000))
    for command, shown in (
        (names, "${env:15f8f}"),
        ("${localWorkspaceFolder}" * 44000, "/project/"),
    ):
        cordon.write({FILE: json.dumps({"postCreateCommand": command})})
        assert shown in cordon("plan").stdout
    cordon.write({FILE: '{"dockerFile": "../many"}', "many": "FROM a\n" * 140000})
    assert "more than 1024 stages" in cordon("trust", status=125).stderr


def test_the_files_own_folder_can_be_a_feature(cordon):
    cordon.write({name.replace("tool/", ""): text for name, text in LOCAL.items()})
    cordon.write({FILE: '{"features": {"./": {}}}'})
    assert "fetched" not in cordon("trust").stderr
    cordon.write({".devcontainer/install.sh": "changed"})
    assert environment(cordon) == ""


def note(name, what=""):
    return f'#!/bin/sh\necho "{name}{what}" >>/order\n'


def publish(registry):
    """Returns the settings for an image and features whose order is b, needed, a, local."""
    tools = "chmod chown cp env grep httpd ln rmdir sleep tar"
    files = [oci.symlink(f"bin/{tool}", "busybox") for tool in tools.split()]
    files += [
        entry("etc/passwd", b"root:x:0:0::/root:/bin/sh\ndev:x:1001:1001::/home/dev:/bin/sh\n")
    ]
    files += [entry("home/dev/.profile", b"mine\n", uid=1001), entry("srv/", uid=1001)]
    label = {"devcontainer.metadata": '[{"remoteUser": "root"}, {"remoteUser": "dev"}, {}]'}
    image = oci.layout([oci.busybox(), tar(files)], env=["PATH=/bin", "GONE=1"], Labels=label)
    needed = registry.push("f/needed:1", oci.feature({"id": "needed"}, note("needed")))
    about = {
        "options": {"flavour": {"default": "plain"}, "with-more": {"default": False}},
        "dependsOn": {needed: {}},
        "containerEnv": {"PATH": "/opt/a:${PATH}"},
        "onCreateCommand": "echo feature >>~/created",
        "entrypoint": "touch /entered",
    }
    script = note("a", " $FLAVOUR $WITH_MORE $_REMOTE_USER $_REMOTE_USER_HOME")
    a = registry.push("f/a:1", oci.feature(about, script))
    b = registry.push("f/z:latest", oci.feature({}, note("b"))).removesuffix(":latest")
    return {
        "image": registry.push("base:1", image),
        "features": {"./tool": {}, a: {"flavour": "it's $(hot)"}, b: {}},
        "overrideFeatureInstallOrder": [b],
    }


@pytest.mark.slow
def test_all_of_it_happens_in_a_guest_and_none_on_the_host(cordon, registry):
    cordon.own_templates()
    cordon.project = cordon.project.rename(cordon.root / "my project")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    settings = publish(registry) | {
        "containerEnv": {"A": "theirs", "B": "${localEnv:PRIVATE:unset}", "C": "theirs"},
        "remoteEnv": {"PATH": "${containerEnv:PATH}:/more", "GONE": None},
        "forwardPorts": [port, registry.port],
        "workspaceFolder": "/work",
        "onCreateCommand": ["sh", "-c", 'echo "$1 $A" >>~/created', "-", "$A;"],
        "updateContentCommand": {"x": "touch ~/x", "y": ["touch", "/srv/y"]},
        "postCreateCommand": "false; cat ${containerWorkspaceFolder}/README.md >>~/created",
        "postStartCommand": f"httpd -p {port} -h /work",
        "initializeCommand": ["touch", str(cordon.root / "touched")],
        "mounts": [f"source={cordon.home},target=/host,type=bind"],
        "runArgs": ["--privileged"],
    }
    after = {"installsAfter": [f"{registry.address}/f/a"]}
    cordon.write(
        {
            FILE: json.dumps(settings),
            "cordon.yaml": "env: {C: ours}",
            ".devcontainer/tool/devcontainer-feature.json": json.dumps(after),
            ".devcontainer/tool/install.sh": note("local", " $(ls -A | grep -c .)").replace(
                "\n", "\r\n"
            ),
            ".devcontainer/tool/.env": "TOKEN=private",
        }
    )
    cordon("trust")
    said = cordon("create", "w", *MACHINE, env={"PRIVATE": "private"}, timeout=900).stderr
    for named in ("initializeCommand", "mounts", "runArgs", "${localEnv:PRIVATE}"):
        assert named in said
    assert f"port {registry.port} is not forwarded" in said
    assert not (cordon.root / "touched").exists()

    script = """
        cat /order ~/created ~/.profile; ls ~/x /srv/y /entered >/dev/null; test ! -e /host
        echo $(id -un) $(id -u) $HOME $A $B $C ${GONE-gone} $PATH
    """
    assert cordon("exec", "w", "--", "sh", "-ec", script).stdout.splitlines() == [
        *("b", "needed", "a it's $(hot) false dev /home/dev", "local 2"),
        *("feature", "$A; theirs", "hello", "mine"),
        "dev 1000 /home/dev theirs unset ours gone /opt/a:/bin:/more",
    ]
    with urllib.request.urlopen(f"http://127.0.0.1:{port}/README.md") as page:
        assert page.read() == b"hello\n"

    registry.stop()
    assert "building" not in cordon.sh("test -e ~/x", *MACHINE).stderr


@pytest.mark.long
def test_root_can_commit_and_a_start_command_may_fail(cordon):
    settings = {"remoteUser": "root", "postStartCommand": "echo sorry; exit 3"}
    cordon.commit({FILE: json.dumps(settings)})
    cordon("trust")
    done = cordon.sh("id -u; echo new >file; git add file; git commit -qm new", "--apply")
    assert done.stdout.startswith("0\n")
    assert "sorry" in done.stderr
    assert "status 3" in done.stderr
    assert cordon.read("file") == "new\n"


@pytest.mark.long
def test_a_feature_can_make_the_user_and_a_boot_starts_the_command_again(cordon):
    cordon.own_templates()
    script = '#!/bin/sh\nuseradd -m -u 1000 "$_REMOTE_USER" && touch "$_REMOTE_USER_HOME/mine"\n'
    settings = {"remoteUser": "dev", "features": {"./early": {}, "./tool": {}, "./used": {}}}
    settings["postStartCommand"] = "echo started >>~/starts"
    settings["remoteEnv"] = {"PATH": "/opt/more:/usr/bin"}
    for name in ("early", "used"):
        uses = f'#!/bin/sh -e\nuseradd -r {name}\nsu "$_REMOTE_USER" -c "whoami >>~/users"\n'
        cordon.write({f".devcontainer/{name}/devcontainer-feature.json": "{}"})
        cordon.commit({f".devcontainer/{name}/install.sh": uses})
    cordon.commit(LOCAL | {FILE: json.dumps(settings), ".devcontainer/tool/install.sh": script})
    cordon("trust")
    cordon("create", "w", *MACHINE, timeout=900)
    cordon("stop", "w")
    cordon("start", "w", "--boot")
    script = "whoami; sudo whoami; test -w ~/mine; git status -s; cat ~/starts"
    said = cordon("exec", "w", "--", "sh", "-ec", script).stdout
    assert said.split() == ["dev", "root", "started", "started"]
    said = cordon("exec", "w", "--", "bash", "-lc", "cat ~/users; echo $PATH").stdout
    assert said.startswith("dev\ndev\n/opt/more:/usr/bin:/home/user/.local/bin:")


@pytest.mark.long
def test_an_agent_keeps_its_home_and_a_feature_gets_no_ignored_file(cordon):
    cordon.own_templates()
    install = "mkdir -p $PREFIX/bin; cd $PREFIX/bin; echo whoami >tool; chmod +x tool"
    profile = {"install": {"run": install}, "start": 'eval "$1"', "comfort": [".tool/NOTES.md"]}
    profile["moved"] = {".tool": "$TOOL_DIR"}
    (cordon.config / "agents").mkdir()
    (cordon.config / "agents/standin.yaml").write_text(json.dumps(profile))
    (cordon.home / ".tool").mkdir()
    (cordon.home / ".tool/NOTES.md").write_text("notes\n")
    settings = {"remoteUser": "dev", "features": {"./tool": {}}}
    settings["containerEnv"] = {"HOME": "/tmp", "TOOL_DIR": "/tmp", "OTHER": "kept"}
    files = {FILE: json.dumps(settings), ".devcontainer/tool/install.sh": "#!/bin/sh\nls >/seen\n"}
    cordon.commit(LOCAL | files | {".gitignore": "*.db\n"})
    cordon.write({".devcontainer/tool/customers.db": "private"})
    cordon("trust")
    script = "tool; cat ${TOOL_DIR-$HOME/.tool}/NOTES.md /seen; echo $OTHER; touch made"
    done = cordon("standin", *MACHINE, "--apply", "--", script, timeout=900)
    assert done.stdout.split() == [
        "dev",
        "notes",
        "devcontainer-feature.json",
        "install.sh",
        "kept",
    ]
    assert cordon.read("made") == ""
