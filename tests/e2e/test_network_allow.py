"""cordon allow: for a running workspace, and saved for the project."""

from servers import HttpServer


def hosts(cordon, *flags, **options):
    plan = cordon("plan", *flags, **options).stdout
    return {name for name in ("docs.test", "ads.test") if name in plan}


def test_saved_rules_are_listed_used_and_forgotten(cordon):
    assert "--save" in cordon("allow", "docs.test", status=125).stderr
    assert "rule is missing" in cordon("allow", "--save", status=125).stderr
    cordon("allow", "--save", "docs.test", "not a rule!", status=125)
    assert cordon("allow").stdout == ""

    cordon("allow", "--save", "DOCS.test", "@github", "--deny", "ads.test")
    cordon("allow", "--save", "https://docs.test/")
    assert cordon("allow").stdout == "allow  @github\nallow  docs.test\ndeny   ads.test\n"
    assert cordon.git("status", "--porcelain") == ""
    assert hosts(cordon) == {"docs.test", "ads.test"}
    assert hosts(cordon, "--untrusted") == {"ads.test"}
    other = cordon.root / "other"
    cordon.git("init", "-q", other)
    assert hosts(cordon, cwd=other) == set()

    assert "is denied" in cordon("allow", "--save", "ads.test", status=125).stderr
    assert "not saved" in cordon("allow", "--forget", "else.test", status=125).stderr
    cordon("allow", "--forget", "ads.test", "--forget", "docs.test")
    assert hosts(cordon) == set()


def test_the_only_running_workspace_is_meant_and_a_denial_beats_its_grants(cordon):
    def fetch(path):
        return cordon("exec", "w", "--", "curl", "-s", f"http://docs.test/{path}").stdout

    with HttpServer(lambda request: request.reply(b"page")) as server:
        cordon("create", "w", *server.resolve("docs.test", 80))
        assert "rule is missing" in cordon("allow", "w", status=125).stderr
        assert "w may now reach docs.test" in cordon("allow", "docs.test").stderr
        assert fetch("private") == "page"
        cordon("allow", "w", "--deny", "GET docs.test/private")
        assert "cordon refused" in fetch("private")
        assert fetch("public") == "page"
        assert cordon("allow").stdout == ""

        cordon("allow", "w", "tcp:db.test:80")
        assert "not inspected" in cordon("allow", "--deny", "POST db.test/x", status=125).stderr
        cordon("allow", "slip", "--deny", "docs.test", "--save", status=125)
        cordon("stop", "w")
        cordon("allow", "w", "--deny", "docs.test", "--save")
        cordon("start", "w")
        assert "cordon refused" in fetch("public")
