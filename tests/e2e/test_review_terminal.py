"""The closing question and `cordon review`, at a keyboard."""

from harness import snapshot
from terminal import Terminal

QUESTION = b"[K]eep for later "


def test_closing_question(cordon):
    script = r"printf 'a\033]52;c;eA==\007\342\200\256\n' > $(printf 'e\033[2Jx'); echo x > .envrc"
    terminal = Terminal(cordon, "run", "--", "sh", "-c", script)
    terminal.expect(b"2 files changed (+2 -0), 1 held.")
    terminal.expect(b"held  .envrc   runs when a shell enters this folder")
    terminal.expect(QUESTION)
    terminal.type(b"\x1b[?1;2y\n")
    terminal.expect(QUESTION)
    terminal.type(b"d\n")
    terminal.expect(b"held: .envrc")
    terminal.expect(b"\x1b[32m+a\\x1b]52;c;eA==\\x07\\u{202e}")
    terminal.expect(QUESTION)
    assert list(snapshot(cordon.project)) == ["README.md"]
    terminal.type(b"y\n")
    assert terminal.wait() == 0
    assert b"e\x1b[2Jx" not in terminal.output and b"\x1b]52;c;eA" not in terminal.output
    assert sorted(snapshot(cordon.project)) == ["README.md", "e\x1b[2Jx"]


def test_review_file_by_file(cordon):
    script = "seq 100 > long; for f in a b c .envrc .npmrc; do echo $f > $f; done"
    commit = "; echo early > .npmrc; git add .npmrc; git commit -qm rc; echo late > .npmrc"
    closing = Terminal(cordon, "run", "--name", "pick", "--", "sh", "-c", script + commit)
    closing.expect(QUESTION)
    closing.type(b"\n")
    assert closing.wait() == 0
    assert "needs a terminal" in cordon("review", status=125).stderr

    def review(*dialogue):
        terminal = Terminal(cordon, "review", env={"PAGER": "sed s/^/paged:/", "NO_COLOR": "1"})
        for seen, answer in dialogue:
            terminal.expect(seen)
            terminal.expect(b"[c]ancel all ")
            terminal.type(answer + b"\n")
        assert terminal.wait() == 0
        assert b"\x1b[" not in terminal.output
        return sorted(snapshot(cordon.project))

    assert review((b"held: .envrc", b"y"), (b"+late", b"c")) == ["README.md"]
    assert review(
        (b"Approve held .envrc", b"a"),
        (b"Approve held .envrc", b"n"),
        (b"+early", b"y"),
        (b"Apply a?", b"y"),
        (b"Apply b?", b"q"),
    ) == [".npmrc", "README.md", "a"]
    assert cordon.git("branch", "--list", "cordon/*") == ""
    assert review(
        (b"Approve held .envrc", b""),
        (b"Apply b?", b"n"),
        (b"Apply c?", b"y"),
        (b"paged:+100", b"a"),
        (b"branch cordon/pick", b"y"),
    ) == [".npmrc", "README.md", "a", "c", "long"]
    assert cordon.git("show", "cordon/pick:.npmrc") == "early\n"
