"""Real package managers under the presets: on a mirror of our own, and on this machine's."""

import json
import os
import shutil

import pytest
import registries
from harness import SOURCE, TOOLS
from registries import DOWNLOADS, HOST, PASSWORD, URL
from servers import Authority, HttpServer

LANGUAGES = TOOLS / "languages"
YARN_SCRIPT = LANGUAGES / "yarn/node_modules/@yarnpkg/cli-dist/bin/yarn.js"
PATIENCE = 2400
# The optimising compiler costs an emulated guest more than it saves.
QUICK_JAVA = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData"


def toolchains(*names):
    if names and not (LANGUAGES / "done").exists():
        pytest.skip("the toolchains come from conda-forge, which needs micromamba")
    path = "".join(f"{LANGUAGES / name}/bin:" for name in names) + "/usr/local/bin:/usr/bin:/bin"
    variables = [f"PATH={path}", "CGO_ENABLED=0", f"JAVA_HOME={LANGUAGES}/java/lib/jvm"]
    variables += [f"MAVEN_OPTS={QUICK_JAVA} -Dmaven.repo.local.tail={LANGUAGES}/java/plugins"]
    return [f"--ro={LANGUAGES / name}" for name in names] + [f"--env={each}" for each in variables]


def reach():
    return {
        name: value
        for name, value in os.environ.items()
        if name.lower().endswith("_proxy") or name in ("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS")
    }


GO_CACHE = f"mkdir -p ~/.cache; cp -r {LANGUAGES}/go/cache ~/.cache/go-build"
# name: preset, toolchain, commands, what they print, the files that they may add
PROJECTS = {
    "python": ("@pip", [], "pip install -r requirements.txt; python -B -m unittest", "\nOK", []),
    "javascript": (
        "@npm",
        [],
        "npm install; npm test",
        "pass 1",
        ["node_modules", "package-lock.json"],
    ),
    "go": ("@go", ["go"], f"{GO_CACHE}; go mod tidy; go test", "PASS", ["go.sum"]),
    "rust": ("@cargo", ["rust"], "cargo test", "1 passed", ["Cargo.lock", "target"]),
    "java": (
        "@maven",
        ["java"],
        "mvn -B test -DforkCount=0",
        "Tests run: 1, Failures: 0",
        ["target"],
    ),
}


@pytest.mark.mirrors
@pytest.mark.parametrize("name", PROJECTS)
def test_a_project_installs_and_passes_with_one_preset(cordon, name):
    preset, tools, commands, passed, added = PROJECTS[name]
    shutil.copytree(SOURCE / "tests/projects" / name, cordon.project, dirs_exist_ok=True)
    cordon.commit({})
    script = f"{{ {commands}; }} >&2; git status --porcelain"
    flags = ["--discard", "--allow", preset, *toolchains(*tools)]
    done = cordon.sh(script, *flags, env=reach(), timeout=PATIENCE)
    assert passed in done.stderr and "refused" not in done.stderr
    assert [line[3:].rstrip("/") for line in done.stdout.splitlines()] == added


def on_our_mirror(cordon, preset, script, *tools):
    """Returns the words that it printed, and what it tried to publish."""
    for name, text in registries.SETTINGS.items():
        (cordon.home / name).parent.mkdir(parents=True, exist_ok=True)
        (cordon.home / name).write_text(text)
    authority = Authority(cordon.root)
    with HttpServer(registries.answer, tls=authority.context(HOST, DOWNLOADS)) as server:
        flags = ["--discard", "--name=work", "--allow", preset, f"--secret=LOGIN@{HOST}"]
        flags += [*server.resolve(HOST), *server.resolve(DOWNLOADS), *authority.flags]
        script = f"""
            refused() {{ if "$@" >&2; then exit 1; fi; }}
            {script}
            test -z "$(env | grep -rs {PASSWORD} - ~/.[a-z]*rc* ~/.config ~/.m2/*.xml /.cargo /etc/xdg)"
        """
        done = cordon.sh(
            script, *flags, *toolchains(*tools), env={"LOGIN": PASSWORD}, timeout=PATIENCE
        )
    assert {request.command for request in server.seen} <= {"GET", "HEAD"}
    log = [
        json.loads(line)
        for line in cordon("log", "work", "--refused", "--json").stdout.splitlines()
    ]
    assert {entry["host"] for entry in log} <= {HOST}, done.stderr
    return done.stdout.split(), [f"{entry['method']} {entry['path']}" for entry in log]


@pytest.mark.slow
def test_pip_and_uv_install_and_cannot_publish(cordon):
    cordon.commit({registries.WHEEL_NAME: registries.WHEEL})
    script = f"""
        pip install --disable-pip-version-check tiny >&2; python -c 'import tiny; print(tiny.answer)'
        uv init -q --bare --name app; uv add tiny; uv run python -c 'import tiny; print(tiny.answer)'
        refused uv publish --publish-url {URL}/upload -u {registries.USER} -p "$LOGIN" *.whl
        uv cache dir; git status --porcelain | cut -c4-
    """
    words, tried = on_our_mirror(cordon, "@pip", script)
    assert words == ["42", "42", "/home/user/.cache/uv", "pyproject.toml", "uv.lock"]
    assert set(tried) == {"POST /upload"}


YARN = f"node {YARN_SCRIPT}"
LONG, SLOW = pytest.mark.long, pytest.mark.slow


@pytest.mark.parametrize(
    "client, publish, added",
    [
        pytest.param("npm", "publish", ["package-lock.json"], id="npm", marks=SLOW),
        pytest.param("pnpm", "publish --no-git-checks", ["pnpm-lock.yaml"], id="pnpm", marks=LONG),
        pytest.param("yarn", "publish --non-interactive", ["yarn.lock"], id="yarn1", marks=LONG),
        pytest.param(
            YARN,
            "npm publish",
            [".pnp.cjs", ".yarn/install-state.gz", "yarn.lock"],
            id="yarn4",
            marks=LONG,
        ),
    ],
)
def test_a_client_of_npm_installs_and_cannot_publish(cordon, client, publish, added):
    about = {"name": "app", "version": "1.0.0", "dependencies": {"tiny": "1.0.0"}}
    cordon.commit({"package.json": json.dumps(about), ".gitignore": "node_modules\n"})
    script = f"""
        {client} install >&2; git ls-files -o --exclude-standard
        node $(test ! -e .pnp.cjs || echo -r ./.pnp.cjs) -p 'require("tiny")'
        refused {client} {publish}
    """
    words, tried = on_our_mirror(cordon, "@npm", script, *(["yarn"] if client == YARN else []))
    assert words == [*added, "42"] and tried == ["PUT /npm/app"]


@pytest.mark.slow
def test_corepack_fetches_from_the_mirror(cordon):
    cordon.commit({"package.json": '{"packageManager": "pnpm@9.99.0"}'})
    assert on_our_mirror(cordon, "@npm", "pnpm") == (["42"], [])


@pytest.mark.slow
def test_cargo_downloads_from_another_host_and_cannot_publish(cordon):
    manifest = '[package]\nname = "app"\nversion = "1.0.0"\n'
    cordon.commit({"Cargo.toml": manifest + '[dependencies]\ntiny = "1"\n', "src/lib.rs": ""})
    script = """
        cargo fetch; grep -o 42 ~/.cargo/registry/src/*/tiny-1.0.0/src/lib.rs
        sed -i /tiny/d Cargo.toml; refused cargo publish --registry ours --no-verify --allow-dirty
    """
    assert on_our_mirror(cordon, "@cargo", script, "rust") == (["42"], ["PUT /api/v1/crates/new"])


@pytest.mark.slow
def test_go_downloads_a_private_module(cordon):
    cordon.commit({"go.mod": "module app\n"})
    script = (
        "go mod download example.test/tiny@v1.0.0; grep -o 42 ~/go/pkg/mod/example.test/*/tiny.go"
    )
    assert on_our_mirror(cordon, "@go", script, "go") == (["42"], [])


@pytest.mark.long
def test_maven_installs_and_cannot_publish(cordon):
    needs = "<dependency><groupId>test</groupId><artifactId>tiny</artifactId><version>1</version></dependency>"
    pom = registries.POM.replace("tiny", "app")
    cordon.commit(
        {"pom.xml": pom.replace("</project>", f"<dependencies>{needs}</dependencies></project>")}
    )
    script = f"""
        refused mvn -B deploy -DaltDeploymentRepository=ours::{URL}/maven
        unzip -p ~/.m2/repository/test/tiny/1/tiny-1.jar
    """
    words, tried = on_our_mirror(cordon, "@maven", script, "java")
    assert words == ["42"] and "PUT /maven/test/app/1/app-1.pom" in tried


GRADLE_BUILD = f"""
plugins {{ id 'maven-publish' }}
configurations {{ tiny }}
dependencies {{ tiny 'test:tiny:1' }}
tasks.register('fetch', Copy) {{ from configurations.tiny; into 'build/got' }}
publishing {{
    publications {{ app(MavenPublication) {{ groupId = 'test'; version = '1' }} }}
    repositories {{ maven {{ url = '{URL}/maven' }} }}
}}
"""
GRADLE_SETTINGS = """
rootProject.name = 'app'
dependencyResolutionManagement {
    repositoriesMode = RepositoriesMode.FAIL_ON_PROJECT_REPOS
    repositories { mavenCentral() }
}
"""


@pytest.mark.long
def test_gradle_installs_and_cannot_publish(cordon):
    cordon.commit({"build.gradle": GRADLE_BUILD, "settings.gradle": GRADLE_SETTINGS})
    script = f"""
        refused gradle --no-daemon '-Dorg.gradle.jvmargs={QUICK_JAVA}' fetch publish
        unzip -p build/got/tiny-1.jar; echo; find ~/.gradle . -name tiny-1.pom | cut -d/ -f1-4
    """
    words, tried = on_our_mirror(cordon, "@maven", script, "java", "gradle")
    assert words == ["42", "/home/user/.gradle"] and tried == ["PUT /maven/test/app/1/app-1.pom"]
