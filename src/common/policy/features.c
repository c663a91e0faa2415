/* A local feature is read once, so that the bytes that are trusted are those that run. */
#include "policy/features.h"
#include "policy/devcontainer-values.h"
#include "policy/dockerfile.h"

#include "base/error.h"
#include "base/file.h"
#include "base/jsonc.h"
#include "base/path.h"
#include "base/text.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    FEATURES_MAX = 128,
    FILES_MAX = 4096,
    BYTES_MAX = 64 * 1024 * 1024 /* of all the local ones */
};

static void feature_free(gpointer data)
{
    CordonFeature *feature = data;

    g_free(feature->id);
    json_decref(feature->options);
    json_decref(feature->about);
    g_clear_pointer(&feature->files, g_array_unref);
    g_free(feature->archive);
    g_free(feature);
}

GPtrArray *cordon_features_new(void)
{
    return g_ptr_array_new_with_free_func(feature_free);
}

GPtrArray *cordon_features_copy(const GPtrArray *features)
{
    GPtrArray *copy = cordon_features_new();

    for (guint i = 0; i < features->len; i++) {
        const CordonFeature *old = features->pdata[i];
        CordonFeature same = { g_strdup(old->id), json_incref(old->options),
                               json_incref(old->about), old->files ? g_array_ref(old->files) : NULL,
                               g_strdup(old->archive) };

        g_ptr_array_add(copy, g_memdup2(&same, sizeof same));
    }
    return copy;
}

gboolean cordon_feature_is_local(const char *id)
{
    return g_str_has_prefix(id, "./") || g_str_has_prefix(id, "../");
}

gboolean cordon_feature_is_known(const char *id)
{
    return cordon_feature_is_local(id) ||
           g_regex_match_simple("\\A(localhost|[^/]*[.:][^/:]+)/[^/]", id, 0, 0);
}

/* Returns: @id in its one spelling. */
static char *normalize(const char *id)
{
    /* "./" keeps its slash, which is what makes it local. */
    if (cordon_feature_is_local(id))
        return g_strndup(id, strlen(id) - g_str_has_suffix(strchr(id, '/') + 1, "/"));

    g_autofree char *lower = g_ascii_strdown(id, -1);
    const char *last = strrchr(lower, '/');
    return g_strconcat(lower, last && strchr(last, ':') ? "" : ":latest", NULL);
}

/* Returns: @id without its version. */
static char *name_of(const char *id)
{
    char *name = normalize(id), *last = strrchr(name, '/');

    if (last && !cordon_feature_is_local(id))
        last[strcspn(last, ":@")] = '\0';
    return name;
}

static json_t *options_of(json_t *value)
{
    if (json_is_string(value))
        return json_pack("{s:O}", "version", value);
    return json_is_object(value) ? json_incref(value) : json_object();
}

static gboolean is_same(const CordonFeature *feature, const char *id, json_t *value)
{
    g_autofree char *normal = normalize(id);
    g_autoptr(json_t) options = options_of(value);

    return g_str_equal(feature->id, normal) && json_equal(feature->options, options);
}

gboolean cordon_features_add(GPtrArray *features, const char *id, json_t *value, GError **error)
{
    for (guint i = 0; i < features->len; i++) {
        if (is_same(features->pdata[i], id, value))
            return TRUE;
    }
    if (features->len >= FEATURES_MAX)
        return cordon_fail(error, "more than %d features", FEATURES_MAX);

    CordonFeature feature = { .id = normalize(id), .options = options_of(value) };
    g_ptr_array_add(features, g_memdup2(&feature, sizeof feature));
    return TRUE;
}

gboolean cordon_feature_describe(CordonFeature *feature, GBytes *bytes, GError **error)
{
    feature->about = cordon_jsonc_parse(CORDON_FEATURE_FILE, bytes, error);
    return feature->about && cordon_devcontainer_check_values(feature->about, error) &&
           cordon_devcontainer_check_type(feature->about, "dependsOn", JSON_OBJECT, error) &&
           cordon_devcontainer_check_type(feature->about, "installsAfter", JSON_ARRAY, error);
}

gboolean cordon_features_add_needs(GPtrArray *features, const CordonFeature *feature,
                                   GError **error)
{
    const char *id;
    json_t *value;

    json_object_foreach (json_object_get(feature->about, "dependsOn"), id, value) {
        g_autofree char *shown = cordon_text_escape(id);

        /* A folder that only a registry names has not been trusted. */
        if (!cordon_feature_is_known(id) || (cordon_feature_is_local(id) && !feature->files))
            return cordon_fail(error, "it depends on %s, which is not in a registry", shown);
        if (!cordon_features_add(features, id, value, error))
            return FALSE;
    }
    return TRUE;
}

static void file_clear(gpointer data)
{
    CordonFeatureFile *file = data;

    g_free(file->path);
    g_clear_pointer(&file->bytes, g_bytes_unref);
}

typedef struct {
    int root;
    gsize room;
} Reading;

static GBytes *read_link(int folder, const char *name)
{
    char target[PATH_MAX];
    gssize length = readlinkat(folder, name, target, sizeof target);

    return length < 0 ? NULL : g_bytes_new(target, (gsize)length);
}

static gboolean read_file(Reading *reading, int folder, const char *name, CordonFeatureFile *file)
{
    struct stat info;

    if (fstatat(folder, name, &info, AT_SYMLINK_NOFOLLOW) < 0)
        return FALSE;
    file->mode = S_ISREG(info.st_mode) && !(info.st_mode & S_IXUSR)
                     ? S_IFREG | 0644
                     : (info.st_mode & S_IFMT) | 0755;
    if (S_ISDIR(info.st_mode))
        return TRUE;
    file->bytes = S_ISLNK(info.st_mode) ? read_link(folder, name)
                                        : cordon_read_beneath(folder, name, reading->room);
    reading->room -= file->bytes ? MIN(reading->room, g_bytes_get_size(file->bytes)) : 0;
    return file->bytes != NULL;
}

/* Appends what is in the folder @path, sorted. */
static gboolean read_folder(Reading *reading, const char *path, GArray *files, GError **error)
{
    int fd = cordon_open_beneath(reading->root, *path ? path : ".", O_RDONLY | O_DIRECTORY, 0);
    DIR *folder = fd >= 0 ? fdopendir(fd) : NULL;
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    gboolean ok = TRUE;

    if (!folder)
        return cordon_fail_errno(error, "it must be a folder, reached through no link");
    for (struct dirent *entry; (entry = readdir(folder));) {
        if (!g_strv_contains((const char *[]){ ".", "..", ".git", NULL }, entry->d_name))
            g_ptr_array_add(names, g_strdup(entry->d_name));
    }
    g_ptr_array_sort(names, cordon_path_compare);
    for (guint i = 0; ok && i < names->len; i++) {
        CordonFeatureFile file = { .path = g_build_filename(path, names->pdata[i], NULL) };
        g_autofree char *shown = cordon_text_escape(file.path);

        ok = (files->len < FILES_MAX || cordon_fail(error, "more than %d files", FILES_MAX)) &&
             (read_file(reading, fd, names->pdata[i], &file) ||
              cordon_fail_errno(error, "cannot read %s", shown));
        g_array_append_val(files, file);
    }
    closedir(folder);
    return ok;
}

static const CordonFeatureFile *find_file(const CordonFeature *feature, const char *name)
{
    const CordonFeatureFile *files = (CordonFeatureFile *)feature->files->data;
    g_autofree char *path = g_build_filename(files[0].path, name, NULL);

    for (guint i = 0; i < feature->files->len; i++) {
        if (g_str_equal(files[i].path, path) && files[i].bytes)
            return &files[i];
    }
    return NULL;
}

static gboolean read_local(Reading *reading, CordonFeature *feature, const char *path,
                           GError **error)
{
    feature->files = g_array_new(FALSE, FALSE, sizeof(CordonFeatureFile));
    g_array_set_clear_func(feature->files, file_clear);
    g_array_append_vals(feature->files, &(CordonFeatureFile){ g_strdup(path), S_IFDIR | 0755 }, 1);
    for (guint i = 0; i < feature->files->len; i++) {
        CordonFeatureFile file = g_array_index(feature->files, CordonFeatureFile, i);

        if (S_ISDIR(file.mode) && !read_folder(reading, file.path, feature->files, error))
            return FALSE;
    }

    const CordonFeatureFile *about = find_file(feature, CORDON_FEATURE_FILE);
    if (!about || !S_ISREG(about->mode) || !find_file(feature, "install.sh"))
        return cordon_fail(error, "its folder needs " CORDON_FEATURE_FILE " and install.sh");
    return cordon_feature_describe(feature, about->bytes, error);
}

gboolean cordon_features_read_local(GPtrArray *features, const char *project, const char *folder,
                                    GError **error)
{
    cordon_autofd int root = open(project, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    Reading reading = { root, BYTES_MAX };

    for (guint i = 0; i < features->len; i++) {
        CordonFeature *feature = features->pdata[i];

        if (!cordon_feature_is_local(feature->id))
            continue;

        g_autofree char *written = g_build_filename(folder, feature->id, NULL);
        g_autofree char *path = cordon_build_path(project, written, error);
        g_autofree char *shown = cordon_text_escape(feature->id);
        if (!path || !read_local(&reading, feature, path, error) ||
            !cordon_features_add_needs(features, feature, error)) {
            g_prefix_error(error, "the feature %s: ", shown);
            return FALSE;
        }
    }
    return TRUE;
}

/* Returns: the place of @feature in the list of @ids, or the length of that. */
static gsize place_in(const json_t *ids, const CordonFeature *feature)
{
    g_autofree char *name = name_of(feature->id);
    gsize i = 0;

    for (; i < json_array_size(ids); i++) {
        const char *id = json_string_value(json_array_get(ids, i));
        g_autofree char *other = id ? name_of(id) : NULL;

        if (g_strcmp0(name, other) == 0)
            break;
    }
    return i;
}

static gboolean comes_after(const CordonFeature *feature, const CordonFeature *other)
{
    const json_t *after = json_object_get(feature->about, "installsAfter");
    const char *id;
    json_t *value;

    json_object_foreach (json_object_get(feature->about, "dependsOn"), id, value) {
        if (is_same(other, id, value))
            return TRUE;
    }
    return other != feature && place_in(after, other) < json_array_size(after);
}

static gboolean is_ready(const CordonFeature *feature, const GPtrArray *waiting)
{
    for (guint i = 0; i < waiting->len; i++) {
        if (comes_after(feature, waiting->pdata[i]))
            return FALSE;
    }
    return TRUE;
}

static int compare(gconstpointer a, gconstpointer b)
{
    const CordonFeature *one = *(CordonFeature *const *)a, *other = *(CordonFeature *const *)b;
    g_autofree char *first = name_of(one->id), *second = name_of(other->id);
    int order = strcmp(first, second);

    return order ? order : strcmp(one->id, other->id);
}

/* Returns: those of @waiting that wait for none, and stand earliest in @first. */
static GPtrArray *next_round(const GPtrArray *waiting, const json_t *first)
{
    GPtrArray *round = g_ptr_array_new();
    gsize best = G_MAXSIZE;

    for (guint i = 0; i < waiting->len; i++) {
        gsize place = place_in(first, waiting->pdata[i]);

        if (place > best || !is_ready(waiting->pdata[i], waiting))
            continue;
        if (place < best)
            g_ptr_array_set_size(round, 0);
        best = place;
        g_ptr_array_add(round, waiting->pdata[i]);
    }
    return round;
}

gboolean cordon_features_sort(GPtrArray *features, const json_t *first, GError **error)
{
    g_autoptr(GPtrArray) waiting = g_ptr_array_new(), order = g_ptr_array_new();

    g_ptr_array_extend(waiting, features, NULL, NULL);
    g_ptr_array_sort(waiting, compare);
    while (waiting->len > 0) {
        g_autoptr(GPtrArray) round = next_round(waiting, first);
        g_autofree char *shown = cordon_text_escape(((CordonFeature *)waiting->pdata[0])->id);

        if (round->len == 0)
            return cordon_fail(error,
                               "the feature %s waits for features that wait for each other; "
                               "mend their dependsOn or installsAfter",
                               shown);
        for (guint i = 0; i < round->len; i++)
            g_ptr_array_remove(waiting, round->pdata[i]);
        g_ptr_array_extend(order, round, NULL, NULL);
    }
    for (guint i = 0; i < order->len; i++)
        features->pdata[i] = order->pdata[i];
    return TRUE;
}

static GStrv put_option(GStrv env, const char *option, const json_t *value)
{
    g_autofree char *text = cordon_devcontainer_text(value), *upper = g_ascii_strup(option, -1);
    gsize lead = strspn(g_strcanon(upper, G_CSET_A_2_Z G_CSET_DIGITS, '_'), G_CSET_DIGITS "_");
    g_autofree char *name = g_strconcat(lead > 0 ? "_" : "", upper + lead, NULL);

    return text && *name ? g_environ_setenv(env, name, text, TRUE) : env;
}

GStrv cordon_feature_variables(const CordonFeature *feature)
{
    GStrv env = g_new0(char *, 1);
    const char *option;
    json_t *value;

    json_object_foreach (json_object_get(feature->about, "options"), option, value)
        env = put_option(env, option, json_object_get(value, "default"));
    json_object_foreach (feature->options, option, value)
        env = put_option(env, option, value);
    return env;
}

void cordon_feature_hash(const CordonFeature *feature, GChecksum *sum)
{
    g_checksum_update(sum, (const guchar *)feature->id, (gssize)strlen(feature->id) + 1);
    for (guint i = 0; feature->files && i < feature->files->len; i++) {
        const CordonFeatureFile *file = &g_array_index(feature->files, CordonFeatureFile, i);
        g_autofree char *digest =
            file->bytes ? g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, file->bytes) : NULL;
        g_autofree char *line =
            g_strdup_printf("%o %s %s", file->mode, digest ? digest : "-", file->path);

        g_checksum_update(sum, (const guchar *)line, (gssize)strlen(line) + 1);
    }
}
