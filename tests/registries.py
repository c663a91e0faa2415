"""A mirror of every registry, with one package in each: "tiny", whose answer is 42.

It wants a login for all but Cargo's settings and downloads and what corepack fetches, and
accepts whatever is published.
"""

import base64
import hashlib
import io
import json
import tarfile
import zipfile
from collections.abc import Mapping

from servers import Request

HOST, DOWNLOADS = "mirror.test", "downloads.test"
URL = f"https://{HOST}"
USER, PASSWORD = "reader", "the-real-password"

SETTINGS = {
    ".npmrc": f"registry={URL}/npm/\n//{HOST}/npm/:_authToken={PASSWORD}\n",
    ".config/pip/pip.conf": f"[global]\nindex-url = https://{USER}:{PASSWORD}@{HOST}/pip\n",
    ".config/go/env": f"GOPROXY={URL}/go,direct\nGONOSUMDB=*.test\n",
    ".netrc": f"# machine {HOST} login old\nmachine {HOST}\n login {USER}\n password {PASSWORD}\n",
    ".cargo/config.toml": f'source.crates-io.replace-with = "ours"\n'
    f'[registries]\nours = {{ index = "sparse+{URL}/cargo/", token = "{PASSWORD}" }}\n',
    ".m2/settings.xml": f"""<settings>
        <mirrors><mirror><id>ours</id><mirrorOf>*</mirrorOf><url>{URL}/maven</url></mirror></mirrors>
        <servers><server><id>ours</id><username>{USER}</username><password>{PASSWORD}</password>
        </server></servers></settings>""",
}


def tarball(files: Mapping[str, str]) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return packed.getvalue()


def zipped(files: Mapping[str, str]) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return packed.getvalue()


def npm(name: str, version: str, files: Mapping[str, str]) -> dict[str, bytes]:
    about = {"name": name, "version": version}
    packed = tarball({"package/package.json": json.dumps(about), **files})
    path = f"/npm/{name}/-/{name}-{version}.tgz"
    release = about | {"dist": {"tarball": URL + path, "shasum": hashlib.sha1(packed).hexdigest()}}
    listing = {"name": name, "dist-tags": {"latest": version}, "versions": {version: release}}
    return {
        path: packed,
        f"/npm/{name}": json.dumps(listing | {"time": {version: "2020-01-01T00:00:00Z"}}).encode(),
        f"/npm/{name}/{version}": json.dumps(release).encode(),
    }


WHEEL_NAME = "tiny-1.0-py3-none-any.whl"
WHEEL = zipped(
    {
        "tiny.py": "answer = 42\n",
        "tiny-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n",
        "tiny-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "tiny-1.0.dist-info/RECORD": "",
    }
)
CRATE = tarball(
    {
        "tiny-1.0.0/Cargo.toml": '[package]\nname = "tiny"\nversion = "1.0.0"\n',
        "tiny-1.0.0/src/lib.rs": "pub const ANSWER: u8 = 42;\n",
    }
)
CRATE_ENTRY = {"name": "tiny", "vers": "1.0.0", "deps": [], "features": {}, "yanked": False}
POM = """<project><modelVersion>4.0.0</modelVersion>
<groupId>test</groupId><artifactId>tiny</artifactId><version>1</version></project>"""

OPEN = {
    **npm("pnpm", "9.99.0", {"package/bin/pnpm.cjs": "console.log(42)\n"}),
    "/cargo/config.json": json.dumps(
        {"dl": f"https://{DOWNLOADS}/crates", "api": URL, "auth-required": True}
    ).encode(),
    "/crates/tiny/1.0.0/download": CRATE,
}
LOCKED = {
    **npm("tiny", "1.0.0", {"package/index.js": "module.exports = 42\n"}),
    "/pip/tiny/": f'<!DOCTYPE html><a href="{WHEEL_NAME}">{WHEEL_NAME}</a>'.encode(),
    f"/pip/tiny/{WHEEL_NAME}": WHEEL,
    "/cargo/ti/ny/tiny": json.dumps(
        CRATE_ENTRY | {"cksum": hashlib.sha256(CRATE).hexdigest()}
    ).encode(),
    "/go/example.test/tiny/@v/v1.0.0.info": b'{"Version": "v1.0.0"}',
    "/go/example.test/tiny/@v/v1.0.0.mod": b"module example.test/tiny\n",
    "/go/example.test/tiny/@v/v1.0.0.zip": zipped(
        {"example.test/tiny@v1.0.0/tiny.go": "package tiny\n\nconst Answer = 42\n"}
    ),
    "/maven/test/tiny/1/tiny-1.pom": POM.encode(),
    "/maven/test/tiny/1/tiny-1.jar": zipped({"answer": "42"}),
}
LOGINS = (
    PASSWORD,
    f"Bearer {PASSWORD}",
    "Basic " + base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode(),
)


def answer(request: Request) -> None:
    kind = {"Content-Type": "text/html"} if request.path.endswith("/") else {}
    if request.path in OPEN:
        request.reply(OPEN[request.path])
    elif request.headers.get("Authorization") not in LOGINS:
        request.reply(status=401, headers={"WWW-Authenticate": 'Basic realm="mirror"'})
    elif request.command not in ("GET", "HEAD"):
        request.reply_json({"ok": True})
    else:
        request.reply(LOCKED.get(request.path, b""), 200 if request.path in LOCKED else 404, kind)
