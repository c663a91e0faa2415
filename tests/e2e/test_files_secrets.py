"""Secrets stay out by name, by content and from the history, and --include grants each."""

import os
import random
import shutil
import string

import pytest
from harness import snapshot
from test_files_in import EVERYTHING, cached_pack, large, on_host
from test_files_plan import reasons

CRYPT = "tr A-Za-z N-ZA-Mn-za-m"


def noise(length):
    return "".join(random.Random(length).choices(string.ascii_letters + string.digits, k=length))


# Put together here, so that no scanner finds a secret in this file.
TOKEN = "gh" + "p_" + noise(36)
KEY = "-----BEGIN RSA PRIVATE" + f" KEY-----\n{noise(64)}\n-----END RSA PRIVATE KEY-----\n"


def of_git(plan):
    return {out["path"]: out["reason"] for out in plan["left_out_of_git"]}


def includes(paths):
    return [word for path in paths for word in ("--include", path)]


def untrack(cordon, *paths):
    cordon.git("rm", "-rq", "--cached", *paths)
    cordon.git("commit", "-qm", "Untrack")


def encrypt(cordon, name, pattern, command=CRYPT):
    cordon.git("config", f"filter.{name}.clean", command)
    with (cordon.project / ".gitattributes").open("a") as rules:
        rules.write(f"{pattern} filter={name}\n")


def test_everyday_names_and_their_backups(cordon):
    secret = """prod.env secrets.json .env~ .envrc.local id_rsa.bak prod.tfvars .env-prod
        .cargo/credentials.toml a/Staging.ENV prod.env.local .npmrc.bak .netrc~ #.netrc# ..env.swp
        server.key.old.bak id_ed25519_work app.secrets.yaml a.tfvars.json .gem/credentials
        secrets/db_password.txt .vault-token""".split()
    ordinary = """.env.example example.env prod.env.sample id_rsa.pub id_ed25519_work.pub env.py
        secrets.py secrets/client.go credentials/index.js credentials.rb vite.env.d.ts main.tf
        terraform.tfvars.example secrets.example.json notes.txt~ com.shop.env/A.java""".split()
    cordon.write(dict.fromkeys(secret + ordinary, "x"))
    plan = cordon.json("plan")
    assert reasons(plan) == dict.fromkeys(secret, "credential")
    assert cordon.json("plan", *includes(secret))["files"] == sorted(plan["files"] + secret)


def test_a_certificate_is_no_credential(cordon):
    public = f"-----BEGIN CERTIFICATE-----\n{noise(64)}\n-----END CERTIFICATE-----\n"
    secret = {"both.pem": public + KEY, "odd.pem": public + "-----BEGIN X-----", "bare.pem": "x"}
    cordon.write(secret | {"ca.pem": public * 2})
    assert reasons(cordon.json("plan")) == dict.fromkeys(secret, "credential")


def test_a_secret_is_found_in_any_uncommitted_text(cordon):
    cordon.commit({"fixture.txt": KEY})
    secret = {
        "my notes.txt": f"the server:\n{KEY}",
        "run.sh": f"export T={TOKEN}\n",
        "wide.txt": TOKEN.encode("utf-16"),
        "long.log": "line\n" * 1_000_000 + TOKEN,
        "staged.js": f"const t = '{TOKEN}'",
    }
    cordon.write({**secret, "help.md": TOKEN[:4] + "x" * 36, "a.bin": "\0" + TOKEN})
    cordon.git("add", "staged.js")

    for _ in ("read", "remembered"):
        plan = cordon.json("plan")
        assert reasons(plan) == dict.fromkeys(secret, "credential")
    assert plan["files"] == ["README.md", "a.bin", "fixture.txt", "help.md"]
    assert plan["left_out"][1]["why"] == "holds a private key, and is not committed"
    assert plan["left_out"][2]["include"] == "--include run.sh"
    text = cordon("plan").stdout
    assert "holds a GitHub token" in text and "--include 'my notes.txt'" in text
    assert TOKEN not in text
    assert cordon.json("plan", *includes(secret))["included"] == sorted(secret)


def test_a_remembered_verdict_ends_when_the_file_is_written(cordon):
    log = cordon.project / "long.log"
    log.write_text("line\n" * 1_000_000 + " " * len(TOKEN))
    while not list(cordon.cache.glob("packs/memos/*")):
        assert "long.log" in cordon.json("plan")["files"]
    before = log.stat()
    log.write_text("line\n" * 1_000_000 + TOKEN)
    os.utime(log, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert reasons(cordon.json("plan")) == {"long.log": "credential"}


def test_a_read_only_folder_is_under_the_rules_around_it(cordon):
    other = cordon.root / "other"
    cordon.git("init", "-q", other)
    (other / "part").mkdir()
    files = {
        ".gitignore": "*.local\n",
        ".gitattributes": "*.cfg filter=git-crypt\n",
        "part/a.local": "x",
        "part/b.cfg": "x",
        "part/c.txt": TOKEN,
        "part/d.txt": "customers",
        "part/e.txt": "x",
    }
    for name, text in files.items():
        (other / name).write_text(text)
    cordon.write({"list": "customers"})
    flags = ["--ro", other / "part", "--hide", "/list"]

    (folder,) = cordon.json("plan", *flags)["read_only"]

    assert reasons(folder) == {
        "a.local": "ignored",
        "b.cfg": "encrypted",
        "c.txt": "credential",
        "d.txt": "hidden",
    }
    grants = [word for out in folder["left_out"] for word in (out["include"] or "").split()]
    (folder,) = cordon.json("plan", *flags, *grants)["read_only"]
    assert folder["files"] == ["a.local", "b.cfg", "c.txt", "e.txt"]


def test_an_encrypting_filter_is_known_by_name_command_or_output(cordon):
    encrypt(cordon, "git-crypt", "by-name")
    encrypt(cordon, "one", "by-command", "cat # /usr/bin/sops")
    encrypt(cordon, "two", "by-output", "printf Salted__; cat")
    encrypt(cordon, "tidy", "plain", "/bin/cat # /home/secret/bin/tidy")
    secret = ["by-command", "by-name", "by-output"]
    cordon.commit({name: name for name in [*secret, "plain"]})
    assert reasons(cordon.json("plan")) == dict.fromkeys(secret, "encrypted")
    assert reasons(cordon.json("plan", "--from", "HEAD")) == dict.fromkeys(secret, "encrypted")
    assert cordon.json("plan", *includes(secret))["included"] == secret
    shutil.rmtree(cordon.project / ".git")
    assert reasons(cordon.json("plan")) == {"by-name": "encrypted"}


def test_the_history_loses_what_stays_out(cordon):
    cordon.commit({"src/logo": "same", "dist/logo": "same", "local.cfg": "old", "notes": "old 2"})
    cordon.commit({"a.txt": "then renamed", "kept.pem": "fixture", "gone.txt": "ordinary"})
    cordon.git("mv", "a.txt", "z.key")
    cordon.git("rm", "-q", "gone.txt")
    cordon.commit({"src/logo": "newer", ".ssh/a": "1", ".ssh/b": "2", "empty.key": ""})
    cordon.git("rm", "-rq", "z.key", ".ssh", "empty.key")
    cordon.commit({".gitignore": "dist/\nlocal.cfg\n"})
    untrack(cordon, "dist", "local.cfg", "notes")
    cordon.write({"notes": TOKEN})
    expected = dict.fromkeys([".ssh", "notes", "a.txt", "z.key"], "credential")
    expected["local.cfg"] = "ignored"
    assert of_git(cordon.json("plan")) == expected

    # These are newer than what the first plan stored. Only the merge itself has merged.env.
    on_host(
        cordon,
        """git checkout -qb side; echo side > side.env; git add side.env; git commit -qm Side
        git checkout -qb merge main; git merge -q --no-ff --no-commit side; echo m > merged.env
        git add merged.env; git commit -qm Merge; git checkout -q main
        tree=$(printf '100644 blob %s\\ttagged.env\\n' $(echo t | git hash-object -w --stdin) |
            git mktree); git tag tree $tree""",
    )
    expected |= dict.fromkeys(["side.env", "merged.env", "tagged.env"], "credential")
    assert of_git(cordon.json("plan")) == expected
    assert "z.key" in cordon("plan").stdout.partition("history and index")[2]
    granted = cordon("plan", *includes(expected))
    assert "history and index" not in granted.stdout and granted.stderr == ""
    assert reasons(cordon.json("plan", "--from", "side"))["side.env"] == "credential"
    assert "side.env" in cordon.json("plan", "--from", "side", "--include", "side.env")["files"]


def test_a_damaged_list_of_the_historys_files_is_made_again(cordon):
    cordon.commit({"old.key": "long enough\n"})
    cordon.git("rm", "-q", "old.key")
    cordon.commit({})
    cordon("plan")
    (ledger,) = cordon.cache.glob("packs/*/*.ledger*")
    whole = ledger.read_bytes()
    for damaged in (b"", whole[:-1], whole[:-20], whole.replace(b"old.key", bytes(7))):
        ledger.write_bytes(damaged)
        assert of_git(cordon.json("plan")) == {"old.key": "credential"}
        assert ledger.read_bytes() != damaged


@pytest.mark.parametrize("kind", ["--depth=2", "--filter=tree:0"])
def test_a_clone_that_lacks_objects_is_sifted_too(cordon, kind):
    cordon.commit({"first": "1"})
    cordon.commit({".env": "x"})
    cordon.git("rm", "-q", ".env")
    cordon.commit({})
    cordon.git("config", "uploadpack.allowFilter", "true")
    clone = cordon.root / "clone"
    cordon.git("clone", "-q", kind, f"file://{cordon.project}", clone)
    cordon.git("show", "HEAD~:.env", cwd=clone)
    assert of_git(cordon.json("plan", cwd=clone)) == {".env": "credential"}


def test_a_copy_of_a_hidden_file_is_hidden(cordon):
    cordon.write({"data/list": "customers", "data/none": "", "copy": "customers"})
    cordon.write({"same-size": "suppliers", "none": ""})
    plan = cordon.json("plan", "--hide", "data/", "--include", "copy")
    assert (plan["files"], plan["history"]) == (["README.md", "none", "same-size"], True)
    assert plan["left_out"][0]["why"] == "a copy of data/list, which is hidden"
    assert "copy" in cordon.json("plan")["files"]

    def has_history():
        return cordon.json("plan", "--hide", "data/")["history"]

    cordon.git("add", "copy")
    (cordon.project / "copy").unlink()
    assert not has_history()
    cordon.git("commit", "-qm", "Copy")
    cordon.git("commit", "-qam", "Remove")
    assert not has_history()
    assert "hidden file data/list as copy" in cordon("plan", "--hide", "data/").stderr
    cordon.git("reset", "-q", "HEAD~2")
    assert has_history()


def test_git_works_in_the_guest_without_the_secrets(cordon):
    cordon.commit({".env": "FIRST-SECRET\n", "ordinary": "OLD-TEXT\n", "b.key": "KEY-SECRET\n"})
    cordon.git("branch", "old")
    cordon.commit({".env": "SECOND-SECRET\n" * 100, "ordinary": "new\n"})
    encrypt(cordon, "crypt", "vault.txt")
    cordon.commit({"vault.txt": "VAULT-SECRET\n"})
    cordon.git("rm", "-q", "b.key")
    untrack(cordon, ".env")
    cordon.git("gc", "-q")
    on_host(
        cordon,
        """git init -q inner; cd inner; echo INNER-SECRET > .env; git add .env; git commit -qm Add
        git rm -q .env; git commit -qm Remove""",
    )
    cordon.write({"notes.txt": KEY, "new.env": "STAGED-SECRET", "was.txt": TOKEN})
    cordon.git("add", "new.env", "was.txt")
    cordon.write({"was.txt": "clean\n"})
    before = snapshot(cordon.project)
    script = f"""
        git status --porcelain; git log --format=%H main; git show old:.env
        git log -p --all; git blame ordinary; git blame old -- .env; git -C inner log -p
        git checkout -q old; echo side > ordinary; git commit -qam Side; git checkout -q main
        git stash -q; git reset -q --hard; echo PLAIN > vault.txt; echo x >> README.md
        git commit -qam Mine; rm vault.txt; git gc -q --prune=now; git log -p --all
        git checkout -qb undo; git revert --no-edit HEAD~; git checkout -q main
        git --no-replace-objects cat-file --batch-all-objects --batch
        git -C inner --no-replace-objects cat-file --batch-all-objects --batch
        cat .git/index; {EVERYTHING}"""

    done = cordon.sh(script, "--name", "w")

    log = cordon.git("log", "--format=%H", "main")
    assert done.stdout.startswith(f"?? inner/\n?? was.txt\n{log}cordon withheld this file")
    assert "OLD-TEXT" in done.stdout
    assert not any(text in done.stdout for text in ("-SECRET", TOKEN, noise(64), "new.env"))
    assert "left out .env, new.env, notes.txt, vault.txt, b.key (from git)" in done.stderr
    cordon("apply", "w", "--approve", "**")
    assert snapshot(cordon.project) == before | {"README.md": ("file", False, b"hello\nx\n")}
    assert cordon.git("diff", "--name-only", "main", "cordon/w") == "README.md\n"
    assert cordon.git("diff", "--name-only", "old", "cordon/w-old") == "ordinary\n"
    assert cordon.git("show", "cordon/w-undo:b.key") == "KEY-SECRET\n"
    cordon.git("fsck", "--no-dangling")

    granted = includes([".env", "b.key", "inner/.env", "vault.txt", "notes.txt", "new.env"])
    script = "git commit -qam x --allow-empty; git show --stat --format=; echo end\n"
    seen = cordon.sh(f"{script}git -C inner log -p; {EVERYTHING}", *granted).stdout
    assert seen.startswith(" README.md | 1 +\n 1 file changed, 1 insertion(+)\nend\n")
    for word in ("FIRST", "SECOND", "KEY", "INNER", "VAULT", "STAGED"):
        assert f"{word}-SECRET" in seen
    assert noise(64) in seen


def test_a_cached_pack_is_dropped_when_its_files_become_secret(cordon):
    cordon.commit({".env": large("ENV-SECRET"), "notes": large(TOKEN)})
    assert TOKEN in cordon.sh(EVERYTHING).stdout
    untrack(cordon, ".env", "notes")
    seen = cordon.sh(EVERYTHING).stdout
    assert "ENV-SECRET" not in seen and TOKEN not in seen

    os.link(cached_pack(cordon), cordon.root / "in-use")
    cordon.git("commit", "-qm", "More", "--allow-empty")
    assert "cordon withheld" in cordon.sh("git show HEAD~2:.env").stdout
    assert cached_pack(cordon).samefile(cordon.root / "in-use")


def test_sync_and_cp_withhold_as_a_start_does(cordon):
    encrypt(cordon, "crypt", "*.cfg")
    cordon.commit({"a/vault.cfg": "one\n"})
    cordon.write({"draft": "clean\n", "list": "customers\n"})
    cordon("create", "w", "--hide", "/list", "--include", "granted")
    cordon.write({"draft": TOKEN, "granted": KEY, "a/notes": KEY, "a/plain": "plain\n"})
    cordon.write({"a/vault.cfg": "two\n", "a/copy": "customers\n", "a/prod.env": "x"})
    cordon.git("add", "a/prod.env")

    assert "draft" in cordon("sync", "w").stderr
    cordon("cp", "a", "w:/tmp/")

    seen = cordon("exec", "w", "--", "sh", "-c", "cat draft granted; ls a; ls /tmp/a").stdout
    assert seen == f"clean\n{KEY}plain\nplain\n"


def test_a_shared_blob_is_spared_if_tiny_and_else_named(cordon):
    cordon.commit({"secrets.json": "{}\n", "a.key": "long enough\n"})
    cordon.git("rm", "-q", "secrets.json", "a.key")
    cordon.commit({})
    cordon.git("checkout", "-qb", "side")
    cordon.commit({"tsconfig.json": "{}\n", "twin": "long enough\n"})
    cordon.git("checkout", "-q", "main")
    assert of_git(cordon.json("plan")) == {"a.key": "credential", "twin": "credential"}
    assert "the same bytes as a.key; --include twin" in cordon("plan").stdout
    assert of_git(cordon.json("plan", "--include", "twin")) == {}


def test_old_tool_settings_are_withheld_only_with_a_login(cordon):
    secret = {
        "a/.npmrc": "//registry.test/:_authToken=0a1b2c\n",
        "a/.yarnrc.yml": 'npmAuthIdent: "ann:pw"\n',
        "a/gradle.properties": "signingPassword=pw\n",
        "a/pip.conf": "index-url = https://ann:pw@registry.test\n",
    }
    plain = {
        ".npmrc": "save-exact=true\nalways-auth=true\n//registry.test/:_authToken=${NPM_TOKEN}\n",
        "gradle.properties": "org.gradle.jvmargs=-Xmx2g\n",
    }
    cordon.git("checkout", "-qb", "side")
    cordon.commit(secret | plain)
    cordon.git("checkout", "-q", "main")
    assert of_git(cordon.json("plan")) == dict.fromkeys(secret, "credential")


def test_a_secret_that_is_pasted_into_a_committed_file(cordon):
    fixture = KEY.replace("\n-----END", "\nold\n-----END")
    cordon.commit({"config.py": "K = ''\n", ".env": "K=\n", "fixture": KEY, "swapped": fixture})
    cordon.commit({"staged.py": "K = None\n", "cleaned.py": "K = 0\n"})
    cordon.git("update-index", "--skip-worktree", ".env")
    secret = dict.fromkeys(["config.py", ".env", "staged.py"], f"K = '{TOKEN}'\n")
    secret["swapped"] = fixture.replace("old", "new")
    cordon.write(secret | {"fixture": f"edited\n{KEY}".replace("\n", "\r\n"), "cleaned.py": TOKEN})
    cordon.git("add", "staged.py", "cleaned.py")
    cordon.write({"cleaned.py": "K = 1\n"})

    plan = cordon.json("plan")
    assert reasons(plan) == dict.fromkeys(secret, "credential")
    assert of_git(plan) == dict.fromkeys(["staged.py", "cleaned.py"], "credential")
    assert "a GitHub token that is not committed; --include config.py" in cordon("plan").stdout
    for flags in (includes(secret), ["--from", "HEAD"]):
        assert reasons(cordon.json("plan", *flags)) == {}

    script = f"""git status --porcelain; git show HEAD:config.py :staged.py; echo x >> README.md
        git commit -qm Mine README.md; git cat-file --batch-all-objects --batch; {EVERYTHING}"""
    seen = cordon.sh(script, "--name", "w").stdout
    assert seen.startswith(" M cleaned.py\n M fixture\nK = ''\nK = None\n") and TOKEN not in seen
    cordon("apply", "w")
    assert cordon.read("config.py") == secret["config.py"]


def test_a_new_copy_of_a_secret_is_withheld(cordon):
    cordon.commit({"defaults": "MODE=development\n"})
    cordon.write({"dev.env": "MODE=development\n", ".env": "A=1234567", "backup.txt": "A=1234567"})
    plan = cordon.json("plan")
    assert plan["files"] == ["README.md", "defaults"]
    assert plan["left_out"][1]["why"] == "a copy of .env, which is withheld"
    assert "backup.txt" in cordon.json("plan", "--include", "backup.txt")["files"]


def test_a_copy_of_a_hidden_file_in_an_ignored_folder(cordon):
    cordon.write({".gitignore": "data/\nbuild/\n", "data/a/list.csv": "customers"})
    cordon.write({"build/list.csv": "customers", "data/other": "suppliers"})
    cordon.write({"copy": "customers", "open": "suppliers"})
    for pattern in ("data/a/list.csv", "list.csv", "data/a/", "build/*.csv"):
        assert cordon.json("plan", "--hide", pattern)["files"] == [
            ".gitignore",
            "README.md",
            "open",
        ]


def test_hiding_what_the_history_loses_anyway_keeps_it(cordon):
    cordon.commit({".env": "OLD-SECRET\n", "local.cfg": "CFG-SECRET\n", "old.txt": "text"})
    cordon.git("rm", "-q", "old.txt")
    cordon.commit({".gitignore": "local.cfg\n"})
    untrack(cordon, ".env", "local.cfg")
    flags = ["--hide", ".env", "--hide", "local.cfg", "--include", ".env"]
    assert of_git(cordon.json("plan", *flags)) == {".env": "hidden", "local.cfg": "hidden"}
    (cordon.project / ".env").unlink()
    seen = cordon.sh(f"git log -p; git cat-file --batch-all-objects --batch; {EVERYTHING}", *flags)
    assert "Untrack" in seen.stdout and "-SECRET" not in seen.stdout

    said = cordon("plan", *flags, "--hide", "old.*").stderr
    assert 'hide "old.*" covers old.txt' in said and "come back as patches" in said
    cordon.commit({"renamed": "OLD-SECRET\n"})
    assert not cordon.json("plan", *flags)["history"]


def test_a_template_or_licence_is_no_copy_of_a_hidden_file(cordon):
    cordon.commit({".env.example": "KEY=fill-in\n", "LICENSE": "Permission is granted\n"})
    cordon.write({".env": "KEY=fill-in\n", "private/LICENSE": "Permission is granted\n"})
    flags = ["--hide", ".env", "--hide", "private/"]
    plan = cordon.json("plan", *flags)
    assert (plan["files"], plan["history"]) == ([".env.example", "LICENSE", "README.md"], True)
    cordon.write(dict.fromkeys([".env", ".env.example"], "KEY=the-real-one\n"))
    assert ".env.example" not in cordon.json("plan", *flags)["files"]


@pytest.mark.parametrize(("depth", "history"), [(3, True), (6, False), (12, False)])
def test_a_history_of_countless_paths_stays_out(cordon, depth, history):
    on_host(
        cordon,
        f"""item="100644 blob $(git rev-parse HEAD:README.md)"
        for level in $(seq {depth}); do
            tree=$(for i in $(seq 10); do printf '%s\\tn%s\\n' "$item" $i; done | git mktree)
            item="040000 tree $tree"
        done; git tag old $(git commit-tree -m Many $tree)""",
    )
    assert cordon.json("plan")["history"] == history
    assert history or "too many paths" in cordon("plan").stderr
