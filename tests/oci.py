"""Container images made from nothing, as OCI layouts and `docker save` archives."""

import gzip
import hashlib
import io
import json
import platform
import tarfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

Entry = tuple[tarfile.TarInfo, bytes]
MEDIA = "application/vnd.oci.image"
ARCH = "arm64" if platform.machine() == "aarch64" else "amd64"


def entry(name: str, data: bytes = b"", **fields: Any) -> Entry:
    """A file; a folder if the name ends in a slash; anything else by `type`."""
    info = tarfile.TarInfo(name)
    info.size = len(data)
    if name.endswith("/"):
        info.type, info.mode = tarfile.DIRTYPE, 0o755
    for field, value in fields.items():
        setattr(info, field, value)
    return info, data


def symlink(name: str, target: str) -> Entry:
    return entry(name, type=tarfile.SYMTYPE, linkname=target)


def hardlink(name: str, target: str) -> Entry:
    return entry(name, type=tarfile.LNKTYPE, linkname=target)


def tar(entries: Iterable[Entry]) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.PAX_FORMAT) as archive:
        for info, data in entries:
            archive.addfile(info, io.BytesIO(data))
    return buffer.getvalue()


def digest(data: bytes) -> str:
    return "sha256:" + hashlib.sha256(data).hexdigest()


def configuration(
    layers: Sequence[bytes], env: Sequence[str] = (), architecture: str = ARCH, **more: Any
) -> bytes:
    rootfs = {"type": "layers", "diff_ids": [digest(layer) for layer in layers]}
    config = {"os": "linux", "architecture": architecture, "config": {"Env": env} | more}
    return json.dumps(config | {"rootfs": rootfs}).encode()


class Layout:
    """The files of an OCI layout, by name."""

    def __init__(self) -> None:
        self.files = {"oci-layout": b'{"imageLayoutVersion": "1.0.0"}'}

    def blob(self, kind: str, data: bytes) -> dict[str, Any]:
        self.files["blobs/" + digest(data).replace(":", "/")] = data
        return {"mediaType": f"{MEDIA}.{kind}", "digest": digest(data), "size": len(data)}

    def manifest(self, layers: Sequence[bytes], **options: Any) -> dict[str, Any]:
        manifest = {
            "schemaVersion": 2,
            "mediaType": f"{MEDIA}.manifest.v1+json",
            "config": self.blob("config.v1+json", configuration(layers, **options)),
            "layers": [
                self.blob("layer.v1.tar+gzip", gzip.compress(x, 1, mtime=0)) for x in layers
            ],
        }
        return self.blob("manifest.v1+json", json.dumps(manifest).encode())

    def finish(self, *manifests: Mapping[str, Any]) -> dict[str, bytes]:
        index = {"schemaVersion": 2, "manifests": manifests}
        return self.files | {"index.json": json.dumps(index).encode()}


def layout(layers: Sequence[bytes], **options: Any) -> dict[str, bytes]:
    files = Layout()
    return files.finish(files.manifest(layers, **options))


def feature(about: Mapping[str, Any], script: str) -> dict[str, bytes]:
    """The layout of a dev container feature, as its publishing tool makes it."""
    files = Layout()
    kind = "application/vnd.devcontainers"
    content = {"./devcontainer-feature.json": json.dumps(about), "./install.sh": script}
    layer = archive({name: text.encode() for name, text in content.items()})
    manifest = {
        "schemaVersion": 2,
        "mediaType": f"{MEDIA}.manifest.v1+json",
        "config": files.blob("", b"{}") | {"mediaType": kind},
        "layers": [files.blob("", layer) | {"mediaType": f"{kind}.layer.v1+tar"}],
    }
    return files.finish(files.blob("manifest.v1+json", json.dumps(manifest).encode()))


def docker_save(layers: Sequence[bytes], tag: str, **options: Any) -> dict[str, bytes]:
    config = configuration(layers, **options)
    files = {f"{i}/layer.tar": layer for i, layer in enumerate(layers)}
    name = digest(config).removeprefix("sha256:") + ".json"
    manifest = [{"Config": name, "RepoTags": [tag], "Layers": list(files)}]
    return files | {name: config, "manifest.json": json.dumps(manifest).encode()}


def archive(files: Mapping[str, bytes]) -> bytes:
    return tar(entry(name, data) for name, data in files.items())


def write_folder(folder: Path, files: Mapping[str, bytes]) -> Path:
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


def busybox() -> bytes:
    """A layer with a static shell and tools, and nothing else: no libc, /etc, bash or sudo."""
    tools = "sh cat ls stat id echo readlink test mkdir rm touch find sort true uname"
    program = entry("bin/busybox", Path("/bin/busybox").read_bytes(), mode=0o755)
    return tar([program, *(symlink(f"bin/{tool}", "busybox") for tool in tools.split())])
