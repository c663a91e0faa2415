"""Containers inside a workspace."""

import pytest
from servers import Authority, HttpServer

# The image is put together from the guest's own curl, so no registry is needed.
IMPORT = """
sudo apt-get update -qq --error-on=any
sudo apt-get install -qq --no-install-recommends podman crun nftables
tar -ch /usr/bin/curl $(ldd /usr/bin/curl | grep -o '/[^ ]*') | sudo podman import -q - fetch
"""


@pytest.mark.slow
@pytest.mark.mirrors
def test_a_container_is_under_the_same_network_policy(cordon):
    def inside(script, status=0):
        return cordon("exec", "work", "--", "sh", "-ec", script, status=status, timeout=1500).stdout

    authority = Authority(cordon.root)
    with HttpServer(tls=authority.context("web.test", "refused.test")) as server:
        flags = [*server.resolve("web.test"), *server.resolve("refused.test"), *authority.flags]
        cordon("create", "work", "--allow", "@apt", "--allow", "web.test", *flags)
        inside(IMPORT)
        fetch = "sudo podman run --rm fetch /usr/bin/curl -fsS"
        assert inside(f"{fetch} https://web.test/") == "ok\n"
        assert inside(f"{fetch} https://refused.test/ || echo refused") == "refused\n"
        assert len(server.seen) == 1
    assert "refused.test" in cordon("log", "work").stdout
    assert inside("sudo podman info --format '{{.Store.GraphDriverName}}'") == "overlay\n"
    assert inside("sudo find /run /var/run/ -type s") == ""
