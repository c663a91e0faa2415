/* Maven, and Gradle where it uses the same repositories. */
#include "policy/clients.h"
#include "policy/xml.h"

#include "base/dirs.h"
#include "base/file.h"

#include <stdlib.h>
#include <string.h>

#define CENTRAL "central"

/* Returns: its <settings>, or NULL. */
static json_t *read_settings(CordonMirrors *mirrors, const char *path)
{
    guint line;
    g_autofree char *text = cordon_mirrors_read(mirrors, path);

    if (!text || !*g_strchomp(text))
        return NULL;

    g_autoptr(json_t) document = cordon_xml_parse(text, &line);
    if (!document)
        cordon_mirrors_note(mirrors, "%s: line %u is not well-formed XML", path, line);
    return json_incref((json_t *)cordon_xml_child(document, "settings"));
}

static char *global_settings(void)
{
    g_autofree char *link = cordon_find_program("mvn", "maven", NULL);
    g_autofree char *program = link ? realpath(link, NULL) : NULL;

    return program ? g_canonicalize_filename("../../conf/settings.xml", program)
                   : g_strdup("/etc/maven/settings.xml");
}

/* Whether a mirrorOf takes in the remote repository @id. */
static gboolean covers(const char *patterns, const char *id)
{
    g_auto(GStrv) words = g_strsplit_set(patterns ? patterns : "", ", ", -1);
    const char *const *list = (const char *const *)words;
    g_autofree char *exception = g_strconcat("!", id, NULL);

    return !g_strv_contains(list, exception) &&
           (g_strv_contains(list, id) || g_strv_contains(list, "*") ||
            g_strv_contains(list, "external:*"));
}

static CordonMirror *add(CordonMirrors *mirrors, const json_t *settings, CordonMirrorRole role,
                         const char *id, const char *url)
{
    CordonMirror *mirror = cordon_mirrors_add(mirrors, "Maven", role, id, url);
    const json_t *server;
    gsize i;

    json_array_foreach (cordon_xml_items(settings, "servers", "server"), i, server) {
        if (mirror && g_strcmp0(cordon_xml_text(server, "id"), id) == 0) {
            mirror->has_login = TRUE;
            cordon_mirror_set_user(mirror, cordon_xml_text(server, "username"));
        }
    }
    return mirror;
}

/* A mirror of Central by name beats a pattern, wherever it stands. */
static void take_mirrors(CordonMirrors *mirrors, const json_t *settings, gboolean by_name)
{
    const json_t *item;
    gsize i;

    json_array_foreach (cordon_xml_items(settings, "mirrors", "mirror"), i, item) {
        const char *id = cordon_xml_text(item, "id"), *of = cordon_xml_text(item, "mirrorOf");

        if (!of || g_str_equal(of, CENTRAL) != by_name ||
            g_strcmp0(cordon_xml_text(item, "blocked"), "true") == 0)
            continue;

        gboolean main = covers(of, CENTRAL) && !cordon_mirrors_main(mirrors, NULL);
        CordonMirror *mirror =
            add(mirrors, settings, main ? CORDON_MIRROR_MAIN : CORDON_MIRROR_NAMED,
                id ? id : "default", cordon_xml_text(item, "url"));
        if (mirror)
            mirror->covers =
                g_strcanon(g_strdup(of), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-*:,! ", ' ');
    }
}

static gboolean is_active(const json_t *settings, const json_t *profile)
{
    const char *usual = cordon_xml_text(cordon_xml_child(profile, "activation"), "activeByDefault");
    const json_t *name;
    gsize i;

    json_array_foreach (cordon_xml_items(settings, "activeProfiles", "activeProfile"), i, name) {
        if (g_strcmp0(cordon_json_string(name, ""), cordon_xml_text(profile, "id")) == 0)
            return TRUE;
    }
    return g_strcmp0(usual, "true") == 0;
}

static const CordonMirror *find_cover(const CordonMirrors *mirrors, const char *id)
{
    for (guint i = 0; i < mirrors->list->len; i++) {
        const CordonMirror *mirror = mirrors->list->pdata[i];

        if (covers(mirror->covers, id))
            return mirror;
    }
    return NULL;
}

/* One that a mirror covers often has a made-up URL, and is there to turn snapshots on. */
static void take_repositories(CordonMirrors *mirrors, const json_t *settings, const json_t *list)
{
    const json_t *item;
    gsize i;

    json_array_foreach (list, i, item) {
        const char *id = cordon_xml_text(item, "id");

        if (!id)
            continue;

        const CordonMirror *cover = find_cover(mirrors, id);
        add(mirrors, settings,
            !cover && g_str_equal(id, CENTRAL) ? CORDON_MIRROR_MAIN : CORDON_MIRROR_EXTRA, id,
            cover ? cover->url : cordon_xml_text(item, "url"));
    }
}

static void take_profiles(CordonMirrors *mirrors, const json_t *settings)
{
    const json_t *profile;
    gsize i;

    json_array_foreach (cordon_xml_items(settings, "profiles", "profile"), i, profile) {
        if (!is_active(settings, profile))
            continue;
        take_repositories(mirrors, settings,
                          cordon_xml_items(profile, "repositories", "repository"));
        take_repositories(mirrors, settings,
                          cordon_xml_items(profile, "pluginRepositories", "pluginRepository"));
    }
}

/*
 * An init script is a program, which is not run here. Only a repository that it spells out is seen:
 * maven { url 'URL' }, maven { url = uri("URL") } or maven("URL").
 */
static void read_gradle_script(CordonMirrors *mirrors, const char *folder, const char *name)
{
    g_autoptr(GRegex) pattern =
        g_regex_new("(?:/\\*.*?\\*/|//[^\\n]*|'[^'\\n]*'|\"[^\"\\n]*\")(*SKIP)(*FAIL)|"
                    "\\bmaven\\s*(?:\\(|\\{(?://[^\\n]*+|[^{}])*?\\b(?:url|setUrl))"
                    "(?:[\\s=(]|url|uri)*['\"](https?://[^'\"\\s]+)",
                    G_REGEX_DOTALL, 0, NULL);
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autofree char *text = cordon_mirrors_read(mirrors, path);
    g_autoptr(GMatchInfo) match = NULL;

    for (g_regex_match(pattern, text ? text : "", 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *url = g_match_info_fetch(match, 1);
        g_autofree char *id = g_strdup_printf("gradle-%u", mirrors->list->len);

        cordon_mirrors_add(mirrors, "Gradle", CORDON_MIRROR_EXTRA, id, url);
    }
}

static void find_gradle(CordonMirrors *mirrors)
{
    g_autofree char *home = cordon_mirrors_path("GRADLE_USER_HOME", ".gradle");
    g_autofree char *folder = g_build_filename(home, "init.d", NULL);
    g_auto(GStrv) names = cordon_list_folder(folder, NULL);

    if (!g_file_test(home, G_FILE_TEST_IS_DIR))
        return;
    read_gradle_script(mirrors, home, "init.gradle");
    read_gradle_script(mirrors, home, "init.gradle.kts");
    for (gsize i = 0; names && names[i]; i++) {
        if (g_str_has_suffix(names[i], ".gradle") || g_str_has_suffix(names[i], ".gradle.kts"))
            read_gradle_script(mirrors, folder, names[i]);
    }
}

static void find(CordonMirrors *mirrors)
{
    g_autofree char *user_path = g_build_filename(g_get_home_dir(), ".m2/settings.xml", NULL);
    g_autofree char *global_path = global_settings();
    g_autoptr(json_t) user = read_settings(mirrors, user_path);
    g_autoptr(json_t) global = read_settings(mirrors, global_path);

    for (int by_name = TRUE; by_name >= FALSE; by_name--) {
        take_mirrors(mirrors, user, by_name);
        take_mirrors(mirrors, global, by_name);
    }
    take_profiles(mirrors, user);
    take_profiles(mirrors, global);
    find_gradle(mirrors);
}

static const char *user_of(const CordonMirror *mirror)
{
    return mirror->user ? mirror->user : "__token__";
}

static void write_maven(const CordonMirrors *mirrors, GString *text)
{
    g_autoptr(GString) servers = g_string_new(NULL), stand_ins = g_string_new(NULL);
    g_autoptr(GString) repositories = g_string_new(NULL), plugins = g_string_new(NULL);

    for (guint i = 0; i < mirrors->list->len; i++) {
        const CordonMirror *mirror = mirrors->list->pdata[i];
        g_autofree char *place =
            g_strdup_printf("<id>%s</id><url>%s</url>", mirror->name, mirror->url);

        if (mirror->secret)
            g_string_append_printf(servers,
                                   "<server><id>%s</id><username>%s</username>"
                                   "<password>" CORDON_SECRET_FORMAT "</password></server>\n",
                                   mirror->name, user_of(mirror), mirror->secret);
        if (mirror->covers) {
            g_string_append_printf(stand_ins, "<mirror>%s<mirrorOf>%s</mirrorOf></mirror>\n", place,
                                   mirror->covers);
        } else {
            g_string_append_printf(repositories, "<repository>%s</repository>\n", place);
            g_string_append_printf(plugins, "<pluginRepository>%s</pluginRepository>\n", place);
        }
    }
    g_string_append_printf(
        text,
        "<settings>\n<servers>\n%s</servers>\n<mirrors>\n%s</mirrors>\n"
        "<profiles><profile><id>cordon</id>\n<repositories>\n%s</repositories>\n"
        "<pluginRepositories>\n%s</pluginRepositories>\n</profile></profiles>\n"
        "<activeProfiles><activeProfile>cordon</activeProfile></activeProfiles>\n</settings>\n",
        servers->str, stand_ins->str, repositories->str, plugins->str);
}

/* Only a list that has Central is changed, since a build may forbid adding to any other. */
static const char gradle_logic[] =
    "def point = { repository, place ->\n"
    "    repository.url = place.url\n"
    "    if (repository.hasProperty('allowInsecureProtocol'))\n"
    "        repository.allowInsecureProtocol = place.url.startsWith('http:')\n"
    "    if (place.user)\n"
    "        repository.credentials { username = place.user; password = place.password }\n"
    "}\n"
    "def follow = { list ->\n"
    "    list.withType(MavenArtifactRepository).all { repository ->\n"
    "        def url = repository.url?.toString()\n"
    "        if (!url || !(list.MAVEN_CENTRAL_URL in [url, url + '/']))\n"
    "            return\n"
    "        places.findAll { it.main }.each { point(repository, it) }\n"
    "        places.findAll { !it.main && it.url != url }.reverse().each { place ->\n"
    "            def extra = list.maven { point(it, place) }\n"
    "            list.remove(extra)\n"
    "            list.addFirst(extra)\n"
    "        }\n"
    "    }\n"
    "}\n"
    "if (gradle.respondsTo('beforeSettings')) {\n"
    "    beforeSettings { settings ->\n"
    "        follow(settings.buildscript.repositories)\n"
    "        follow(settings.pluginManagement.repositories)\n"
    "        if (settings.hasProperty('dependencyResolutionManagement'))\n"
    "            follow(settings.dependencyResolutionManagement.repositories)\n"
    "    }\n"
    "}\n"
    "allprojects {\n"
    "    follow(buildscript.repositories)\n"
    "    follow(repositories)\n"
    "}\n";

static void write_gradle(const CordonMirrors *mirrors, GString *text)
{
    g_string_append(text, "def places = [\n");
    for (guint i = 0; i < mirrors->list->len; i++) {
        const CordonMirror *mirror = mirrors->list->pdata[i];

        if (mirror->role == CORDON_MIRROR_NAMED)
            continue;
        g_string_append_printf(text, "    [url: '%s', main: %s", mirror->url,
                               mirror->role == CORDON_MIRROR_MAIN ? "true" : "false");
        if (mirror->secret)
            g_string_append_printf(text, ", user: '%s', password: '" CORDON_SECRET_FORMAT "'",
                                   user_of(mirror), mirror->secret);
        g_string_append(text, "],\n");
    }
    g_string_append_printf(text, "]\n%s", gradle_logic);
}

static void write_files(const CordonMirrors *mirrors, GPtrArray *files)
{
    write_maven(mirrors, cordon_guest_file(files, "~/.m2/settings.xml"));
    write_gradle(mirrors, cordon_guest_file(files, "~/.gradle/init.d/cordon.gradle"));
}

/* mvnw fetches Maven itself, before any settings are read. */
static GStrv set_variables(const CordonMirrors *mirrors, GStrv environment)
{
    const CordonMirror *main = cordon_mirrors_main(mirrors, "Maven");
    g_autofree char *base = main ? cordon_mirror_base(main->url) : NULL;

    return base ? g_environ_setenv(environment, "MVNW_REPOURL", base, TRUE) : environment;
}

const CordonClients cordon_clients_maven = { find, set_variables, write_files };
