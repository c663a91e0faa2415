"""A subscription's token stays with its provider, with a shell script in the place of the agent."""

import base64
import fcntl
import json
import os
import subprocess
import time
from contextlib import ExitStack

import http2
from harness import open_memory, wait_for
from netguest import DRIVER, PROTOCOLS, Guest, status_of
from servers import Authority, HttpServer, TcpServer

TOKEN = "sk-access/" + "0123456789abcdef" * 3
REFRESH = "the-refresh-token-9876543210"
LOGIN = {"oauth": {"accessToken": TOKEN, "refreshToken": REFRESH}}
PROFILE = f"""
start: eval "$1"
login:
  sign-in: mkdir ~/.tool; cat > ~/.tool/login.json
  renew: grep -q {REFRESH} ~/.tool/login.json; sed -i s/sk-access/sk-second/ ~/.tool/login.json
  files: .tool/login.json
  allow: [POST api.test/v1/messages]
"""
READ = "token=$(grep -o 'sk-[^\"]*' ~/.tool/login.json)"


def sign_in(cordon, login=LOGIN):
    (cordon.config / "agents").mkdir()
    (cordon.config / "agents/standin.yaml").write_text(PROFILE)
    cordon("login", "standin", input=json.dumps(login))


def start(cordon, *flags):
    command = ("--", 'exec python3 -c "$2"', DRIVER)
    process = cordon.start("standin", "--name", "net", *flags, *command, stdin=subprocess.PIPE)
    return Guest(cordon, "net", process)


def test_the_provider_gets_the_runs_token_only_and_no_other_host_gets_it(cordon):
    sign_in(cordon)
    authority = Authority(cordon.root)
    with (
        HttpServer(tls=authority.context("api.test")) as provider,
        HttpServer(tls=authority.context("other.test", "api.openai.com")) as other,
    ):
        flags = [*authority.flags, *provider.resolve("api.test"), "--allow=tcp:api.test:443"]
        for host in ("other.test", "api.openai.com"):
            flags += ["--allow", host, *other.resolve(host)]
        guest = start(cordon, *flags)
        copy = guest.sh("cat ~/.tool/login.json")
        assert json.loads(copy)["oauth"]["accessToken"] == TOKEN and REFRESH not in copy

        def post(url, *headers, body="{}"):
            return status_of(guest.ask(url, *headers, method="POST", body=body))

        for protocol in PROTOCOLS:
            guest.protocol = protocol
            url, own = "https://api.test/v1/messages", f"Authorization: Bearer {TOKEN}"
            assert post(url, own, body=json.dumps({"prompt": TOKEN})) == 200
            assert post(url, "Authorization: Bearer a-strangers-token") == 403
            assert post(url, own, "X-Api-Key: a-strangers-key") == 403
            assert post(url, own, "Cookie: session=a-strangers") == 403
            assert post(f"{url}?access_token=a-strangers", own) == 403
            for plain in ("http://api.test/v1/messages", "http://api.test:443/v1/messages"):
                assert post(plain, own) == 403

            url, basic = "https://other.test/", base64.b64encode(f"x:{TOKEN}".encode()).decode()
            assert post(url, "Authorization: Bearer its-own-token") == 200
            for header in (own, f"Authorization: Basic {basic}", f"X-Note: see {TOKEN}."):
                assert post(url, header) == 403
            for target in (TOKEN, f"?a=%&b={TOKEN.replace('s', '%73')}"):
                assert post(url + target) == 403
            assert post(url, body=f"a={TOKEN.replace('/', '%2F')}") == 403
            call = json.dumps({"model": "m", "input": TOKEN})
            assert post("https://api.openai.com/v1/responses", body=call) == 403

        # HTTP/2 has two further places to put it.
        crumbs = http2.request(url, ("cookie", "a=b"), ("cookie", f"c={TOKEN}"))
        assert guest.send_frames(url, crumbs)[1].status == 403
        fields = [*http2.request_fields(url, "POST"), ("authorization", "Bearer its-own-token")]
        trailed = http2.head(fields, last=False) + http2.head([("x-late", TOKEN)])
        assert guest.send_frames(url, trailed)[1].status == 200
        assert "token of your login" in guest.close()

    assert [seen.headers["Authorization"] for seen in provider.seen] == [f"Bearer {TOKEN}"] * 2
    assert [seen.headers["Authorization"] for seen in other.seen] == ["Bearer its-own-token"] * 3
    assert TOKEN[10:] not in (cordon.workspaces / "net/record.jsonl").read_text()


def test_a_token_in_pieces_is_stopped_before_its_first_piece_leaves(cordon):
    sign_in(cordon)
    heard = []

    def listen(peer):
        heard.append(stream := bytearray())
        while piece := peer.recv(65536):
            if b"websocket" in piece:
                peer.sendall(
                    b"HTTP/1.1 101 OK\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n"
                )
            stream += piece
        stream += b"<closed>"

    def frame(text):
        return bytes([0x02, 0x80 | len(text), 1, 1, 1, 1, *(byte ^ 1 for byte in text)])

    head = "%s / HTTP/1.1\r\nHost: other.test\r\n%s\r\n\r\n"
    ways = [
        (
            80,
            head % ("POST", "Transfer-Encoding: chunked"),
            lambda x: b"%x\r\n%s\r\n" % (len(x), x),
        ),
        (80, head % ("POST", "Content-Length: 999"), bytes),
        (80, head % ("GET", "Connection: Upgrade\r\nUpgrade: websocket"), frame),
        (7, "hello", bytes),
    ]
    with TcpServer(listen) as server:
        flags = ["--allow=other.test", "--allow=tcp:other.test:7"]
        guest = start(
            cordon, *flags, *server.resolve("other.test"), *server.resolve("other.test", 7)
        )
        for count, (port, opening, wrap) in enumerate(ways):

            def send(text, wrap=wrap):
                guest(f"p.sendall({wrap(text.encode())!r})")

            def arrived(text, count=count):
                wait_for(lambda: len(heard) > count and text in heard[count], repr(text))

            guest(f"p = dial('other.test', {port})\np.sendall({opening.encode()!r})")
            send(TOKEN[:30])
            send(" was only a likeness")
            arrived(b"likeness" if wrap is not frame else frame(b" was only a likeness"))
            before = len(heard[count])
            send(TOKEN[:30])
            send(TOKEN[30:])
            arrived(b"<closed>")
            assert heard[count][before:] == b"<closed>"
        guest.close()


def test_a_change_that_contains_the_token_is_held_whatever_became_of_the_login(cordon):
    sign_in(cordon)
    script = f"""{READ}
        echo "key=$token" > passing; git add passing; git commit -qm add
        git rm -q passing; git commit -qm "remove $token"
        printf '\\0%s' "$token" > binary; ln -s "$token" link; printf "x$token" | base64 -w0 > encoded
        mkdir -p "${{token%/*}}"; touch "$token"; echo "${{token%?}}" > harmless
    """
    cordon("standin", "--name", "leak", "--", script)
    os.utime(cordon.data / "logins/standin", (1, 1))
    script = f"{READ}; echo $token > second; cp encoded copied"
    assert "renewing" in cordon("standin", "--continue", "--", script).stderr
    cordon("login", "standin", "--forget")

    cordon.configure("approve: '*'\n")  # which must lift none of these
    outcome = cordon.json("apply")
    assert outcome["applied"] == ["harmless"] and not outcome["branches"]
    [commit] = [name for name in outcome["held"] if name.startswith("commit-")]
    files = {"passing", "binary", "link", "encoded", "copied", "second", TOKEN}
    assert set(outcome["held"]) == files | {commit}
    assert "contains the token of your login" in cordon("diff", "--stat").stdout
    approvals = [f"--approve={name}" for name in files]
    assert not cordon.json("apply", *approvals)["branches"]
    assert cordon.read("second").startswith("sk-second")
    assert cordon.json("apply", *approvals, "--approve", commit)["branches"] == ["cordon/leak"]
    assert commit.removeprefix("commit-") in cordon.git("rev-parse", "cordon/leak")


def test_the_token_is_found_in_every_kind_of_git_work_and_in_files_left_behind(cordon):
    cordon.commit({".gitignore": "*.local\n"})
    sign_in(cordon)
    script = f"""{READ}
        git tag -am "$token" v1; git notes add -m "note $token"
        echo "stash $token" > README.md; git stash -q
        git checkout -qb "$token"; git commit -qm named --allow-empty; git checkout -q main
        git init -q inner; cd inner; echo "inner $token" > file; git add file
        git -c user.name=a -c user.email=a@a.test commit -qm add; : > file; cd ..
        echo $token > leak.local; echo fine > fine.local
    """
    cordon("standin", "--name", "leak", "--", script)
    outcome = cordon.json("apply")
    held, head = outcome["held"], cordon.git("rev-parse", "HEAD").strip()
    assert {"README.md", "inner/file", head} < set(held) and len(held) == 5
    assert any(name.startswith("tag-") for name in held) and any(TOKEN in name for name in held)
    assert cordon.git("for-each-ref", "--format=%(refname)") == "refs/heads/main\n"

    cordon("apply", "--out", "fine.local")
    assert "token of your login" in cordon("apply", "--out", "leak.local", status=None).stderr
    assert cordon.read("fine.local") == "fine\n" and not (cordon.project / "leak.local").exists()
    cordon("apply", "--approve", "leak.local")
    assert cordon.read("leak.local") == TOKEN + "\n"


def test_a_short_lived_token_is_renewed_before_the_run(cordon):
    now = int(time.time())
    sign_in(cordon, LOGIN | {"expiry_date": (now + 1800) * 1000})
    os.utime(cordon.data / "logins/standin", (now - 1800, now - 1800))
    copy = cordon("standin", "--", "cat ~/.tool/login.json").stdout
    assert "sk-second" in copy and REFRESH not in copy


def test_cordon_keeps_no_token_while_the_agent_runs(cordon):
    refresh = os.urandom(32).hex()  # the usual one is in the profile's text
    sign_in(cordon, {"accessToken": TOKEN, "refreshToken": refresh})
    with ExitStack() as stack:
        # cordon waits for this lock before it reads the login.
        with open(cordon.data / "logins/standin.lock") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            guest = start(cordon)
            read_memory = open_memory(guest.process.pid, stack)
        assert guest.sh(READ + "; echo ${#token}") == f"{len(TOKEN)}\n"
        memory = read_memory()
        guest.close()
    # Of a freed block the allocator overwrites the start, so only the end is searched for.
    assert b"api.test/v1/messages" in memory
    assert TOKEN[-24:].encode() not in memory and refresh[-24:].encode() not in memory
