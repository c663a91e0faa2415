"""Debian's container registry, on loopback."""

import json
import socket
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

import oci
from harness import Cordon, wait_for


class Registry:
    def __init__(self, user: Cordon) -> None:
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.user = user
        self.address = f"127.0.0.1:{self.port}"
        settings = {
            "version": "0.1",
            "storage": {"filesystem": {"rootdirectory": str(user.root / "registry")}},
            "http": {"addr": self.address},
        }
        path = user.root / "registry.yml"
        path.write_text(json.dumps(settings))
        self.server = subprocess.Popen(
            ["docker-registry", "serve", path], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        user.started.append(self.server)
        wait_for(self._listens)

    def _listens(self) -> bool:
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", self.port)) == 0

    def push(self, name: str, layout: Mapping[str, bytes]) -> str:
        """Returns the reference."""
        folder = oci.write_folder(Path(tempfile.mkdtemp(dir=self.user.root)), layout)
        reference = f"{self.address}/{name}"
        command = ["skopeo", "copy", "-q", "--dest-tls-verify=false", "--preserve-digests"]
        places = [f"oci:{folder}", f"docker://{reference}"]
        subprocess.run([*command, *places], check=True, env=self.user.env)
        return reference

    def stop(self) -> None:
        self.server.kill()
        self.server.wait()
