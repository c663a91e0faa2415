"""What presets read on the host, what they tell a guest, and when a refusal suggests one."""

import json
import subprocess

import pytest
from harness import BUILD
from servers import Authority, HttpServer

RECORDED = {
    "version": 1,
    "apt": ["http://apt.public.test/debian"],
    "npm": ["https://npm.public.test/"],
    "yarn": ["https://yarn.public.test"],
    "maven": ["https://maven.public.test/maven2"],
}


def record(cordon, facts=RECORDED):
    (cordon.data / "registries.json").unlink(missing_ok=True)
    (cordon.data / "registries.json").write_text(json.dumps(facts))


def at_home(cordon, files):
    for name, text in files.items():
        (cordon.home / name).parent.mkdir(parents=True, exist_ok=True)
        (cordon.home / name).write_bytes(text if isinstance(text, bytes) else text.encode())


def plan(cordon, preset, *flags, env=None):
    """Returns the made-up hosts that it grants, and all that it says."""
    done = cordon("plan", "--json", "--allow", preset, *flags, env=env or {})
    rules = [host["rule"] for host in json.loads(done.stdout)["hosts"]]
    hosts = [rule.removeprefix("GET ").replace(".test", "") for rule in rules if ".test" in rule]
    return " ".join(sorted(hosts)), done.stdout + done.stderr


MAVEN = """<?xml version="1.0" encoding="UTF-8"?>
<settings xmlns="urn:settings">
  <!-- <mirrors><mirror><mirrorOf>*</mirrorOf><url>https://old.test</url></mirror></mirrors> -->
  <mirrors>
    <mirror><id>no</id><mirrorOf>x</mirrorOf><url>http://no.test</url><blocked>true</blocked></mirror>
    <mirror><id>all</id><mirrorOf>*,!own</mirrorOf><url>
      <![CDATA[https://${env.HOST}/all]]>
    </url></mirror>
  </mirrors>
  <profiles>
    <profile><id>on</id><repositories>
      <repository><id>central</id><url>http://central.test</url></repository>
      <repository><id>own</id><url>https://b.test/own</url></repository>
    </repositories></profile>
    <profile><id>off</id><repositories>
      <repository><id>own</id><url>https://off.test</url></repository>
    </repositories></profile>
  </profiles>
  <activeProfiles><activeProfile>on</activeProfile></activeProfiles>
</settings>
"""
GRADLE = """// maven { url 'https://old.test' }
/* maven("https://old.test") */
allprojects { repositories {
    maven { name = 'a'; url 'https://a.test/m' }
    maven {
        // url 'https://old.test'
        url = uri("https://b.test/m")
    }
    maven(url = "https://c.test/m")
} }
buildCache { remote { url = 'https://cache.test' } }
"""
CARGO = """[source]
"crates-io" = { replace-with = 'first' } # ours
first.replace-with = "second"
[ source.second ]
registry = "sparse+https://a.test/index/"
[source.unused]
registry = "sparse+https://unused.test/"
[registries.own]
index = "sparse+https://b.test:8443/"
"""
PIP = """[global]
# index-url = https://old.test
Index_URL: https://me@corp.test:hunter2#@a.test/simple?key=hunter2
extra-index-url =
    https://b.test/simple
    ; https://old.test

    http://c.test:8080/simple/?a=b
"""
UV = '[[index]]\nurl = "https://a.test/s"\ndefault = true\n[pip]\nextra-index-url = ["https://b.test"]\n'
NPMRC = '; registry=https://old.test\nregistry = "https://${HOST}/" # ours\n@own:registry=https://b.test ;\n'
YARN = 'npmRegistryServer: "${UNSET:-https://a.test}"\nnpmScopes:\n  own:\n    npmRegistryServer: https://b.test\n'
FILES = [
    ("@npm", ".npmrc", NPMRC, "a b yarn.public"),
    ("@npm", ".npmrc", "@own:registry=https://b.test\n", "b npm.public yarn.public"),
    ("@npm", ".npmrc", "", "npm.public yarn.public"),
    ("@npm", ".config/pnpm/rc", "registry=https://a.test\n", "a yarn.public"),
    (
        "@npm",
        ".yarnrc",
        '# v1\nregistry "https://a.test"\n"@own:registry" "https://b.test"\n',
        "a b yarn.public",
    ),
    ("@npm", ".yarnrc.yml", YARN, "a b yarn.public"),
    ("@npm", ".bunfig.toml", '[install]\nregistry = { url = "https://a.test" }\n', "a yarn.public"),
    ("@pip", ".config/pip/pip.conf", PIP, "a b c:8080"),
    (
        "@pip",
        ".pip/pip.conf",
        "[install]\nindex-url=https://a.test\n[global]\nindex-url=https://no.test",
        "a",
    ),
    ("@pip", ".config/uv/uv.toml", UV, "a b"),
    ("@pip", ".config/pdm/config.toml", 'pypi.url = "https://a.test"\n', "a"),
    ("@cargo", ".cargo/config.toml", CARGO, "a b:8443"),
    ("@cargo", ".cargo/config", CARGO, "a b:8443"),
    (
        "@go",
        ".config/go/env",
        "GOPROXY=a.test|https://b.test,direct\nGOSUMDB=c.test+key\n",
        "a b c",
    ),
    ("@maven", ".m2/settings.xml", MAVEN, "a b"),
    ("@maven", ".m2/settings.xml", "\n", "maven.public"),
    ("@maven", ".gradle/init.d/ours.gradle", GRADLE, "a b c maven.public"),
]


def test_each_clients_file_is_read_however_it_is_saved(cordon):
    record(cordon)
    for preset, name, text, wanted in FILES:
        for saved in (text, "\ufeff" + text.replace("\n", "\r\n")):
            at_home(cordon, {name: saved})
            hosts, said = plan(cordon, preset, env={"HOST": "a.test"})
            assert hosts == wanted, (name, saved, said)
            assert "hunter2" not in said and "leaves out" not in said
        (cordon.home / name).unlink()


def test_a_variable_beats_the_file(cordon):
    record(cordon)
    at_home(cordon, {".npmrc": "registry=https://no.test", "other": "registry=https://a.test"})
    at_home(cordon, {".pip/pip.conf": "[global]\nindex-url=https://pip.test"})
    for preset, name, value, wanted in [
        ("@npm", "NPM_CONFIG_REGISTRY", "https://a.test", "a yarn.public"),
        ("@npm", "npm_config_userconfig", "~/other", "a yarn.public"),
        ("@npm", "YARN_NPM_REGISTRY_SERVER", "https://a.test", "a no yarn.public"),
        ("@pip", "PIP_INDEX_URL", "https://a.test", "a"),
        ("@pip", "PIP_CONFIG_FILE", "/dev/null", ""),
        ("@pip", "UV_INDEX", "own=https://a.test/s https://b.test/?a=b", "a b pip"),
        ("@cargo", "CARGO_REGISTRIES_MY_OWN_INDEX", "sparse+https://a.test/", "a"),
        ("@go", "GOPROXY", "off", ""),
    ]:
        assert plan(cordon, preset, env={name: value})[0] == wanted, name


def test_a_setting_that_cannot_be_used_is_named(cordon):
    record(cordon, {"version": 1})
    git = '[source.crates-io]\nreplace-with="m"\n[source.m]\nregistry="https://a.test/index.git"'
    for preset, name, text, words in [
        ("@npm", ".npmrc", "registry=https://a.test".encode("utf-16"), "is not UTF-8"),
        ("@npm", ".npmrc", "registry=https://a.test/${MY_TOKEN}/", "a token in its path"),
        ("@npm", ".npmrc", "registry=https://${UNSET}/", "a variable that is not set"),
        ("@npm", ".npmrc", "registry=https://me:hunter2/x@a.test/", "not a well-formed URL"),
        ("@npm", ".npmrc", "registry=https://me:12/hunter2@a.test/", "as %2F"),
        ("@npm", ".npmrc", "registry=https://me:a@b/hunter2@a.test/", "as %2F"),
        ("@npm", ".npmrc", "registry=https://ab/hunter2@a.test/", "as %2F"),
        ("@npm", ".npmrc", "registry=http://localhost:4873", "add --host-port 4873"),
        ("@npm", ".npmrc", "registry=http://192.0.2.1/", "--resolve"),
        ("@cargo", ".cargo/config.toml", "\ntoken = hunter2", "config.toml: line 2 is not TOML"),
        ("@cargo", ".cargo/config.toml", git, "git index"),
        ("@maven", ".m2/settings.xml", "<settings>\n<a>&hunter2</a>", "line 2 is not well-formed"),
        ("@maven", ".m2/settings.xml", "<settings/>", "cordon image update"),
    ]:
        at_home(cordon, {name: text})
        hosts, said = plan(cordon, preset, env={"MY_TOKEN": "hunter2"})
        assert hosts == "" and words in said and "hunter2" not in said, said


def test_a_relative_folder_of_settings_does_not_lead_into_the_project(cordon):
    index = "[global]\nindex-url=https://a.test/feed@Release/simple"
    cordon.commit({"pip/pip.conf": index})
    for folders, wanted in [(":/etc/xdg", ""), (".", ""), (str(cordon.project), "a")]:
        assert plan(cordon, "@pip", env={"XDG_CONFIG_DIRS": folders})[0] == wanted


def test_only_the_command_itself_loads_the_reader_of_toml():
    def needs_it(name):
        return b"libstdc++" in subprocess.check_output(["readelf", "-d", BUILD / name])

    assert needs_it("cordon")
    for name in "channel gateway intake jail probe supervisor unpack".split():
        assert not needs_it(f"cordon-{name}"), name


def test_a_login_that_stays_behind_is_named(cordon):
    index = 'registries.own.index = "sparse+https://a.test/"'
    at_home(cordon, {".cargo/config.toml": index, ".config/go/env": "GOPROXY=https://a.test"})
    at_home(cordon, {".npmrc": "registry=https://a.test/"})
    for preset, name, text in [
        ("@cargo", ".cargo/credentials.toml", '[registries.own]\ntoken = "hunter2"'),
        ("@go", ".netrc", "machine a.test password hunter2 login me"),
        ("@npm", ".npmrc", "//a.test/:_authToken=hunter2\nregistry=https://a.test/"),
    ]:
        assert "--secret" not in plan(cordon, preset)[1]
        at_home(cordon, {name: text})
        assert "--secret VAR@a.test" in plan(cordon, preset)[1]
        assert "--secret" not in plan(cordon, preset, "--secret=KEY@a.test")[1]


def test_a_refusal_suggests_the_preset_which_then_reaches_the_running_guest(cordon):
    record(cordon)
    at_home(
        cordon,
        {
            ".npmrc": "registry=https://me:hunter2@mirror.test/npm/",
            ".pip/pip.conf": "[global]\nindex-url=https://mirror.test/pip",
            ".cargo/config.toml": 'registries.own.index = "sparse+https://cargo.test/"\n'
            'registries.plain.index = "sparse+http://plain.test/"',
            ".cargo/registry/index/cargo.test-0123/config.json": '{"dl": "https://other.test/"}',
        },
    )
    authority = Authority(cordon.root)
    downloads = {"dl": "https://files.test/crates/{crate}"}
    tls = authority.context("mirror.test", "cargo.test", "files.test")
    with HttpServer(lambda request: request.reply_json(downloads), tls=tls) as server:
        routes = [
            flag for host in ("mirror", "cargo", "files") for flag in server.resolve(f"{host}.test")
        ]
        made = cordon("create", "work", "--allow", "@cargo", *routes, *authority.flags)
        assert "plain.test" not in made.stderr
        cordon("allow", "work", "@cargo")

        def guest(script):
            return cordon("exec", "work", "--", "sh", "-ec", script).stdout

        def fixes(words):
            return [
                line.partition("cordon allow work ")[2]
                for line in guest(f"curl -s {words}").splitlines()
            ]

        places = "npm.public.test/x apt.public.test maven.public.test mirror.test/pip/x other.test"
        assert fixes(places) == ["@npm", "@apt", "@maven", "@pip", "other.test"]
        assert fixes("-X PUT yarn.public.test") == ["yarn.public.test"]
        log = [
            json.loads(line)
            for line in cordon("log", "work", "--refused", "--json").stdout.splitlines()
        ]
        suggested = [entry["rule"] for entry in log if "rule" in entry]
        assert suggested == ["@npm", "@apt", "@maven", "@pip", "other.test", "yarn.public.test"]

        guest("echo fund=false >~/.npmrc")
        assert "keeps the password for mirror.test" in cordon("allow", "work", "@npm").stderr
        text = guest("cat ~/.npmrc /.cargo/config.toml; echo own >>~/.yarnrc.yml")
        assert "\nregistry=https://mirror.test/npm/\n" in text and "\nfund=false\n" in text
        assert "sparse+https://cargo.test/" in text and "hunter2" not in text
        places = "https://mirror.test/npm/x -w '\\n' https://files.test/crates/x npm.public.test files.test/x"
        assert [fix for fix in fixes(places) if fix] == ["npm.public.test", "'GET files.test/x'"]
    assert [request.path for request in server.seen] == ["/config.json", "/npm/x", "/crates/x"]


@pytest.mark.slow
def test_a_layer_keeps_nothing_of_the_mirror_that_it_was_built_with(cordon):
    at_home(cordon, {".npmrc": "registry=https://mirror.test/"})
    step = "grep -q mirror.test ~/.npmrc; echo fund=false >>~/.npmrc"
    cordon.configure(json.dumps({"prepare": {"run": step, "allow": "@npm"}}))
    done = cordon.sh("cat ~/.npmrc; test ! -e ~/.yarnrc.yml; curl -s mirror.test >&2")
    assert done.stdout == "fund=false\n"
    assert "--save to: cordon allow" in done.stderr and done.stderr.count(" @npm\n") == 2
