"""The report tells what a run did, and the guest's text in it stays text."""

import json
import subprocess
from html.parser import HTMLParser

import pytest
from harness import PATIENCE
from servers import Authority, HttpServer

REAL = "sk-dummy-for-the-report"
BAIT = "<img src=http://127.0.0.1:{port}/img><script>document.title='ran'</script>\"'"
SCRIPT = r"""
curl -s -H "Authorization: Bearer $KEY" https://api.test/v1/issues
curl -s localhost:11434/api/chat -d '{"model": "tiny", "messages": []}'
curl -sg 'https://api.test/<b>path'; curl -s https://elsewhere.test/upload
sed -i 's/a - b/a + b/' src/add.py; git commit -qam "Fix add $BAIT"
mkdir .cursor; echo '{"command": "x"}' > .cursor/mcp.json
printf '%s\n\033[2J\342\200\256\377\n' "$BAIT" > '<b>name'; printf '\0' > blob; seq 1500 > long"""
TAGS = """html head body tbody meta title style main p h1 h2 dl dt dd code nav a b table tr th td div i span details
summary br ul li ins del""".split()


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.words = [], [], []
        self.feed(html)
        self.text = " ".join(self.words)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes += attrs

    def handle_data(self, data):
        self.words += data.split()


def answer(request):
    request.reply_json(
        {
            "/api/tags": {"models": [{"name": "tiny:latest", "size": 1}]},
            "/api/version": {"version": "0.24.0"},
            "/v1/models": {"data": [{"id": "tiny:latest", "owned_by": "library"}]},
            "/api/chat": {"done": True, "prompt_eval_count": 120, "eval_count": 34},
        }.get(request.path, {})
    )


def busy_run(cordon, bait):
    authority = Authority(cordon.root)
    cordon.commit({"src/add.py": "def add(a, b):\n    return a - b\n"})
    with HttpServer(answer, authority.context("api.test")) as api, HttpServer(answer) as model:
        flags = ["--name", "busy", "--secret", "KEY@api.test", "-e", f"BAIT={bait}"]
        flags += [*authority.flags, *api.resolve("api.test")]
        flags += ["--local-model", "tiny", "--model-server", model.url]
        cordon.write({".env": "A=1\n"})
        cordon.sh(SCRIPT, *flags, "--result", "../result.json", env={"KEY": REAL})


def check(html, bait):
    page = Page(html)
    assert set(page.tags) <= set(TAGS) and page.tags.count("b") == 6
    assert all(value.startswith("#") for name, value in page.attributes if name in ("href", "src"))
    assert REAL not in html and "\x1b" not in html and "\u202e" not in html
    for fact in (
        "5 files changed 1 commit 1 held 3 requests 1 refused 154 tokens",
        ".cursor/mcp.json starts a program when Cursor opens this folder pending",
        "cordon allow busy elsewhere.test",
        "KEY api.test 1",
        "1 120 34",
        "2 - return a - b 2 + return a + b",
        f"Fix add {bait}",
        f"+{bait} 2 +\\x1b[2J\\u{{202e}}\\xff",
        "<b>name",
        "Cut short here",
    ):
        assert fact in page.text
    assert ("class", "refused") in page.attributes


def test_report(cordon):
    assert "no runs" in cordon("report", status=125).stderr
    bait = BAIT.format(port=1)
    busy_run(cordon, bait)
    check(cordon("report").stdout, bait)

    result = json.loads((cordon.root / "result.json").read_text())
    assert any(notice.startswith("left out .env") for notice in result["notices"])
    assert (result["changes"]["added"], result["changes"]["removed"]) == (1504, 1)
    assert result["changes"]["reasons"] == [
        {"path": ".cursor/mcp.json", "reason": "starts a program when Cursor opens this folder"}
    ]
    report = cordon.json("report")
    assert (report["requests"], report["refused"], report["tokens"]) == (3, 1, 154)
    assert report["secrets"] == [{"name": "KEY", "host": "api.test", "requests": 1}]
    assert report["models"][0]["input_tokens"] == 120
    assert report["changes"] == cordon.json("diff")
    assert report["changes"]["log"][0].endswith(f"Fix add {bait}")
    assert report["changes"]["paths_in_commits"] == ["src/add.py"]

    cordon("apply", "--approve", "*")
    cordon("report", "-o", cordon.root / "page.html")
    assert "opens this folder approved" in Page((cordon.root / "page.html").read_text()).text
    assert cordon.json("undo")["pending_in"] == "busy"
    dropped = cordon.json("discard")
    assert (dropped["name"], dropped["files"], dropped["commits"]) == ("busy", 5, 1)
    assert cordon.json("report", "busy")["discarded"]
    assert "They were discarded" in cordon("report", "busy").stdout


@pytest.mark.slow
def test_report_in_a_browser(cordon):
    def browse(*arguments):
        flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage"]
        flags += ["--window-size=1100,2600", f"--user-data-dir={cordon.root}/browser"]
        done = subprocess.run(
            ["chromium", *flags, *arguments], env=cordon.env, capture_output=True, timeout=PATIENCE
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.decode()

    with HttpServer() as listener:
        bait = BAIT.format(port=listener.port)
        busy_run(cordon, bait)
        page, light, dark = (cordon.root / name for name in ("page.html", "light.png", "dark.png"))
        cordon("report", "-o", page)
        dom = browse("--dump-dom", page.as_uri())
        check(dom, bait)
        assert "<title>busy: cordon report</title>" in dom
        browse(f"--screenshot={light}", page.as_uri())
        browse(f"--screenshot={dark}", "--blink-settings=preferredColorScheme=0", page.as_uri())
        assert light.read_bytes() != dark.read_bytes()
        assert listener.seen == []

        page.write_text(bait)
        assert "<title>ran</title>" in browse("--dump-dom", page.as_uri())
        assert "/img" in [request.path for request in listener.seen]
