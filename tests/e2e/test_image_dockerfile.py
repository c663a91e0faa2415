"""Images that buildah makes of a Dockerfile, in a VM."""

import json
import re
import subprocess
from pathlib import Path

import oci
import pytest
from oci import entry, tar
from servers import Authority, HttpServer

MACHINE = ("--memory", "768M")
DOCKERFILE = """\ufeffARG BASE
FROM ${BASE} AS first
ARG WORD=plain
COPY . /context
RUN echo "$WORD $(id -u) $PWD $FROM_BASE" >/tmp/facts
FROM scratch AS second
COPY --from=first / /
ENV MADE=yes
RUN <<END
set -e
curl -fsS https://web.test/ >/granted
curl -fsS https://refused.test/ || echo refused >/refused
END
FROM absent.invalid/unused
""".replace("\n", "\r\n")


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["../Dockerfile"], "outside the project"),
        (["Dockerfile", "--build-context", ".."], "outside the project"),
        (["Dockerfile", "--build-arg", "HOME"], "NAME=VALUE"),
        (["empty.Dockerfile"], "no FROM line"),
        (["--dockerfile", "private/Dockerfile"], "hidden"),
    ],
)
def test_what_cannot_be_built_is_refused_before_a_vm_starts(cordon, args, cause):
    names = ("Dockerfile", "../Dockerfile", "private/Dockerfile")
    cordon.write({"cordon.yaml": "hide: private/", "empty.Dockerfile": "# FROM a"})
    cordon.write(dict.fromkeys(names, "FROM scratch"))
    assert cause in cordon("image", "build", *args, status=125).stderr


def host_program(path):
    linked = subprocess.run(["ldd", path], capture_output=True, text=True, check=True).stdout
    paths = [path, *re.findall(r"/\S+", linked)]
    return [entry(each[1:], Path(each).read_bytes(), mode=0o755) for each in paths]


@pytest.mark.long
def test_a_build_sees_and_reaches_only_what_is_granted_and_is_cached(cordon, registry):
    cordon.own_templates()
    files = [*host_program("/usr/bin/curl"), entry("tmp/", mode=0o1777), entry("srv/")]
    config = {"env": ["FROM_BASE=kept"], "User": "7", "WorkingDir": "/srv"}
    base = registry.push("base:1", oci.layout([oci.busybox(), tar(files)], **config))
    build = {"dockerfile": "Dockerfile", "context": "../app", "target": "second"}
    build["args"] = {"BASE": base, "WORD": "it's $(here)"}
    (cordon.root / "outside").write_text("private")
    cordon.write(
        {
            ".devcontainer/devcontainer.json": json.dumps({"build": build}),
            ".devcontainer/Dockerfile": DOCKERFILE,
            "cordon.yaml": "{hide: hidden, build-allow: web.test}",
            **{f"app/{name}": "private" for name in (".env", "hidden", "unwanted")},
            "app/.dockerignore": "unwanted\n.dockerignore",
            "app/shown": "one",
        }
    )
    (cordon.project / "app/link").symlink_to(cordon.root / "outside")
    cordon("trust")
    script = """
        ls -A /context; cat /context/link 2>/dev/null || echo dangling
        cat /tmp/facts /granted /refused; echo $MADE $(id -u) ${APT_CONFIG-clean}
    """
    authority = Authority(cordon.root)
    with HttpServer(tls=authority.context("web.test", "refused.test")) as server:
        routes = [*server.resolve("web.test"), *server.resolve("refused.test"), *authority.flags]
        done = cordon.sh(script, *MACHINE, *routes, timeout=1800)
        assert len(server.seen) == 1
    assert done.stdout.splitlines() == [
        *("link", "shown", "dangling", "it's $(here) 7 /srv kept"),
        *("ok", "refused", "yes 0 clean"),
    ]

    registry.stop()
    cordon.write({"README.md": "not in the context"})
    assert "building" not in cordon("image", "build", "--name", "kept").stderr
    record = json.loads((cordon.data / "images/kept.json").read_text())
    disk = (cordon.data / "disks" / record["disks"][0]).read_bytes()
    assert not re.search(rb"BEGIN CERTIFICATE-----\nMI|bundle.pem", disk)

    cordon.write({"app/shown": "two"})
    cordon.configure("deny: web.test")
    assert "building" in cordon("image", "build", *MACHINE, timeout=1800, status=125).stderr
