/*
 * Choosing what to fetch. This is no solver: it follows the first alternative of each dependency
 * even when another is chosen already, and so yields all that apt, which has the last word in the
 * VM, would pick from a whole mirror.
 */
#include "unpack/catalog.h"

#include "base/error.h"
#include "base/hash.h"

enum {
    CHOSEN_MAX = 2000
};

struct CordonPackages {
    GPtrArray *texts;
    GPtrArray *all;       /* CordonPackage, in the order of the indexes */
    GHashTable *newest;   /* name -> one of those */
    GPtrArray *providers; /* those with a Provides field */
};

/* One alternative: "NAME:any (>= VERSION)". What is not given is "". */
typedef struct {
    char *name, *sign, *version;
} Need;

static void need_clear(Need *need)
{
    g_free(need->name);
    g_free(need->sign);
    g_free(need->version);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Need, need_clear)

static char *take_word(const char **text, gsize length)
{
    *text += length;
    return g_strndup(*text - length, length);
}

static void need_parse(Need *need, const char *text)
{
    text += strspn(text, " \n");
    need->name = take_word(&text, strcspn(text, " \n:("));
    text += strcspn(text, "<=>");
    need->sign = take_word(&text, strspn(text, "<=>"));
    text += strspn(text, " \n");
    need->version = take_word(&text, strcspn(text, " \n)"));
}

static gboolean is_met(const Need *need, const char *version)
{
    if (*need->sign == '\0')
        return TRUE;

    int order = cordon_version_compare(version, need->version);
    return *version != '\0' && strchr(need->sign, order < 0 ? '<' : order > 0 ? '>' : '=');
}

static void package_free(gpointer data)
{
    CordonPackage *package = data;

    g_free(package->name);
    g_free(package->version);
    g_free(package);
}

CordonPackages *cordon_packages_new(void)
{
    CordonPackages *packages = g_new(CordonPackages, 1);

    packages->texts = g_ptr_array_new_with_free_func(g_free);
    packages->all = g_ptr_array_new_with_free_func(package_free);
    packages->newest = g_hash_table_new(cordon_hash_string, g_str_equal);
    packages->providers = g_ptr_array_new();
    return packages;
}

void cordon_packages_free(CordonPackages *packages)
{
    g_ptr_array_unref(packages->providers);
    g_hash_table_unref(packages->newest);
    g_ptr_array_unref(packages->all);
    g_ptr_array_unref(packages->texts);
    g_free(packages);
}

static void add_stanza(CordonPackages *packages, const char *stanza, CordonDebianArchive archive)
{
    CordonPackage *package = g_new(CordonPackage, 1);

    *package = (CordonPackage){ stanza, cordon_stanza_field(stanza, "Package"),
                                cordon_stanza_field(stanza, "Version"), archive };
    g_ptr_array_add(packages->all, package);

    const CordonPackage *other = g_hash_table_lookup(packages->newest, package->name);
    if (other == NULL || cordon_version_compare(package->version, other->version) > 0)
        g_hash_table_replace(packages->newest, package->name, package);
    if (strstr(stanza, "\nProvides:") != NULL)
        g_ptr_array_add(packages->providers, package);
}

void cordon_packages_add(CordonPackages *packages, char *text, CordonDebianArchive archive)
{
    g_ptr_array_add(packages->texts, text);
    while (*(text += strspn(text, "\n")) != '\0') {
        char *stanza = text, *gap = strstr(text, "\n\n");

        text = gap != NULL ? gap + 1 : text + strlen(text);
        if (gap != NULL)
            *gap = '\0';
        add_stanza(packages, stanza, archive);
    }
}

static gboolean is_newest(const CordonPackages *packages, const CordonPackage *package)
{
    return g_hash_table_lookup(packages->newest, package->name) == package;
}

static gboolean provides(const CordonPackage *package, const Need *need)
{
    g_autofree char *field = cordon_stanza_field(package->stanza, "Provides");
    g_auto(GStrv) items = g_strsplit(field, ",", -1);

    for (char **item = items; *item != NULL; item++) {
        g_auto(Need) given;

        need_parse(&given, *item);
        if (g_str_equal(given.name, need->name) && is_met(need, given.version))
            return TRUE;
    }
    return FALSE;
}

static gboolean has_field(const CordonPackage *package, const char *name, const char *value)
{
    g_autofree char *found = cordon_stanza_field(package->stanza, name);

    return g_str_equal(found, value);
}

static const CordonPackage *find_provider(const CordonPackages *packages, const Need *need)
{
    const CordonPackage *best = NULL;

    for (guint i = 0; i < packages->providers->len; i++) {
        const CordonPackage *package = packages->providers->pdata[i];

        if (strstr(package->stanza, need->name) != NULL && is_newest(packages, package) &&
            provides(package, need) && (best == NULL || has_field(package, "Priority", "required")))
            best = package;
    }
    return best;
}

const CordonPackage *cordon_packages_find(const CordonPackages *packages, const char *relation,
                                          GError **error)
{
    g_auto(GStrv) alternatives = g_strsplit(relation, "|", -1);

    for (char **alternative = alternatives; *alternative != NULL; alternative++) {
        g_auto(Need) need;

        need_parse(&need, *alternative);

        const CordonPackage *package = g_hash_table_lookup(packages->newest, need.name);
        if (package == NULL || !is_met(&need, package->version))
            package = find_provider(packages, &need);
        if (package != NULL)
            return package;
    }
    cordon_fail(error, "the mirror has no package for \"%.100s\"; try later, or use another mirror",
                relation + strspn(relation, " "));
    return NULL;
}

static gboolean add_package(GPtrArray *chosen, const CordonPackage *package, GError **error)
{
    if (!g_ptr_array_find(chosen, package, NULL))
        g_ptr_array_add(chosen, (gpointer)package);
    return chosen->len <= CHOSEN_MAX ||
           cordon_fail(error, "the mirror's index calls for over %d packages", CHOSEN_MAX);
}

static gboolean add_relations(const CordonPackages *packages, const char *text, GPtrArray *chosen,
                              GError **error)
{
    g_auto(GStrv) relations = g_strsplit(text, ",", -1);

    for (char **relation = relations; *relation != NULL; relation++) {
        const CordonPackage *package = cordon_packages_find(packages, *relation, error);

        if (package == NULL || !add_package(chosen, package, error))
            return FALSE;
    }
    return TRUE;
}

gboolean cordon_packages_choose(const CordonPackages *packages, const char *relations,
                                GPtrArray *chosen, GError **error)
{
    for (guint i = 0; i < packages->all->len; i++) {
        const CordonPackage *package = packages->all->pdata[i];

        if (has_field(package, "Essential", "yes") && is_newest(packages, package) &&
            !add_package(chosen, package, error))
            return FALSE;
    }
    if (!add_relations(packages, relations, chosen, error))
        return FALSE;
    for (guint i = 0; i < chosen->len; i++) {
        const CordonPackage *package = chosen->pdata[i];
        g_autofree char *early = cordon_stanza_field(package->stanza, "Pre-Depends");
        g_autofree char *late = cordon_stanza_field(package->stanza, "Depends");

        if (!add_relations(packages, early, chosen, error) ||
            !add_relations(packages, late, chosen, error))
            return FALSE;
    }
    return TRUE;
}

void cordon_package_file(const CordonPackage *package, CordonPoolFile *file)
{
    g_autofree char *size = cordon_stanza_field(package->stanza, "Size");

    *file = (CordonPoolFile){ package->archive, cordon_stanza_field(package->stanza, "Filename"),
                              cordon_stanza_field(package->stanza, "SHA256"),
                              g_ascii_strtoull(size, NULL, 10) };
}
