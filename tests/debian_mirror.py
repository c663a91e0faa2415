"""A small Debian archive, signed with a key of the test's, and a cordon that trusts that key."""

import hashlib
import io
import lzma
import struct
import subprocess
import zipfile
from urllib.parse import unquote

import oci
from harness import SOURCE
from oci import entry
from servers import HttpServer
from standin import StandIns

RELEASE = "6.12.0-test"
MAIN = "/debian/dists/trixie/"
SECURITY = "/debian-security/dists/trixie-security/"


class Key:
    def __init__(self, path):
        self.path = path
        path.write_bytes(self.sqop(b"", "generate-key", "Archive <archive@example.test>"))
        self.public = self.sqop(path.read_bytes(), "extract-cert", "--no-armor")

    @staticmethod
    def sqop(data, *args):
        return subprocess.run(["sqop", *args], input=data, capture_output=True, check=True).stdout


def clearsign(text, *keys):
    signatures = Key.sqop(text, "sign", "--as=text", *(key.path for key in keys))
    return b"-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA512\n\n" + text + b"\n" + signatures


def deb(entries):
    members = {
        "debian-binary": b"2.0\n",
        "control.tar.xz": lzma.compress(oci.tar([entry("./control")]), preset=0),
        "data.tar.xz": lzma.compress(oci.tar(entries), preset=0),
    }
    return b"!<arch>\n" + b"".join(
        f"{name:48}{len(data):<10}`\n".encode() + data + b"\n" * (len(data) % 2)
        for name, data in members.items()
    )


def module(*facts):
    """An ELF file with two sections: their names, and .modinfo."""
    names, info = b"\0.modinfo\0", "\0".join(facts).encode() + b"\0"
    header = b"\x7fELF".ljust(0x28, b"\0") + struct.pack("<Q12xHH", 64, 2, 0)
    sections = [(0, 192, len(names)), (1, 192 + len(names), len(info))]
    table = b"".join(struct.pack("<I20xQQ24x", *section) for section in sections)
    return lzma.compress(header + table + names + info, preset=0)


def kernel(image, modules):
    files = (entry(f"./usr/lib/modules/{RELEASE}/{name}", data) for name, data in modules.items())
    return deb([entry(f"./boot/vmlinuz-{RELEASE}", image), *files])


def tools():
    """The packages in which cordon looks for the default registries."""
    jar = io.BytesIO()
    with zipfile.ZipFile(jar, "w") as archive:
        archive.writestr("model/pom-4.0.0.xml", "<url>https://maven.test/2</url>\n" * 2)
    corepack = (
        b'var DEFAULT_NPM_REGISTRY_URL = `https://npm.test`;\nurl: "https://yarn.test/y-{}.tgz"'
    )
    return {
        "node-corepack": deb(
            [entry("./usr/share/nodejs/corepack/dist/lib/corepack.cjs", corepack)]
        ),
        "libmaven3-core-java": deb(
            [entry("./usr/share/java/maven3-model-builder-3.9.jar", jar.getvalue())]
        ),
    }


class Mirror(HttpServer):
    """Add packages, publish(), and then change `files` to play a mirror that lies."""

    def __init__(self, cordon, key):
        super().__init__(self.serve)
        self.key = key
        self.files = {}
        self.stanzas = {MAIN: {}, SECURITY: {}}
        for name, data in tools().items():
            self.add(name, data)

        data = StandIns(cordon).folder / "data"
        data.unlink()
        data.mkdir()
        for path in (SOURCE / "data").iterdir():
            if path.name != "debian-keys.gpg":
                (data / path.name).symlink_to(path)
        (data / "debian-keys.gpg").write_bytes(key.public)
        cordon.configure(f"debian-mirror: {self.url}/debian/\n")

    def serve(self, request):
        data = self.files.get(unquote(request.path))
        if callable(data):
            data(request)
        else:
            request.reply(data or b"", 200 if data is not None else 404)

    def add(self, name, data, suite=MAIN, **fields):
        """Returns the path at which it is served."""
        known = {"Package": name, "Version": "1", "Filename": f"pool/{name}.deb"}
        known |= {"Size": len(data), "SHA256": hashlib.sha256(data).hexdigest()} | fields
        self.stanzas[suite][name] = "".join(f"{key}: {value}\n" for key, value in known.items())
        path = suite.split("dists")[0] + known["Filename"]
        self.files[path] = data
        return path

    def add_kernel(self, data, suite=MAIN, version="1", **fields):
        name = f"linux-image-{version}"
        for arch in ("amd64", "arm64"):
            pointer = {"Version": version, "Depends": f"{name} (= {version})"}
            self.add(f"linux-image-cloud-{arch}", deb([]), suite, **pointer)
        return self.add(name, data, suite, Version=version, **fields)

    def publish(self, until="Fri, 01 Jan 2100 00:00:00 UTC", keys=()):
        for suite, stanzas in self.stanzas.items():
            index = lzma.compress("\n".join(stanzas.values()).encode(), preset=0)
            text = f"Codename: {suite.split('/')[-2]}\nValid-Until: {until}\nSHA256:"
            for arch in ("amd64", "arm64"):
                name = f"main/binary-{arch}/Packages.xz"
                self.files[suite + name] = index
                text += f"\n {hashlib.sha256(index).hexdigest()} {len(index):8} {name}"
            self.files[suite + "InRelease"] = clearsign(text.encode(), *(keys or [self.key]))
