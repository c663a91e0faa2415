"""Runtimes trust the workspace's CA through their own stores, whatever the variables say."""

import json
import os
import subprocess

import pytest
from servers import Authority, HttpServer

PYTHON = """
import ssl, urllib.request
for roots in (None, "own.pem"):
    context = ssl.create_default_context(cafile=roots)
    print(urllib.request.urlopen("https://web.test/", context=context).read().decode())
"""
NODE = "fetch('https://web.test/').then(reply => reply.text()).then(console.log)"
JAVA = """
public class Fetch {
    public static void main(String[] words) throws Exception {
        java.net.URI.create("https://web.test/").toURL().openStream().transferTo(System.out);
    }
}
"""


@pytest.fixture
def web(cordon):
    """Flags that grant web.test and not other.test. The project has a CA of its own, own.pem."""
    authority = Authority(cordon.root)
    cordon.write({"own.pem": Authority(cordon.root, "own").certificate.read_text()})
    with HttpServer(tls=authority.context("web.test", "other.test")) as server:
        routes = [*server.resolve("web.test"), *server.resolve("other.test")]
        yield ["--allow", "web.test", *routes, *authority.flags]
        assert {request.headers["Host"] for request in server.seen} == {"web.test"}


def reach():
    return {name: value for name, value in os.environ.items() if name.lower().endswith("_proxy")}


def test_variables_do_not_undo_the_trust(cordon, web):
    script = """
        curl -sS https://web.test/; env -i curl -sS https://web.test/
        env -i CURL_CA_BUNDLE=own.pem curl -sS https://web.test/
        grep -c BEGIN "$NODE_EXTRA_CA_CERTS"; grep -qFf /run/cordon/ca.pem "$REQUESTS_CA_BUNDLE"
        test -L /etc/ssl/certs/$(openssl x509 -noout -hash -in /run/cordon/ca.pem).0
        echo $JAVA_TOOL_OPTIONS
    """
    given = ["CURL_CA_BUNDLE=own.pem", "NODE_EXTRA_CA_CERTS=own.pem", "JAVA_TOOL_OPTIONS=-Xmx1g"]
    given += ["SSL_CERT_FILE=/on/the/host.pem", "REQUESTS_CA_BUNDLE="]
    done = cordon.sh(script, *web, *(f"--env={variable}" for variable in given))
    assert done.stdout.split() == [
        *("ok", "ok", "ok", "2", "-Xmx1g", "-Djavax.net.ssl.trustStore=/run/cordon/ca.jks")
    ]


@pytest.mark.slow
def test_python_and_node_need_no_variable(cordon, web):
    cordon.write({"fetch.py": PYTHON, "fetch.js": NODE})
    script = """
        python3 -m venv --without-pip /tmp/venv; env -i /tmp/venv/bin/python fetch.py
        env -i SSL_CERT_FILE=own.pem node fetch.js
    """
    assert cordon.sh(script, *web).stdout.split() == ["ok"] * 3


@pytest.mark.long
def test_an_image_that_keeps_its_cas_as_fedora_does(cordon, web):
    cordon.own_templates()
    rearrange = """cd /etc; rm -r ssl/certs/*
        mkdir -p pki/tls/certs pki/ca-trust/source/anchors pki/ca-trust/extracted/pem
        cat /usr/share/ca-certificates/mozilla/* > pki/ca-trust/extracted/pem/tls-ca-bundle.pem
        chmod 444 pki/ca-trust/extracted/pem/*"""
    cordon.commit({"cordon.yaml": json.dumps({"setup": [rearrange]})})
    cordon("trust", "--yes")
    script = """
        echo $SSL_CERT_FILE
        cat /usr/share/ca-certificates/mozilla/* /run/cordon/ca.pem | cmp - $SSL_CERT_FILE
        fetch() { env -i curl -s --cacert $1 --capath $2 https://web.test/ || echo distrusted; }
        fetch $SSL_CERT_FILE /tmp; fetch own.pem /etc/pki/tls/certs
        fetch /etc/pki/ca-trust/source/anchors/* /tmp; fetch own.pem /tmp
    """
    assert cordon.sh(script, *web).stdout.split() == [
        *("/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "ok", "ok", "ok", "distrusted")
    ]


@pytest.mark.long
@pytest.mark.mirrors
def test_runtimes_that_setup_installs_need_no_variable(cordon, web):
    cordon.own_templates()
    cordon.write({"Fetch.java": JAVA})
    subprocess.run(["javac", "--release", "17", cordon.project / "Fetch.java"], check=True)
    install = "apt-get install -qq --no-install-recommends default-jre-headless ruby chromium"
    cordon.commit({"cordon.yaml": json.dumps({"setup": ["apt-get update -qq", install]})})
    cordon("trust", "--yes")
    script = """
        env -i java -XX:TieredStopAtLevel=1 Fetch
        keytool -list -cacerts -storepass changeit | grep -c cordon
        env -i SSL_CERT_FILE=own.pem ruby -ropen-uri -e 'puts URI.open("https://web.test/").read'
        sudo rm /etc/chromium/policies/managed/cordon.json
        for host in web.test other.test; do
            env -i HOME=$(mktemp -d) chromium --headless --disable-gpu --dump-dom https://$host/ |
                grep -c '>ok$' || true
        done
    """
    done = cordon.sh(script, *web, env=reach(), timeout=3600)
    assert done.stdout.split() == ["ok", "1", "ok", "1", "0"]
