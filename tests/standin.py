"""Putting a program of the test's in the place of one of cordon's helpers.

cordon looks for its helpers beside itself, so this runs it from a copy of the build folder:

    StandIns(cordon).replace("cordon-intake", '''
        if order()["job"] != "merge":
            become_real()
        relay(lambda message: {"result": {"conflicts": -1}})
    ''')
"""

import os
import shutil
import sys
import textwrap

from harness import BUILD, SOURCE

# A template is keyed by the identity of cordon-init, which a link keeps.
LINKED = ("cordon-init", "cordon-preload.so", "data")


class StandIns:
    def __init__(self, cordon):
        """From here on, `cordon` runs from the copy."""
        self.folder = cordon.root / "build"
        (self.folder / "meson-private").mkdir(parents=True)
        for name in LINKED:
            (self.folder / name).symlink_to(BUILD / name)
        for program in BUILD.glob("cordon*"):
            if program.is_file() and program.name not in LINKED:
                shutil.copy(program, self.folder)
        cordon.program = self.folder / "cordon"

    def add(self, name, script):
        """Returns the path of a new Python script, which has all of standin_parts.py at hand."""
        path = self.folder / name
        path.write_text(
            f"#!{os.path.realpath(sys.executable)} -BIS\n"
            f"import json, os, sys; sys.path.append({str(SOURCE / 'tests')!r})\n"
            f"import standin_parts; standin_parts.BUILD = {str(BUILD)!r}\n"
            "from standin_parts import *\n" + textwrap.dedent(script)
        )
        path.chmod(0o755)
        return path

    def replace(self, name, script):
        """The helper becomes such a script. One that is running goes on."""
        (self.folder / name).unlink()
        self.add(name, script)

    def restore(self, name):
        (self.folder / name).unlink()
        shutil.copy(BUILD / name, self.folder)
