"""Fetching a kernel, and building the default image, with no help from the host's packaging."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

import oci
import pytest
from debian_mirror import MAIN, SECURITY, Key, Mirror, deb, kernel, module
from harness import NO_USER_NAMESPACES, SHARED, SOURCE, alive, descendants, wait_for
from oci import entry, symlink
from test_image_default import Builder

MODULES = {
    "kernel/fs/erofs.ko.xz": module("alias=fs-erofs", "depends=lib-crc"),
    "kernel/lib/lib-crc.ko.xz": module("depends=base"),
    "kernel/lib/base.ko.xz": module("depends="),
    "kernel/net/unneeded.ko.xz": module("depends=base"),
}
GOOD = kernel(b"a good kernel", MODULES)
PACKAGE = "/debian/pool/linux-image-1.deb"
INDEX = MAIN + "main/binary-amd64/Packages.xz"
SIGNATURES = b"\n-----BEGIN PGP SIGNATURE-----\n"
SMALL = oci.tar([entry("file", b"content")])


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    return [Key(tmp_path_factory.mktemp("key") / "secret") for _ in ("Debian's", "a stranger's")]


@pytest.fixture
def mirror(cordon, keys):
    shutil.rmtree(cordon.data)
    load(cordon, SMALL)
    with Mirror(cordon, keys[0]) as server:
        server.stranger = keys[1]
        server.add_kernel(GOOD)
        server.publish()
        yield server


def load(cordon, layer, arch="amd64"):
    image = oci.archive(oci.docker_save([layer], "small", architecture=arch))
    cordon("image", "import", "-", "--name", "small", "--arch", arch, input=image)


def fetch(cordon, *flags, **options):
    return cordon("image", "fetch", "--image", "small", *flags, **options).stderr


def kernels(cordon):
    return sorted(path.read_bytes() for path in cordon.data.glob("kernels/*/vmlinuz"))


def listed(cordon):
    return sorted((row["name"], row["arch"]) for row in cordon.json("image", "ls"))


def path_without(cordon, pattern):
    folder = cordon.root / "bin"
    folder.mkdir()
    for program in Path("/usr/bin").iterdir():
        if not re.fullmatch(pattern, program.name):
            (folder / program.name).symlink_to(program)
    return str(folder)


def test_an_imported_image_gets_the_newest_kernel_and_no_default_image(cordon, mirror):
    mirror.add_kernel(kernel(b"a fixed kernel", MODULES), SECURITY, "1.10")
    mirror.add_kernel(GOOD, MAIN, "1.9")
    # Debian signs with the next release's key too, long before cordon knows it.
    mirror.publish(keys=[mirror.stranger, mirror.key])
    fetch(cordon)
    assert kernels(cordon) == [b"a fixed kernel"]
    assert listed(cordon) == [("kernel", "amd64"), ("small", "amd64")]

    (folder,) = cordon.data.glob("kernels/*")
    boot = ["10-base.ko.xz", "11-lib-crc.ko.xz", "12-erofs.ko.xz"]
    assert sorted(os.listdir(folder / "boot")) == boot
    disk = (folder / "modules.erofs").read_bytes()
    assert b"kernel/fs/erofs.ko.xz: kernel/lib/lib-crc.ko.xz kernel/lib/base.ko.xz\n" in disk
    assert b"alias fs-erofs erofs\n" in disk
    assert json.loads((cordon.data / "registries.json").read_text()) == {
        "version": 1,
        "apt": [f"{mirror.url}/debian", f"{mirror.url}/debian-security"],
        "npm": ["https://npm.test"],
        "yarn": ["https://yarn.test"],
        "maven": ["https://maven.test/2"],
    }

    mirror.add_kernel(kernel(b"a later kernel", MODULES), SECURITY, "2")
    mirror.publish()
    fetch(cordon)
    assert kernels(cordon) == [b"a fixed kernel"]
    cordon("image", "update")
    assert kernels(cordon) == [b"a later kernel"]
    cordon("image", "rm", "kernel")
    assert kernels(cordon) == []


def test_each_architecture_has_its_own_images_kernel_and_exports(cordon, mirror):
    assert "add --arch amd64" in fetch(cordon, "--arch", "arm64", status=125)
    load(cordon, SMALL, "arm64")
    cordon("image", "export", "small", "--arch", "arm64", "-o", cordon.root / "export")
    assert any("binary-arm64" in request.path for request in mirror.seen)
    assert listed(cordon) == [("kernel", "arm64"), ("small", "amd64"), ("small", "arm64")]

    again = ("image", "import", cordon.root / "export", "--name", "default")
    assert "add --arch arm64" in cordon(*again, status=125).stderr
    cordon(*again, "--arch", "arm64")
    cordon("image", "rm", "small", "--arch", "arm64")
    assert listed(cordon) == [("default", "arm64"), ("small", "amd64")]


def change(path, edit):
    return lambda mirror: mirror.files.update({path: edit(mirror.files[path])})


def signed(data=GOOD, **fields):
    return lambda mirror: (mirror.add_kernel(data, **fields), mirror.publish())


def flip(data):
    return data[:-1] + bytes([data[-1] ^ 1])


def endless(request):
    request.stream(iter(lambda: b"x" * 65536, None), "application/octet-stream")


def break_off(request):
    request.begin(200, {"Content-Length": str(len(GOOD))})
    request.close_connection = True


LIES = {
    "bad signature": change(MAIN + "InRelease", lambda text: text.replace(b"2100", b"2200")),
    "no signature by Debian's": lambda mirror: mirror.publish(keys=[mirror.stranger]),
    "not a signed index": change(MAIN + "InRelease", lambda text: b"Codename: x\n\n" + text),
    "check the mirror's URL": change(MAIN + "InRelease", lambda _: b""),
    "expired on Sat, 01 Jan 2000": lambda mirror: mirror.publish("Sat, 01 Jan 2000 00:00:00 UTC"),
    'index of "trixie" for trixie-security': lambda mirror: mirror.files.update(
        {SECURITY + "InRelease": mirror.files[MAIN + "InRelease"]}
    ),
    "404; try again, or set another `debian-security-mirror:`": change(
        SECURITY + "InRelease", lambda _: None
    ),
    "Packages.xz: it does not match the digest": change(INDEX, flip),
    "1.deb: it does not match the digest": change(PACKAGE, flip),
    "1.deb: it is truncated": change(PACKAGE, lambda data: data[:-9]),
    "bytes": change(PACKAGE, lambda _: break_off),
    "1.deb: it is larger": change(PACKAGE, lambda _: endless),
    "InRelease: it is larger": change(MAIN + "InRelease", lambda _: endless),
    "no usable path": signed(Filename="pool/../../secret"),
    "digest and size": signed(Size=1 << 40),
    'has a ".." in it': signed(deb([entry("./boot/../../../x", b"x")])),
    "truncated or damaged": signed(GOOD[:-40]),
    "holds no kernel": signed(deb([symlink("./boot/vmlinuz-1", "/etc/passwd")])),
    "not a kernel module": signed(kernel(b"x", {"a.ko": b"\xff" * 200})),
}


def test_a_lying_mirror_is_refused_by_name_and_leaves_nothing_in_the_way(cordon, mirror):
    honest = dict(mirror.files)
    for cause, lie in LIES.items():
        lie(mirror)
        assert cause in fetch(cordon, status=125).splitlines()[-1]
        assert kernels(cordon) == [] and not list(cordon.data.glob("incoming/*"))
        mirror.files = dict(honest)
        mirror.add_kernel(GOOD)

    mirror.files[PACKAGE] = lambda request: request.wait_for_hangup()
    mirror.seen.clear()
    killed = cordon.start("image", "fetch", "--image", "small")
    wait_for(lambda: any(request.path == PACKAGE for request in mirror.seen))
    family = descendants(killed.pid)
    killed.kill()
    wait_for(lambda: not alive(family))

    mirror.files[PACKAGE] = GOOD
    fetch(cordon)
    assert kernels(cordon) == [b"a good kernel"] and not list(cordon.data.glob("incoming/*"))


def pad_a_line(honest, forged):
    """gpgv hashes only the start of a long line, less the returns at its end."""
    line = re.search(rb" \w{64} .*amd64.*", forged)[0]
    return honest.replace(b"SHA256:", b"SHA256:" + b"\r" * 20000 + line)


def quote_as_signature(honest, forged):
    return forged.partition(SIGNATURES)[0] + SIGNATURES + honest


def add_after_signature(honest, forged):
    return forged + honest


@pytest.mark.parametrize("forge", [pad_a_line, quote_as_signature, add_after_signature])
def test_debians_signature_vouches_for_no_other_text(cordon, mirror, forge):
    honest = dict(mirror.files)
    mirror.add_kernel(kernel(b"a stranger's kernel", MODULES))
    mirror.publish(keys=[mirror.stranger])
    mirror.files |= {path: data for path, data in honest.items() if path.startswith(SECURITY)}
    release = MAIN + "InRelease"
    mirror.files[release] = forge(honest[release], mirror.files[release])
    assert "InRelease: it " in fetch(cordon, status=125)
    assert kernels(cordon) == []


def test_the_mirror_comes_from_a_setting_or_apt_and_what_is_missing_is_named(cordon, mirror):
    folder = Path(path_without(cordon, "apt-.*|mmdebstrap|gpgv"))
    cordon.env["PATH"] = str(folder)
    assert "gpgv is not installed" in fetch(cordon, status=125)
    (folder / "gpgv").symlink_to("/usr/bin/gpgv")
    cordon.configure("")
    assert "add `debian-mirror: " in fetch(cordon, status=125)
    assert "~/.netrc" in fetch(cordon, "--debian-mirror", "http://a:b@c.test", status=125)

    # This mirror is reached only through apt's proxy, and has a password.
    said = {
        "apt-get": "Ubuntu http://other.test/\nDebian http://me:hush@mirror.test/debian/",
        "apt-config": f"Acquire::http::Proxy={mirror.url}",
    }
    for name, text in said.items():
        (folder / name).write_text(f"#!/bin/sh\necho '{text}'\n")
        (folder / name).chmod(0o755)
    failure = fetch(cordon, status=125)
    assert "http://mirror.test/debian/dists" in failure and "hush" not in failure
    mirror.files = {f"http://mirror.test{path}": data for path, data in mirror.files.items()}
    fetch(cordon)
    assert "Authorization" in mirror.seen[-1].headers
    assert "hush" not in (cordon.data / "registries.json").read_text()


def test_a_host_with_another_distributions_apt_and_no_gpg_asks_mmdebstrap(cordon, mirror):
    apt = Path(path_without(cordon, "apt-get|gpg"), "apt-get")
    apt.write_text('#!/bin/sh\n[ "$1" = indextargets ] || exec /usr/bin/apt-get "$@"\n')
    apt.chmod(0o755)
    cordon.configure("")
    mirror.answer = lambda request: request.reply(mirror.files[urlsplit(request.path).path])
    fetch(cordon, env={"PATH": str(apt.parent), "http_proxy": mirror.url})
    assert kernels(cordon) == [b"a good kernel"]
    assert any(SECURITY in request.path for request in mirror.seen)


SEED_TOOLS = {
    "tar": "exec busybox tar -c -C /var/lib/containers/root .",
    "mmdebstrap": """
        for word; do root=$last last=$word; done
        mkdir -p $root/etc/apt $root/pool $root/.cordon/modules
        echo kernel >$root/.cordon/vmlinuz
        busybox sed -n 's/^Package: /in the pool: /p' /pool/Packages
        busybox ar -p /pool/gh.deb data.tar | busybox tar -x -C $root""",
}


@pytest.mark.slow
def test_the_default_image_is_built_in_a_vm_from_verified_packages(cordon, mirror):
    """The kernel is real. Busybox and two scripts stand for Debian's tools."""
    record = json.loads((SHARED / "data/images/default.json").read_text())
    real = SHARED / "data/kernels" / record["kernel"]
    modules = {path.name[3:]: path.read_bytes() for path in (real / "boot").iterdir()}
    mirror.add_kernel(kernel((real / "vmlinuz").read_bytes(), modules))
    shell = [entry("./bin/busybox", Path("/bin/busybox").read_bytes(), mode=0o755)]
    shell += [symlink(f"./bin/{name}", "busybox") for name in "sh env mkdir rmdir rm".split()]
    mirror.add("shell", deb(shell), Essential="yes")
    tools = [
        entry(f"./bin/{name}", f"#!/bin/sh -e\n{text}\n".encode(), mode=0o755)
        for name, text in SEED_TOOLS.items()
    ]
    mirror.add("mmdebstrap", deb(tools))
    header = (SOURCE / "src/common/messages/debian.h").read_text()
    wanted = re.findall(r"[a-z][^\",]*(?=[\",])", header.split("_PACKAGES")[1].split("/*")[0])
    for name in ("apt", "mount", "needed", "unneeded", *wanted):
        mirror.add(name, deb([entry(f"./{name}", name.encode())]))
    mirror.add("gh", deb([entry("./gh", b"from the pool")]), Depends="needed | unneeded")
    cordon.own_templates()
    cordon.env["PATH"] = path_without(cordon, "apt.*|mmdebstrap|gpg")

    mirror.add("mount", deb([entry("./../escape")]))
    mirror.publish()
    assert 'mount: the path "./../escape"' in cordon("image", "fetch", status=125).stderr

    mirror.add("mount", deb([]))
    mirror.publish()
    pool = re.findall(r"in the pool: (\S+)", cordon("image", "fetch").stderr)
    assert {"shell", "git", "needed"} <= set(pool) and not {"unneeded", "mmdebstrap"} & set(pool)
    record = json.loads((cordon.data / "images/default.json").read_text())
    disk = (cordon.data / "disks" / record["disks"][0]).read_bytes()
    assert b"from the pool" in disk
    assert f"{mirror.url}/debian-security trixie-security main\n".encode() in disk
    assert not list(cordon.data.glob("incoming/*")) and not list(cordon.workspaces.glob("*"))


def online(cordon):
    """Returns the flags that name the mirrors of this host's apt."""
    passed = re.compile(r"(?i).*_proxy|SSL_CERT_FILE")
    cordon.env |= {name: value for name, value in os.environ.items() if passed.fullmatch(name)}
    cordon.own_templates()
    urls = json.loads((cordon.data / "registries.json").read_text())["apt"]
    main, security = sorted(urls, key=lambda url: "security" in url)
    shutil.rmtree(cordon.data)
    return ["--debian-mirror", main, "--debian-security-mirror", security]


@pytest.mark.mirrors
def test_debians_kernel_is_fetched_alone_and_runs_an_imported_image(cordon):
    known = json.loads((cordon.data / "registries.json").read_text())
    flags = online(cordon)
    load(cordon, oci.busybox())
    # Making a bridge has the kernel ask for an alias, whose module depends on two others.
    script = "busybox ip link add b0 type bridge && cat /proc/modules"
    cordon("create", "box", "--image", "small", "--memory", "512M", *flags)
    assert "\nstp " in cordon("exec", "box", "--root", "--", "sh", "-c", script).stdout
    assert listed(cordon) == [("kernel", "amd64"), ("small", "amd64")]
    found = json.loads((cordon.data / "registries.json").read_text())
    for tool in ("npm", "yarn", "maven"):
        assert sorted(found[tool]) == [url.rstrip("/") for url in known[tool]]


@pytest.mark.long
@pytest.mark.mirrors
def test_mmdebstrap_takes_debians_packages_on_a_host_that_lacks_gpg_and_its_keys(cordon):
    """As on Ubuntu. The real one does all but install, and Builder gives the image."""
    if subprocess.run(["mmdebstrap", "--unshare-helper", "true"], check=False).returncode:
        pytest.skip("mmdebstrap has no user namespaces here")
    flags = online(cordon)
    cordon.data.mkdir()
    folder = path_without(cordon, "gpg")
    builder = Builder(cordon)
    builder.finish()
    stand_in = builder.folder / "mmdebstrap"
    no_keys = "--keyring=/usr/games"
    real = f'PATH={folder}:/usr/sbin mmdebstrap --simulate {no_keys} "$@" >&2 || exit'
    stand_in.write_text(stand_in.read_text().replace("echo started", f"{real}\necho started"))
    assert "simulate installing" in cordon("image", "fetch", *flags).stderr
    assert builder.runs() == 1


@pytest.mark.long
@pytest.mark.mirrors
def test_a_host_with_no_apt_gpg_or_user_namespaces_builds_the_image_and_does_the_job(cordon):
    flags = online(cordon)
    cordon.env["PATH"] = path_without(cordon, "apt.*|dpkg.*|mmdebstrap|new.idmap|gpg")

    def bare(*args):
        command = [*NO_USER_NAMESPACES, cordon.program, *args]
        subprocess.run(command, env=cordon.env, cwd=cordon.project, check=True, timeout=2 * 3600)

    bare("image", "fetch", *flags)

    job = """
        sudo apt-get -qq update
        uv --version && pnpm --version && test -z "$(dpkg --audit)"
        echo 'int main() {}' | gcc -xc - -o /tmp/program
        echo more >>README.md && git commit -qam More"""
    bare("run", "--allow", "@apt", "--apply", "--", "sh", "-ec", job)
    assert cordon.read("README.md") == "hello\nmore\n"
