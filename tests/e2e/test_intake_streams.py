"""The jobs that read a guest's streams: what they are given, and that their lies are refused."""

import json

from standin import StandIns

MALFORMED = "handed back something malformed"
TOKEN, REFRESH = "sk-access-0123456789abcdef", "the-refresh-token-9876543210"
LOGIN = json.dumps({"accessToken": TOKEN, "refreshToken": REFRESH})
PROFILE = """
start: eval "$1"
login:
  sign-in: mkdir ~/.tool; cat > ~/.tool/login.json
  files: .tool/login.json
  allow: [POST api.test/v1/messages]
"""
# The statement runs once the real job has sent `result`. FILE is the job's second descriptor.
TAMPER = """
if order()["job"] != {job!r}:
    become_real()
FILE, folder = 5, order().get("write")
def rewrite(old, new):
    text = open(folder + "/manifest.json").read()
    assert old in text
    open(folder + "/manifest.json", "w").write(text.replace(old, new))
def edit(message):
    result = message["result"]
    {statement}
    return message
relay(edit)
"""


def tamper(stand_ins, job, statement):
    stand_ins.replace("cordon-intake", TAMPER.format(job=job, statement=statement))


def add_profile(cordon):
    (cordon.config / "agents").mkdir()
    (cordon.config / "agents/standin.yaml").write_text(PROFILE)


def test_only_a_copy_gets_a_path_and_that_is_its_own_folder(cordon):
    log = cordon.root / "orders"
    StandIns(cordon).replace(
        "cordon-intake",
        f"print(json.dumps(order()), file=open({str(log)!r}, 'a'), flush=True); become_real()",
    )
    add_profile(cordon)
    cordon("login", "standin", input=LOGIN)
    assert TOKEN in cordon("standin", "--", "cat ~/.tool/login.json").stdout
    cordon("create", "work")
    cordon.write({"new": "new\n"})
    cordon("sync", "work")
    cordon("cp", "work:new", "back")
    assert cordon.read("back") == "new\n"

    rights = {
        order["job"]: (order["read"], order.get("write"), order.get("git"))
        for order in map(json.loads, log.read_text().splitlines())
    }
    for job in ("parcel-save", "login", "parcel-restore", "written", "versions", "put-answer"):
        assert rights[job] == ([], None, None), job
    assert rights["copy"][1:] == (str(cordon.workspaces / "work/copying"), None)
    assert not any(path.startswith(str(cordon.project)) for path in rights["copy"][0])


def test_a_false_account_of_a_login_is_refused(cordon):
    stand_ins = StandIns(cordon)
    add_profile(cordon)
    tamper(stand_ins, "parcel-save", "os.ftruncate(FILE, 2 << 20)")
    assert MALFORMED in cordon("login", "standin", input=LOGIN, status=125).stderr
    assert [path.name for path in (cordon.data / "logins").iterdir()] == ["standin.lock"]

    tamper(stand_ins, "login", r"result['tokens'].append('a\r\nHost: elsewhere')")
    cordon("login", "standin", input=LOGIN)
    assert MALFORMED in cordon("standin", "--", "true", status=125).stderr

    tamper(stand_ins, "login", f"assert result['tokens'] == [{TOKEN!r}]")
    copy = cordon("standin", "--", "cat ~/.tool/login.json").stdout
    assert TOKEN in copy and REFRESH not in copy


def test_a_false_account_of_the_guests_files_syncs_nothing(cordon):
    stand_ins = StandIns(cordon)
    cordon("create", "work")
    cordon.write({"README.md": "edited\n"})
    for job, lie in [
        ("written", "os.write(FILE, bytes(8))"),
        ("versions", "result['versions'] *= 2"),
        ("versions", "result['versions'][0]['size'] = 1 << 40"),
        ("versions", "os.ftruncate(FILE, 1)"),
    ]:
        tamper(stand_ins, job, lie)
        assert MALFORMED in cordon("sync", "work", status=125).stderr, lie
    tamper(stand_ins, "versions", "pass")
    assert cordon.json("sync", "work")["updated"] == ["README.md"]


def test_a_copy_that_is_not_what_was_asked_for_is_refused(cordon):
    stand_ins = StandIns(cordon)
    cordon("create", "work")
    before = sorted(cordon.project.iterdir())
    for lie in [
        """rewrite('"back"', '"other"')""",
        """rewrite('"back"', '"back/../other"')""",
        "result['too_deep'] = -1",
        "os.rename(folder + '/new/0', folder + '/old/9'); os.symlink('../old/9', folder + '/new/0')",
        "os.remove(folder + '/new/0'); os.mkfifo(folder + '/new/0')",
        f"os.rmdir(folder + '/old'); os.symlink({str(cordon.project)!r}, folder + '/old')",
    ]:
        tamper(stand_ins, "copy", lie)
        assert MALFORMED in cordon("cp", "work:README.md", "back", status=125).stderr, lie
        assert sorted(cordon.project.iterdir()) == before
    tamper(stand_ins, "copy", "pass")
    cordon("cp", "work:README.md", "back")
    assert cordon.read("back") == cordon.read("README.md")
