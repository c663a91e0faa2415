"""--continue: exit, review, have it fix one thing."""

from harness import wait_for

LINES = "".join(f"{number}\n" for number in range(20))


def test_files_commits_and_the_users_edits_carry_on(cordon):
    cordon.commit({"both": LINES, "gone": "x", ".gitignore": "dist/\n"})
    first = cordon.sh(
        "git checkout -qb topic; echo 1 > committed; git add .; git commit -qm One\n"
        "git branch side; git rev-parse HEAD; sed -i s/^0$/guest/ both; rm gone; ln -s both link\n"
        "mkdir dist; echo built > dist/out",
        *("--name", "work", "--out", "dist"),
    ).stdout
    cordon.write({"both": LINES.replace("19", "host")})

    second = cordon.sh(
        "git rev-parse topic side; git status -sb; head -1 link; tail -1 link\n"
        "echo 2 > committed; git commit -qm Two committed",
        "--continue",
    )

    assert second.stdout == first * 2 + "## topic\n M both\n D gone\n?? link\nguest\nhost\n"
    assert [folder.name for folder in cordon.workspaces.iterdir()] == ["work"]
    cordon("apply")
    assert cordon.git("rev-parse", "cordon/work~") == first
    assert cordon.read("both") == "guest" + LINES.replace("19", "host")[1:]
    assert (cordon.read("committed"), cordon.read("dist/out")) == ("2\n", "built\n")
    assert not (cordon.project / "gone").exists()


def test_a_conflict_stays_a_conflict(cordon):
    cordon.sh("echo guest > README.md; echo guest > thing", "--name", "work")
    cordon.write({"README.md": "host\n", "thing/mine": "host\n"})
    done = cordon.sh("cat README.md thing", "--continue=work")
    assert done.stdout == "guest\nguest\n" and "conflicts" in done.stderr
    assert "thing/mine" not in cordon("diff").stdout
    cordon("apply", status=1)
    assert (cordon.read("README.md"), cordon.read("thing/mine")) == ("host\n", "host\n")


def test_a_failed_or_killed_continuation_loses_nothing(cordon):
    assert "cordon:" in cordon("run", "--continue", status=125).stderr
    cordon.sh("echo guest > a; echo guest > b.key", "--name", "work")
    patch = cordon("diff").stdout
    cordon.write({"b.key": "the user's own"})
    assert "would be lost" in cordon.sh("true", "--continue", status=125).stderr
    assert cordon("diff").stdout == patch
    (cordon.project / "b.key").unlink()

    run = cordon.start("run", "--continue", "--", "sh", "-c", "echo up; sleep 600")
    assert run.stdout.readline() == "up\n"
    run.kill()
    wait_for(lambda: "interrupted" in cordon("ls").stdout, "the machine to end")
    assert cordon("diff").stdout == patch
