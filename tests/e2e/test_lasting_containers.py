"""Containers inside a workspace."""

import pytest
from harness import TOOLS
from servers import Authority, HttpServer

PODMAN = TOOLS / "podman"
# The image is put together from the guest's own curl, so no registry is needed.
SCRIPT = f"""
sudo mount -t overlay -o lowerdir=/usr:{PODMAN}/usr overlay /mnt
sudo mount --bind /usr/lib/modules /mnt/lib/modules
sudo mount --rbind /mnt /usr
sudo cp -r {PODMAN}/etc /
tar -chf /tmp/image.tar /usr/bin/curl $(ldd /usr/bin/curl | grep -o '/[^ ]*')
sudo podman import -q /tmp/image.tar fetch >&2
sudo podman run --rm fetch /usr/bin/curl -fsS https://web.test/ https://refused.test/ ||
    echo refused
sudo test -s /var/lib/containers/storage/overlay-images/images.json
sudo find /run -type s
"""


@pytest.mark.slow
def test_a_container_is_under_the_same_network_policy(cordon):
    authority = Authority(cordon.root)
    with HttpServer(tls=authority.context("web.test", "refused.test")) as server:
        flags = [*server.resolve("web.test"), *server.resolve("refused.test"), *authority.flags]
        done = cordon.sh(SCRIPT, "--ro", PODMAN, "--allow", "web.test", *flags, timeout=900)
        assert done.stdout == "ok\nrefused\n", done.stderr
        assert len(server.seen) == 1
    assert "refused.test" in cordon("log").stdout
