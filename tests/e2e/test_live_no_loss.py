"""The no-loss property of --live: both sides work at once, and the run may be killed at any point."""

import json
import os
import subprocess
import time

import pytest
from markers import MARKER, SURVEY, TRACKED, Case

FIRST, COUNT = map(int, os.environ.get("CORDON_TEST_SEEDS", "0:2").split(":"))

# Neither side removes a line, so each marker is due in the end.
GUEST = [
    "echo {m} >> {f}",
    "echo {m} >> {f}",
    "echo {m} > {n}",
    "mkdir {n} && echo {m} > {n}/x",
    "{{ echo {m}; sleep 0.3; echo; }} >> {f}",
    "git add -A && git commit -qm work",
]


class LiveCase(Case):
    def guest_script(self):
        steps = [
            self.rng.choice(GUEST).format(
                f=self.rng.choice(self.files), n=f"n{number}", m=self.marker()
            )
            + f"; sleep {self.rng.random() * 0.3:.2f}"
            for number in range(12)
        ]
        return "\n".join(["echo up", *steps, SURVEY, "echo over; cat"])

    def everywhere(self):
        pending = ""
        for folder in self.cordon.workspaces.iterdir():
            if (folder / "changes").exists() or (folder / "machine").exists():
                pending += self.cordon("diff", folder.name).stdout
        return self.in_work_tree() | set(MARKER.findall(pending))

    def check_live(self, killed):
        cordon = self.cordon
        self.prepare_host()
        script = self.guest_script()
        print(script)
        result = cordon.root / "result.json"
        flags = ("--live", "--name", self.name, "--result", result)
        run = cordon.start("run", *flags, "--", "sh", "-c", script, stdin=subprocess.PIPE)
        assert run.stdout.readline() == "up\n"
        for _ in range(8):
            self.own(self.rng.choice([*TRACKED, "theirs"]))
            time.sleep(self.rng.random() * 0.4)
        wanted = set(MARKER.findall("".join(iter(run.stdout.readline, "over\n"))))
        assert wanted >= set(MARKER.findall(script)), "the guest's work is gone from the guest"

        if killed:
            cordon("exec", self.name, "--", "sh", "-c", "sync; touch more")
            time.sleep(self.rng.random() * 0.5)
            run.kill()
        print(run.communicate()[1])
        assert killed or json.loads(result.read_text())["live"]["error"] is None
        cordon("stop", self.name, status=None)
        assert wanted <= self.everywhere(), "the guest's work is lost"
        assert self.mine <= self.in_work_tree(), "the user's work is gone from the work tree"

        print(cordon("undo", status=None).stderr)
        assert self.mine <= self.in_work_tree(), "undo took the user's work"
        assert wanted <= self.everywhere(), "undo lost the guest's work"
        assert "no apply to undo" in cordon("undo", status=None).stderr


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(FIRST, FIRST + COUNT))
def test_no_marker_is_lost_live(cordon, seed):
    LiveCase(cordon, seed).check_live(killed=seed % 2 == 1)
