#include "client/devcontainer-layer.h"

#include <string.h>

#include "base/dirs.h"
#include "base/file.h"
#include "base/notice.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "client/build-context.h"
#include "client/layer.h"
#include "client/transfer.h"
#include "policy/devcontainer-values.h"
#include "policy/environment.h"
#include "policy/features.h"
#include "wire/boot.h"

#define FOLDER "/tmp/dev-container-features"

typedef struct {
    const CordonPolicy *policy;
    const GPtrArray *features;
    char *functions; /* data/remote-user.sh */
    GPtrArray *steps;
    GHashTable *withheld; /* each CordonFeatureFile that a guest may not see */
} Layer;

static void layer_clear(Layer *layer)
{
    g_free(layer->functions);
    g_ptr_array_unref(layer->steps);
    g_hash_table_unref(layer->withheld);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Layer, layer_clear)

GStrv cordon_devcontainer_image_variables(const CordonImage *image, const char *user)
{
    g_autofree char *home =
        g_strcmp0(user, "root") == 0
            ? g_strdup("/root")
            : g_strconcat("/home/", user != NULL ? user : CORDON_GUEST_USER, NULL);
    GStrv env = g_environ_setenv(g_strdupv(image->env), "PATH", CORDON_GUEST_USER_PATH, FALSE);

    return g_environ_setenv(env, "HOME", home, FALSE);
}

static void add_words(GString *step, const char *command, const char *const *words)
{
    g_string_append(step, command);
    for (; *words != NULL; words++) {
        g_autofree char *word = g_shell_quote(*words);
        g_string_append_printf(step, " %s", word);
    }
    g_string_append_c(step, '\n');
}

/* A step's first line is what the user sees as progress. */
static GString *begin_step(const Layer *layer, const char *title, const char *subject)
{
    g_autofree char *shown = cordon_text_escape(subject);
    GString *step = g_string_new(NULL);

    g_string_printf(step, "# %s %s\n%s", title, shown, layer->functions);
    return step;
}

static void add_call(Layer *layer, const char *title, const char *subject, const char *function,
                     const char *const *words)
{
    GString *step = begin_step(layer, title, subject);

    add_words(step, function, words);
    g_ptr_array_add(layer->steps, g_string_free(step, FALSE));
}

/* As with ENV, a value may use the variables before it. */
static void add_variables(CordonImage *image, const CordonFeature *feature, const char *user)
{
    const char *name;
    json_t *value;

    json_object_foreach (json_object_get(feature->about, "containerEnv"), name, value) {
        g_auto(GStrv) known = cordon_devcontainer_image_variables(image, user);
        g_autofree char *text = cordon_devcontainer_text(value);
        g_autofree char *expanded = cordon_dockerfile_expand(text != NULL ? text : "", known);

        image->env = g_environ_setenv(image->env, name, expanded, TRUE);
    }
}

static void add_feature(Layer *layer, guint number, const CordonImage *image, const char *user)
{
    const CordonFeature *feature = layer->features->pdata[number];
    const char *owner = cordon_json_string(layer->policy->devcontainer->settings, "containerUser");
    g_auto(GStrv) options = cordon_feature_variables(feature);
    GString *step = begin_step(layer, "the feature", feature->id);

    add_words(step, "name_users",
              CORDON_STRV(user != NULL ? user : CORDON_GUEST_USER, owner != NULL ? owner : "root"));
    g_string_append_printf(step, "cd " FOLDER "/%u\n%schmod +x install.sh\n", number,
                           feature->archive != NULL ? "tar -xf .archive\n" : "");
    g_string_append(step, "provide_user\n");
    add_words(step, "set --", (const char *const *)image->env);
    add_words(step, "set -- \"$@\"", (const char *const *)options);
    g_string_append(step, "env -- \"$@\" ./install.sh\n");
    g_ptr_array_add(layer->steps, g_string_free(step, FALSE));
}

/* Scripts that were written for a container may spell out where the project is mounted there. */
static void add_links(Layer *layer)
{
    const CordonPolicy *policy = layer->policy;
    const char *folder = cordon_json_string(policy->devcontainer->settings, "workspaceFolder");
    g_autofree char *base = g_path_get_basename(policy->project);
    g_autofree char *usual = g_strconcat("/workspaces/", base, NULL);
    g_autofree char *all = json_dumps(policy->devcontainer->settings, JSON_COMPACT);
    g_autofree char *path =
        folder != NULL && g_path_is_absolute(folder) ? g_canonicalize_filename(folder, NULL) : NULL;

    if (path == NULL || cordon_path_is_within(path, usual)) {
        g_free(path);
        path = strstr(all, usual) != NULL ? g_strdup(usual) : NULL;
    }
    if (path != NULL && !cordon_path_is_within(policy->project, path) &&
        !cordon_path_is_within(path, policy->project))
        add_call(layer, "linking", path, "link_workspace", CORDON_STRV(policy->project, path));
}

/* The kernel finds no interpreter for a script that was saved with a byte order mark or CRLF. */
static GBytes *mend_script(GBytes *bytes)
{
    gsize size;
    const char *data = g_bytes_get_data(bytes, &size);
    g_autofree char *text = g_strndup(size > 0 ? data : "", size);
    const char *start = text + (g_str_has_prefix(text, "\xef\xbb\xbf") ? 3 : 0);

    if (strlen(text) < size || !g_str_has_prefix(start, "#!"))
        return g_bytes_ref(bytes);

    GString *mended = g_string_new(start);
    if (start[strcspn(start, "\r\n")] == '\r')
        g_string_replace(mended, "\r\n", "\n", 0);
    return g_string_free_to_bytes(mended);
}

static gboolean send_local(int stream, const CordonFeature *feature, guint number,
                           GHashTable *withheld, GError **error)
{
    const CordonFeatureFile *files = (CordonFeatureFile *)feature->files->data;

    for (guint i = 0; i < feature->files->len; i++) {
        g_autofree char *top = g_strdup_printf("%u", number),
                        *shown = cordon_text_escape(files[i].path);
        g_autofree char *path = g_build_filename(top, files[i].path + strlen(files[0].path), NULL);
        g_auto(CordonContent)
            content = { files[i].mode,
                        files[i].bytes != NULL ? mend_script(files[i].bytes) : NULL };

        if (g_hash_table_contains(withheld, &files[i]))
            cordon_tell("%s is hidden, withheld or ignored, so the feature goes without it", shown);
        else if (!cordon_put(stream, path, &content, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean send_archive(int stream, const CordonFeature *feature, guint number, GError **error)
{
    g_autofree char *path = g_strdup_printf("%u/.archive", number);
    g_auto(CordonContent)
        content = { CORDON_MODE_FILE, cordon_content_map(feature->archive, error) };

    return content.bytes != NULL && cordon_put(stream, path, &content, error);
}

static gboolean furnish(const CordonSession *session, const void *data, GError **error)
{
    const Layer *layer = data;
    cordon_autofd int stream = cordon_transfer_open(
        session, CORDON_SERVICE_PUT,
        &(CordonTreeRequest){ .base = FOLDER, .flags = CORDON_TREE_ROOT }, error);

    for (guint i = 0; stream >= 0 && i < layer->features->len; i++) {
        const CordonFeature *feature = layer->features->pdata[i];

        if (feature->files != NULL ? !send_local(stream, feature, i, layer->withheld, error)
                                   : !send_archive(stream, feature, i, error))
            return FALSE;
    }
    return stream >= 0 && cordon_put_end(stream, error);
}

/* A script may copy what it sees, so a layer serves only runs that withhold the same. */
static void withhold(Layer *layer, const CordonFeature *feature, const CordonContents *contents,
                     GChecksum *sum)
{
    CordonFeatureFile *files = (CordonFeatureFile *)feature->files->data;

    for (guint i = 0; i < feature->files->len; i++) {
        gboolean seen =
            cordon_build_may_see(contents, files[0].path, files[i].path, files[i].bytes);

        if (!seen)
            g_hash_table_add(layer->withheld, &files[i]);
        g_checksum_update(sum, (const guchar *)(seen ? "+" : "-"), 1);
    }
}

/* Returns: a digest of what the guest gets. */
static char *choose_files(Layer *layer, GError **error)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    g_autoptr(CordonContents) contents = NULL;

    for (guint i = 0; i < layer->features->len; i++) {
        const CordonFeature *feature = layer->features->pdata[i];
        g_autoptr(GBytes) archive = NULL;

        cordon_feature_hash(feature, sum);
        if (feature->files != NULL) {
            if (contents == NULL && (contents = cordon_contents_new(layer->policy->project,
                                                                    layer->policy, error)) == NULL)
                return NULL;
            withhold(layer, feature, contents, sum);
        } else if ((archive = cordon_content_map(feature->archive, error)) != NULL) {
            g_checksum_update(sum, g_bytes_get_data(archive, NULL),
                              (gssize)g_bytes_get_size(archive));
        } else {
            return NULL;
        }
    }
    return g_strdup(g_checksum_get_string(sum));
}

static gboolean stack(CordonImage *image, Layer *layer, GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_autofree char *inputs = choose_files(layer, error);

    if (layer->features->len > 0) {
        g_strv_builder_add_many(builder, CORDON_FEATURE_GRANTS, NULL);
        g_strv_builder_addv(builder, (const char **)layer->policy->build.allow->pdata);
    }

    g_auto(GStrv) allow = g_strv_builder_end(builder);
    const CordonLayerRecipe recipe = {
        .title = "devcontainer",
        .steps = (const char *const *)layer->steps->pdata,
        .allow = (const char *const *)allow,
        .grant_hint = "grant it with --build-allow, or `build-allow:` in cordon.yaml",
        .inputs = inputs,
        .furnish = layer->features->len > 0 ? furnish : NULL,
        .data = layer,
    };
    return inputs != NULL && cordon_layer_add(image, layer->policy, &recipe, error);
}

gboolean cordon_devcontainer_add_layer(CordonImage *image, const CordonPolicy *policy,
                                       const GPtrArray *features, const char *user, GError **error)
{
    g_auto(Layer)
        layer = { policy, features, NULL, g_ptr_array_new_null_terminated(1, g_free, TRUE),
                  g_hash_table_new(NULL, NULL) };
    g_autoptr(CordonImage) after = cordon_image_copy(image);
    g_autofree char *path = cordon_data_path("remote-user.sh");
    gboolean renames = user != NULL && !g_str_equal(user, "root");

    if (!g_file_get_contents(path, &layer.functions, NULL, error))
        return FALSE;
    if (user != NULL && features->len > 0)
        add_call(&layer, "making room for", user, "make_room", CORDON_STRV(NULL));
    for (guint i = 0; i < features->len; i++) {
        add_variables(after, features->pdata[i], user);
        add_feature(&layer, i, after, user);
    }
    if (features->len > 0)
        g_ptr_array_add(layer.steps, g_strdup("rm -r " FOLDER));
    if (renames)
        add_call(&layer, "the user", user, "adopt", CORDON_STRV(user));
    add_links(&layer);
    if (layer.steps->len > 0 && !stack(image, &layer, error))
        return FALSE;
    g_strfreev(image->env);
    image->env = g_steal_pointer(&after->env);
    return TRUE;
}
