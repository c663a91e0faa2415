"""Runs cordon on a pseudo-terminal, as a user at a keyboard would."""

import fcntl
import os
import select
import struct
import termios

from harness import PATIENCE, Cordon, Word, wait_for


class Terminal:
    def __init__(self, cordon: Cordon, *args: Word, **options: object) -> None:
        self.master, self.slave = os.openpty()
        self.resize(40, 120)
        self.settings = termios.tcgetattr(self.slave)
        self.output = b""
        self.position = 0
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), self.slave)
        self.process = cordon.start(
            *args, **streams | options, preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)
        )

    def resize(self, rows: int, columns: int) -> None:
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def type(self, keys: bytes) -> None:
        os.write(self.master, keys)

    def read(self) -> None:
        start = len(self.output)
        while len(self.output) - start < 1 << 20 and select.select([self.master], [], [], 0)[0]:
            self.output += os.read(self.master, 65536)

    def expect(self, text: bytes) -> None:
        """Waits for text to appear after whatever was expected last."""

        def seen() -> bool:
            ended = self.process.poll() is not None
            self.read()
            assert text in self.output[self.position :] or not ended, (text, self.output)
            return text in self.output[self.position :]

        wait_for(seen, repr(text))
        self.position = self.output.index(text, self.position) + len(text)

    def wait(self) -> int:
        def ended() -> bool:
            self.read()
            return self.process.poll() is not None

        wait_for(ended, "cordon to exit")
        self.read()
        return self.process.returncode

    def skim(self) -> None:
        """Takes some output, of which there may be no end, and forgets it."""
        if select.select([self.master], [], [], 0)[0]:
            os.read(self.master, 65536)

    def is_raw(self) -> bool:
        """A shell's line editor leaves output processing on, and cordon does not."""
        return not termios.tcgetattr(self.slave)[1] & termios.OPOST

    def restored(self) -> bool:
        return termios.tcgetattr(self.slave) == self.settings

    def hang_up(self) -> int:
        os.close(self.master)
        os.close(self.slave)
        return self.process.wait(PATIENCE)
