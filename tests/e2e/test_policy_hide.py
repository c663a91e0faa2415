"""A `hide` either keeps out what was meant, or stops the run and says why."""

import pytest

FILES = ["secrets/key.txt", "notes.txt", "app/data/dump.db", "caf\u00e9.txt", "docs/a.md"]


@pytest.fixture(autouse=True)
def _files(cordon):
    cordon.write(dict.fromkeys(FILES, "private"))


def hidden(cordon, *flags, **options):
    return sorted(set(FILES) - set(cordon.json("plan", *flags, **options)["files"]))


def refusal(cordon, *flags, **options):
    return cordon("plan", *flags, status=125, **options).stderr


# Each is refused wherever it is written.
SLIPS = {
    "secrets/, notes.txt": "an entry of its own",
    "secrets/,absent": "an entry of its own",
    "secrets; notes.txt": "an entry of its own",
    "secrets notes.txt": "an entry of its own",
    "'[secrets, notes.txt]'": "an entry of its own",
    "\n  secrets/\n  notes.txt": 'start each with "- "',
    "\n  -secrets/\n  -notes.txt": 'start each with "- "',
    ">\n  secrets/\n  notes.txt\n": 'start each with "- "',
    "\n  -notes.txt": "a stray sign",
    "|\n  - notes.txt\n": "the bullet",
    "|\n  notes.txt # mine\n": "the comment",
    "Secrets/": "letter case",
    "'*.TXT'": "letter case",
    "CAF\u00c9.txt": "letter case",
    "cafe\u0301.txt": "accents",
    "secrets\\key.txt": "write / between folders",
    "secrets\\*": "write secrets/*",
    '"secrets\\key.txt"': "paths are written with /",
    '"docs\\a.md"': "control or invisible",
    "notes.txt\u200b": "control or invisible",
    "\u201cnotes.txt\u201d": "the quotes",
    "[\u2018notes.txt\u2019]": "the quotes",
    "'*.{txt,db}'": "braces",
    "notes.[a-z": "not closed",
    "^notes": "regular expressions",
    "['*.txt', '!notes.txt']": "no exceptions",
    "$HOME/project/notes.txt": "variables",
    "../project/notes.txt": '".." is not followed',
    "project/notes.txt": "write /notes.txt",
    "notes.txt/": "only folders",
    ".": "names no file",
    ".git/": "use no-history",
}


def test_a_slip_stops_the_run_and_names_the_cause(cordon):
    for file in (cordon.project / "cordon.yaml", cordon.config / "config.yaml"):
        for value, cause in SLIPS.items():
            file.write_text(f"hide: {value}")
            said = refusal(cordon)
            assert cause in said and f"{file}:" in said and "yaml hides" not in said, value
        file.unlink()


def test_a_pattern_for_this_project_is_read_more_closely(cordon):
    for value, cause in {
        "secret/": "write /secrets/",
        "ntoes.txt": "write /notes.txt",
        "app/date/*.db": "write /app/data/*.db",
        "data/dump.db": "write **/data/dump.db",
        "/home/ann/project/notes.txt": "write /notes.txt",
        "absent,missing": "an entry of its own",
    }.items():
        assert cause in refusal(cordon, "--hide", value)
        cordon.configure(f"projects:\n  {cordon.project}:\n    hide: {value}")
        assert cause in refusal(cordon)
        cordon.configure(f"hide: {value}")
        assert hidden(cordon) == []
    assert "write *.db" in refusal(cordon, "--hide", ".db")
    assert "write notes.*" in refusal(cordon, "--hide", "notes")


def test_a_file_that_the_project_lacks_stops_nothing(cordon):
    cordon.configure("hide: [Tax Docs/, 'Smith, Ann.pdf', ~/other/notes.txt, '*.kdbx', /tmp, /var]")
    assert cordon("plan").stderr == ""
    cordon.write({"cordon.yaml": "hide: [customers/, .env]", ".env.example": ""})
    assert "hide matches no file here: customers/, .env\n" in cordon("plan").stderr


def test_what_is_meant_plainly_is_hidden(cordon):
    both = ["notes.txt", "secrets/key.txt"]
    for value in (
        "|\n  # private\n  secrets/\n\n  /notes.txt  \n",
        f"[./secrets, {cordon.project}/notes.txt]",
        "\r\n- secrets//key.txt\r\n- >-\r\n  notes.txt\r\n",
    ):
        cordon.write({"cordon.yaml": f"hide: {value}"})
        assert hidden(cordon) == both
    cordon.write({"cordon.yaml": "hide: ~/project/notes.txt"})
    assert hidden(cordon, env={"HOME": str(cordon.root)}) == ["notes.txt"]


def test_odd_names_can_be_hidden(cordon):
    names = ["a, b", "My Notes.txt", "\u201cq\u201d", "!x", "[id].js", "{a,b}", "end "]
    cordon.write(dict.fromkeys(names, ""))
    files = cordon.json("plan", *(f"--hide={name}" for name in names))["files"]
    assert sorted(files) == sorted([*FILES, "README.md"])


def test_a_flag_in_a_subfolder(cordon):
    here = cordon.project / "app"
    for typed in ("data/dump.db", "./data/dump.db", "/data/dump.db"):
        assert "write /app/data/dump.db" in refusal(cordon, "--hide", typed, cwd=here)
    for typed in ("/app/data/dump.db", "app/data", "dump.db", here / "data"):
        assert hidden(cordon, "--hide", typed, cwd=here) == ["app/data/dump.db"]

    cordon.write({"data/dump.db": "a namesake"})
    assert "misses app/data/dump.db" in refusal(cordon, "--hide", "data/dump.db", cwd=here)
    assert hidden(cordon, "--hide", "/data/dump.db", cwd=here) == []


def test_a_path_through_a_link_or_in_another_folder(cordon):
    (cordon.project / "shortcut").symlink_to("secrets")
    (cordon.home / "work").symlink_to(cordon.project)
    for typed in ("shortcut", "shortcut/key.txt", cordon.home / "work/secrets/*"):
        assert "through a link; write /secrets" in refusal(cordon, "--hide", typed)
    assert hidden(cordon, "--hide", "shortcut", "--hide", "secrets") == ["secrets/key.txt"]

    other = cordon.home / "other"
    other.mkdir()
    (other / "diary").write_text("private")
    assert "write /diary" in refusal(cordon, "--ro", other, "--hide", other / "diary")
    assert cordon.json("plan", "--ro", other, "--hide", "/diary")["read_only"][0]["files"] == []


def test_a_slip_that_leaves_a_file_in_the_history(cordon):
    cordon.commit({"old.txt": "once private"})
    (cordon.project / "old.txt").unlink()
    cordon.commit({})
    assert "misses a path in the git history" in refusal(cordon, "--hide", "Old.txt")
    assert not cordon.json("plan", "--hide", "old.txt")["history"]


def test_no_guest_starts(cordon):
    cordon.write({"cordon.yaml": "hide: Notes.txt"})
    for words in (["run", "--", "cat", "notes.txt"], ["create", "w"], ["claude"], ["mcp"]):
        ran = cordon(*words, status=125, env={"ANTHROPIC_API_KEY": "dummy"})
        assert 'hide "Notes.txt" misses notes.txt' in ran.stderr and ran.stdout == ""
    assert not list(cordon.workspaces.glob("*"))


def test_a_name_with_a_colon_or_a_space_is_one_pattern(cordon):
    cordon.write({"manual.pdf": "public"})
    cordon.configure("hide: ['*:Zone.Identifier']")
    cordon.write({"cordon.yaml": "hide: ['Invoice *.pdf']"})
    assert "manual.pdf" in cordon.json("plan", "--hide", "Scan *")["files"]
    cordon.write({"Invoice 1.pdf": "1", "a:Zone.Identifier": "2"})
    assert len(cordon.json("plan")["left_out"]) == 2


def test_a_file_above_the_project_hides_in_it_and_grants_nothing(cordon):
    inner = cordon.project / "app"
    cordon.git("init", "-q", inner)
    cordon.write({"app/notes.txt": "1", "app/open": "2"})
    for value, files in {
        "[notes.txt, app/data/]": ["open"],
        "[/notes.txt, 'a*/**/*.db']": ["notes.txt", "open"],
        f"['**/app/open', {inner}/notes.txt]": ["data/dump.db"],
    }.items():
        cordon.write({"cordon.yaml": f"hide: {value}\nallow: granted.test\ndeny: denied.test"})
        assert cordon.json("plan", cwd=inner)["files"] == files
    text = cordon("plan", cwd=inner).stdout
    assert "denied.test" in text and "granted.test" not in text
    cordon.write({"cordon.yaml": "hide: app/"})
    assert "hides all of" in refusal(cordon, cwd=inner)


def test_a_read_only_folder_keeps_its_own_hide(cordon):
    other = cordon.root / "other"
    cordon.git("init", "-q", other)
    (other / "part").mkdir()
    for name in ("notes.txt", "invoices", "open"):
        (other / "part" / name).write_text(name)
    (other / "cordon.yaml").write_text("hide: notes.txt")
    cordon.configure(f"projects:\n  {other}:\n    hide: part/invoices")
    for folder, files in {other: ["cordon.yaml", "part/open"], other / "part": ["open"]}.items():
        plan = cordon.json("plan", "--ro", folder)
        assert plan["read_only"][0]["files"] == files and "notes.txt" in plan["files"]


def test_sync_and_cp_obey_a_hide_that_was_added_since(cordon):
    cordon("create", "w")
    cordon.write({"new/exports/x.csv": "1", "new/mine": "2", "new/open": "3"})
    cordon.write({"cordon.yaml": "hide: Exports/"})
    assert "letter case" in cordon("sync", "w", status=125).stderr
    cordon.write({"cordon.yaml": "hide: exports/"})
    cordon.configure("hide: mine")
    assert cordon.json("sync", "w")["updated"] == ["cordon.yaml", "new/open"]
    cordon("cp", "new", "w:/tmp/")
    assert cordon("exec", "w", "--", "ls", "/tmp/new").stdout == "open\n"


def test_continue_obeys_a_hide_that_was_added_since(cordon):
    cordon.sh("echo kept > own", "--name", "w")
    cordon.write({"cordon.yaml": "hide: app/", "app/new": "new"})
    assert cordon.sh("cat own app/new", "--continue=w", status=1).stdout == "kept\n"
