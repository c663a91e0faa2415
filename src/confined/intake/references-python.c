/*
 * What Python loads without being given a path: the modules that a script imports, and those that
 * take a library's place because the current folder is searched first.
 */
#include "intake/references-python.h"

#include "base/process.h"
#include "changes/path.h"

#include <string.h>
#include <sys/stat.h>

#define NAME "[\\w.\\x80-\\xff]{1,512}+"
#define SPACE "(?:[ \\t]|\\\\\\r?\\n)"
/* The names stand in brackets, with comments between them, or run to the end of the statement. */
#define IMPORT \
    "(?:\\bfrom" SPACE "*+(" NAME ")" SPACE "*+)?\\bimport\\b" SPACE "*+" \
    "(\\((?:#[^\\n]*+|[^()#]++)*+|(?:\\\\\\r?\\n|[^\\n;#\"'])*+)"

static void try_path(CordonReferences *references, const CordonOrigin *origin, const char *stem)
{
    g_autofree char *file = g_strconcat(stem, ".py", NULL);
    g_autofree char *package = cordon_change_path_join(stem, "__init__.py");

    if (*stem != '\0')
        cordon_references_try(references, origin, file, CORDON_NAMED_SCRIPT);
    cordon_references_try(references, origin, package, CORDON_NAMED_SCRIPT);
}

/* Leading dots are dropped, since every folder above the origin is tried anyway. */
static char *module_path(const char *module)
{
    return g_strdelimit(g_strdup(module + strspn(module, ".")), ".", '/');
}

void cordon_references_try_python(CordonReferences *references, const CordonOrigin *origin,
                                  const char *module)
{
    g_autofree char *stem = module_path(module);

    /* Importing a.b runs a first. */
    do
        try_path(references, origin, stem);
    while (!references->gave_up && cordon_change_path_ascend(stem) && *stem != '\0');
}

/* @names is "a, b as c". With @from, each may be a module of that package. */
static void read_names(CordonReferences *references, const CordonOrigin *origin, const char *from,
                       const char *names)
{
    g_autoptr(GRegex) regex =
        g_regex_new("#[^\\n]*+|\\bas\\s++\\w++|(" NAME ")", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *package = module_path(from);

    for (g_regex_match(regex, names, 0, &match);
         g_match_info_matches(match) && !references->gave_up; g_match_info_next(match, NULL)) {
        g_autofree char *name = g_match_info_fetch(match, 1);

        if (name == NULL || *name == '\0')
            continue;
        g_autofree char *stem = cordon_change_path_join(package, name);

        if (*from != '\0')
            try_path(references, origin, stem);
        else
            cordon_references_try_python(references, origin, name);
    }
}

void cordon_references_read_imports(CordonReferences *references, const CordonOrigin *origin,
                                    const char *text)
{
    g_autoptr(GRegex) regex =
        g_regex_new("^[ \\t]*+#[^\\n]*+|" IMPORT,
                    G_REGEX_RAW | G_REGEX_MULTILINE | G_REGEX_NEWLINE_LF, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autoptr(GError) error = NULL;

    for (g_regex_match_full(regex, text, -1, 0, 0, &match, &error);
         error == NULL && g_match_info_matches(match) && !references->gave_up;
         g_match_info_next(match, &error)) {
        g_autofree char *from = g_match_info_fetch(match, 1);
        g_autofree char *names = g_match_info_fetch(match, 2);

        if (from == NULL || names == NULL)
            continue;
        if (*from != '\0')
            cordon_references_try_python(references, origin, from);
        read_names(references, origin, from, names);
    }
    references->gave_up |= error != NULL;
}

void cordon_references_add_search_path(CordonReferences *references, const CordonOrigin *origin)
{
    g_autofree char *folder = cordon_change_path_fold(origin->folder);

    do
        g_hash_table_insert(references->search_paths, g_strdup(folder), (gpointer)origin->by);
    while (cordon_change_path_ascend(folder));
}

const char *cordon_references_lookup_new(const CordonReferences *references, const char *path,
                                         guint32 mode)
{
    const char *name = cordon_change_path_name(path);
    g_autofree char *folder = cordon_change_path_parent(path);
    gboolean is_code = g_str_has_suffix(name, ".py") || g_str_has_suffix(name, ".so");
    /* A link may lead to a package. */
    gboolean is_module = is_code || (S_ISLNK(mode) && strchr(name, '.') == NULL);
    const char *by = is_module ? g_hash_table_lookup(references->search_paths, folder) : NULL;

    if (by == NULL && is_code && g_str_has_prefix(name, "__init__.") &&
        cordon_change_path_ascend(folder))
        by = g_hash_table_lookup(references->search_paths, folder);
    return by;
}
