"""A terminal that keeps a screen, for programs that draw one."""

import subprocess
import time

from harness import Cordon, Word, wait_for


class Screen:
    """Runs `command` in tmux until the block ends."""

    def __init__(self, cordon: Cordon, command: list[Word], limit: float) -> None:
        self.cordon, self.limit = cordon, limit
        self.tmux("new-session", "-d", "-x", "120", "-y", "40", *command)

    def __enter__(self) -> "Screen":
        return self

    def __exit__(self, *_: object) -> None:
        self.tmux("kill-server")

    def tmux(self, *words: Word) -> str:
        command: list[Word] = ["tmux", "-f", "/dev/null", "-S", self.cordon.root / "tmux", *words]
        cordon = self.cordon
        return subprocess.check_output(command, env=cordon.env, cwd=cordon.project, text=True)

    def press(self, *keys: str) -> None:
        self.tmux("send-keys", *keys)

    def shown(self, text: str, *keys: str) -> str:
        """Returns the screen once it has `text`, and presses `keys` each second until then."""

        def look() -> bool:
            time.sleep(1)
            if keys:
                self.press(*keys)
            return text in self.tmux("capture-pane", "-p")

        try:
            wait_for(look, repr(text), self.limit)
        finally:
            print(screen := self.tmux("capture-pane", "-p"))
        return screen

    def converse(self, prompt: str, task: str, reply: str) -> None:
        """Waits for an agent's `prompt`, enters `task` and waits for `reply`."""
        self.shown(prompt)
        # A dialogue in front of the prompt would swallow this.
        self.press("-l", task)
        self.shown(task)
        # Repeated, because an Enter that comes too soon is taken for part of a paste.
        self.shown(reply, "Enter")
