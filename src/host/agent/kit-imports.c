#include "agent/kit-imports.h"

#include "agent/authorship.h"
#include "agent/kit-paths.h"
#include "agent/user-file.h"
#include "base/hash.h"
#include "base/path.h"
#include "wire/boot.h"

#include <stdlib.h>
#include <string.h>

/* As agents read them: a word that starts with @, outside code. A #part may follow. */
#define IMPORT \
    "^ *+(`{3,}+|~{3,}+)(?s:.*?)(?:^ *+\\1|\\z)(*SKIP)(*FAIL)|`[^`\\n]*+`(*SKIP)(*FAIL)|" \
    "(?:^|(?<=\\s|\\xef\\xbb\\xbf))@((?:[^\\s\\\\#]|\\\\ )++)"
#define IMPORT_PATH 2
#define DEPTH_MAX 10
/* A project could ask for any number. */
#define NOTES_MAX 10

typedef struct {
    CordonKit *kit;
    char *own_repository; /* nullable: the one that the listed path is in */
    GHashTable *seen;     /* paths in the guest's home folder */
} Walk;

typedef struct {
    Walk *walk;
    const char *path, *real, *place;
    guint depth;
} Importer;

static GRegex *import_regex(void)
{
    return g_regex_new(IMPORT, G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
}

static char *replace_all(const char *text, const char *old, const char *new)
{
    GString *result = g_string_new(text);

    g_string_replace(result, old, new, 0);
    return g_string_free(result, FALSE);
}

static char *imported_name(const GMatchInfo *match)
{
    g_autofree char *word = g_match_info_fetch(match, IMPORT_PATH);

    return replace_all(word, "\\ ", " ");
}

/* Returns: the nearest folder at or above @real that has @name, short of the home folder. */
static char *folder_with(const CordonKit *kit, const char *real, const char *name)
{
    g_autofree char *folder = g_strdup(real);

    for (; !cordon_path_is_within(kit->home, folder); *strrchr(folder, '/') = '\0') {
        g_autofree char *path = g_build_filename(folder, name, NULL);

        if (g_file_test(path, G_FILE_TEST_EXISTS))
            return g_steal_pointer(&folder);
    }
    return NULL;
}

/* Skills, commands and the like are often installed from elsewhere. */
static gboolean is_installed(const Importer *from)
{
    const CordonKit *kit = from->walk->kit;
    g_autofree char *skill = folder_with(kit, from->real, "SKILL.md");

    for (char **path = kit->profile->comfort; *path != NULL; path++) {
        if (cordon_path_is_within(from->place, *path) &&
            !g_strv_contains((const char *const *)kit->profile->imports, *path))
            return TRUE;
    }
    return skill != NULL;
}

/* A repository other than that of the instructions may be a stranger's: it keeps to itself. */
static gboolean may_import(const Importer *from, const char *target)
{
    const CordonKit *kit = from->walk->kit;
    g_autofree char *repository = folder_with(kit, from->real, ".git");

    if (is_installed(from) || cordon_guest_could_write(kit->policy->project, from->real))
        return FALSE;
    return repository == NULL || g_strcmp0(repository, from->walk->own_repository) == 0 ||
           cordon_path_is_within(target, repository);
}

static char *beside(const char *file, const char *name)
{
    g_autofree char *folder = g_path_get_dirname(file);

    return g_canonicalize_filename(name, folder);
}

/* Returns: the host's file that @name means, or NULL. @place is set if @name can stay as it is. */
static char *resolve(const Importer *from, const char *name, char **place)
{
    g_autofree char *path = cordon_kit_expand(from->walk->kit, name);

    if (path == NULL) {
        g_autofree char *importer = g_build_filename(CORDON_GUEST_HOME, from->place, NULL);
        g_autofree char *in_guest = beside(importer, name);

        if (g_str_has_prefix(in_guest, CORDON_GUEST_HOME "/"))
            *place = g_strdup(in_guest + strlen(CORDON_GUEST_HOME "/"));
        path = beside(from->real, name);
        if (!g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
            g_free(path);
            path = beside(from->path, name);
        }
    }
    return g_file_test(path, G_FILE_TEST_IS_REGULAR) ? g_steal_pointer(&path) : NULL;
}

static void follow(Importer *file);

/* Returns: how the guest's copy spells the import, or NULL for as it is. */
static char *import(const Importer *from, const char *name)
{
    g_autofree char *place = NULL, *path = resolve(from, name, &place);
    g_autofree char *real = path != NULL ? realpath(path, NULL) : NULL;

    if (real == NULL)
        return NULL;

    CordonKitSource source = { from->path, may_import(from, real) };
    g_autofree char *in_guest = cordon_kit_fetch(from->walk->kit, &source, path, place);
    if (in_guest == NULL)
        return NULL;
    if (!g_str_equal(in_guest, real) || !cordon_kit_is_shared(from->walk->kit, real)) {
        const char *put = in_guest + strlen(CORDON_GUEST_HOME "/");

        follow(&(Importer){ from->walk, path, real, put, from->depth + 1 });
        if (g_strcmp0(place, put) == 0)
            return NULL;
    }
    return replace_all(in_guest, " ", "\\ ");
}

static gboolean rewrite(const GMatchInfo *match, GString *text, gpointer from)
{
    g_autofree char *name = imported_name(match), *spelling = import(from, name);
    g_autofree char *old = g_match_info_fetch(match, IMPORT_PATH);

    g_string_append_printf(text, "@%s", spelling != NULL ? spelling : old);
    return FALSE;
}

static void follow(Importer *file)
{
    CordonKit *kit = file->walk->kit;
    const CordonKitFile *added = g_hash_table_lookup(kit->files, file->place);
    gsize size;
    const char *text = g_bytes_get_data(added->bytes, &size);

    if (file->depth > DEPTH_MAX || size == 0 || memchr(text, '\0', size) != NULL ||
        !g_hash_table_add(file->walk->seen, g_strdup(file->place)))
        return;

    g_autoptr(GRegex) regex = import_regex();
    char *rewritten = g_regex_replace_eval(regex, text, (gssize)size, 0, 0, rewrite, file, NULL);
    if (rewritten != NULL)
        cordon_kit_replace(kit, file->place, g_bytes_new_take(rewritten, strlen(rewritten)));
}

void cordon_kit_add_instructions(CordonKit *kit, const char *path)
{
    g_autofree char *source = cordon_user_path(kit->profile, path), *real = realpath(source, NULL);
    g_autofree char *repository = real != NULL ? folder_with(kit, real, ".git") : NULL;
    g_autoptr(GPtrArray) added = cordon_kit_add_tree(kit, source, path);
    g_autoptr(GHashTable) seen =
        g_hash_table_new_full(cordon_hash_string, g_str_equal, g_free, NULL);
    Walk walk = { kit, repository, seen };

    for (guint i = 0; i < added->len; i += 2) {
        const char *place = added->pdata[i + 1];
        g_autofree char *file = cordon_user_path(kit->profile, place);

        follow(&(Importer){ &walk, file, added->pdata[i], place, 0 });
    }
}

void cordon_kit_note_imports(CordonKit *kit, const char *name, const char *text)
{
    g_autofree char *importer = g_build_filename(kit->policy->project, name, NULL);
    g_autoptr(GRegex) regex = import_regex();
    g_autoptr(GMatchInfo) match = NULL;
    guint enough = kit->notes->len + NOTES_MAX;

    for (g_regex_match(regex, text, 0, &match);
         g_match_info_matches(match) && kit->notes->len < enough; g_match_info_next(match, NULL)) {
        g_autofree char *word = imported_name(match), *whole = cordon_kit_expand(kit, word);
        g_autofree char *path = whole != NULL ? g_strdup(whole) : beside(importer, word);
        g_autofree char *place = cordon_kit_place(kit, path), *shown = cordon_kit_show(kit, path);
        g_autofree char *fix = cordon_kit_advise_bring(kit, path);

        if (cordon_kit_is_shared(kit, path) || !g_file_test(path, G_FILE_TEST_IS_REGULAR) ||
            (word[0] == '~' && g_hash_table_contains(kit->files, place)))
            continue;
        cordon_kit_note(
            kit, "%s: the project's %s imports it, and a project chooses no file of yours; %s",
            shown, name, word[0] == '~' ? fix : "share its folder with --ro");
    }
}
