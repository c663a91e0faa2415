"""The guest's overlays answer as a plain disk does, and what is written on them is kept."""

import json
from pathlib import Path

import plain_disk
import pytest

ANSWERS = {
    "rename_folder": [True, True, False],
    "rename_folder_from_a_long_path": True,
    "remove_folder": [39, [], 2],
    "write_keeps_identity": ["!", True, True],
    "rename_keeps_identity": True,
    "hard_link": [True, 2, "new", 1],
    "one_device": [1, 3],
    "attributes": [[], ["user.note"], "x"],
    "locks": 1,
    "mapping": "!",
    "unlink_while_open": [0, 1],
    "mode_keeps_time": [True, True],
    "reading_is_noted": True,
    "space": [255, True, 0],
}
# One file of the image, with two names.
ONE, OTHER = "/usr/bin/perlbug", "/usr/bin/perlthanks"


def test_the_project_and_the_image_answer_as_a_plain_disk(cordon):
    files = {f"t/file{i:02}": "text" for i in range(11)}
    cordon.commit(files | {f"t/folder{i}/inner": str(i) for i in range(3)})
    script = f"""
        sudo python3 - t /usr/include/linux; echo
        echo '# more' | sudo tee -a {ONE} >/dev/null; tail -1 {OTHER}
        stat -c '%i %h' {ONE} {OTHER} | uniq | cut -d' ' -f2
    """
    done = cordon.sh(script, "--apply", input=Path(plain_disk.__file__).read_text())
    answers, *linked = done.stdout.splitlines()
    assert json.loads(answers) == [ANSWERS, ANSWERS]
    assert linked == ["# more", "2"]

    assert cordon.read("t/elsewhere/moved/inner") + cordon.read("t/back/inner") == "01"
    assert [cordon.read(f"t/{name}") for name in ("file00", "renamed", "linked", "file06")] == [
        *("!ext", "text", "new", "!ext")
    ]
    gone = ["folder0/inner", "folder1/inner", "folder2/inner", "file01", "file02", "file07"]
    assert not [name for name in gone if (cordon.project / "t" / name).exists()]


@pytest.mark.slow
def test_a_layer_keeps_renamed_folders_and_every_name_of_a_file(cordon):
    cordon.own_templates()
    steps = [
        "cd /usr/include; mv linux /opt/moved; mv /opt/moved/can /opt/moved/tin",
        "cd /opt/moved; echo new > new; ln new again; rm fs.h",
        "cd /usr/share; mv nano swap; mv git-core nano; mv swap git-core",
        f"echo '# more' >> {ONE}",
        "mkfifo /opt/pipe; cp /usr/bin/grep /opt/grep; /usr/sbin/setcap cap_net_raw=ep /opt/grep",
        """python3 -c 'import os; os.setxattr("/opt/moved", "user.note", b"x" * 99)'""",
    ]
    cordon.commit({"cordon.yaml": json.dumps({"setup": steps})})
    cordon("trust", "--yes")
    script = f"""
        test ! -e /usr/include/linux; test -s /usr/share/git-core/sh.nanorc
        test -d /usr/share/nano/templates; test ! -e /usr/share/nano/sh.nanorc
        cd /opt/moved; test -s tin/raw.h; test -s kernel.h; test ! -e can; test ! -e fs.h
        stat -c %h again {OTHER}; tail -1 {OTHER}
        before=$(stat -c %i kernel.h new); sudo touch kernel.h new
        test "$before" = "$(stat -c %i kernel.h again)"
        test -p /opt/pipe; /opt/grep -c '^CapEff:.0*2000$' /proc/self/status
        python3 -c 'import os; print(len(os.getxattr("/opt/moved", "user.note")))'
        find /etc/ssl/certs -lname cordon.pem; grep -c '^class _CordonTrust' /etc/python3*/site*.py
    """
    done = cordon.sh(script, "--memory", "512M")
    assert done.stdout.splitlines() == ["2", "2", "# more", "1", "99", "1"]
