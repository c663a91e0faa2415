#include "project/plan.h"

#include "base/json.h"
#include "base/path.h"
#include "base/text.h"
#include "project/history.h"
#include "project/secret-names.h"

#define SHORT_LIST 20

static const char *const explanations[] = {
    [CORDON_OUT_CREDENTIAL] = "looks like a credential, and is not tracked",
    [CORDON_OUT_ENCRYPTED] = "git encrypts it",
    [CORDON_OUT_HIDDEN] = "hidden by --hide or a `hide` setting",
    [CORDON_OUT_PRIVATE] = "holds cordon's or git's own files",
    [CORDON_OUT_UNREADABLE] = "unreadable, or its path is too long",
    [CORDON_OUT_SPECIAL] = "a socket, pipe or device",
    [CORDON_OUT_IGNORED] = "ignored by git",
};

static const char *why_out(const CordonLeftOut *out)
{
    return out->detail ? out->detail : explanations[out->reason];
}

static char *quote(const char *word)
{
    gboolean plain = word[strspn(word, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._/@+-")] == '\0';

    return plain ? g_strdup(word) : g_shell_quote(word);
}

/* Returns: (nullable): what brings @out in, as typed. @read_only is its --ro folder, if any. */
static char *how_to_include(const CordonLeftOut *out, const char *read_only)
{
    if (!cordon_left_out_is_secret(out) && out->reason != CORDON_OUT_IGNORED)
        return NULL;
    g_autofree char *path = read_only
                                ? g_build_filename(read_only, out->path, NULL)
                                : g_strconcat(out->path[0] == '-' ? "./" : "", out->path, NULL);
    g_autofree char *quoted = quote(path);

    return g_strconcat("--include ", quoted, NULL);
}

typedef struct {
    GPtrArray *files, *included, *for_hooks, *suspects; /* sorted paths */
    GPtrArray *left_out;
    guint64 bytes;
} Summary;

static void summary_clear(Summary *summary)
{
    g_ptr_array_unref(summary->files);
    g_ptr_array_unref(summary->included);
    g_ptr_array_unref(summary->for_hooks);
    g_ptr_array_unref(summary->suspects);
    g_ptr_array_unref(summary->left_out);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Summary, summary_clear)

static Summary summarize(const CordonInventory *inventory)
{
    Summary summary = { g_ptr_array_new(), cordon_inventory_one_way(inventory), g_ptr_array_new(),
                        g_ptr_array_new(), cordon_contents_left_out(inventory), 0 };

    for (guint i = 0; i < inventory->entries->len; i++) {
        const CordonEntry *entry = inventory->entries->pdata[i];

        if (S_ISDIR(entry->stamp.mode))
            continue;
        summary.bytes += entry->stamp.size;
        g_ptr_array_add(summary.files, (char *)entry->path);
        if (entry->for_hooks && g_ptr_array_remove(summary.included, (char *)entry->path))
            g_ptr_array_add(summary.for_hooks, (char *)entry->path);
        if (entry->tracked && cordon_secret_names_match(inventory->credentials, entry->path, FALSE))
            g_ptr_array_add(summary.suspects, (char *)entry->path);
    }
    g_ptr_array_sort(summary.files, cordon_path_compare);
    g_ptr_array_sort(summary.included, cordon_path_compare);
    g_ptr_array_sort(summary.for_hooks, cordon_path_compare);
    g_ptr_array_sort(summary.suspects, cordon_path_compare);
    return summary;
}

static const char *root_of(const CordonInventory *inventory)
{
    return cordon_inventory_checkout(inventory, 0)->project->root;
}

static json_t *paths_json(const GPtrArray *paths)
{
    json_t *list = json_array();

    for (guint i = 0; i < paths->len; i++)
        json_array_append_new(list, cordon_json_from_bytes(paths->pdata[i]));
    return list;
}

static json_t *left_out_json(const GPtrArray *left_out, const char *read_only)
{
    json_t *list = json_array();

    for (guint i = 0; i < left_out->len; i++) {
        const CordonLeftOut *out = left_out->pdata[i];
        g_autofree char *how = how_to_include(out, read_only);

        json_array_append_new(
            list, json_pack("{s:o,s:b,s:s,s:o,s:o}", "path", cordon_json_from_bytes(out->path),
                            "folder", out->folder, "reason", cordon_out_reason_name(out->reason),
                            "why", cordon_json_from_bytes(why_out(out)), "include",
                            cordon_json_from_bytes(how)));
    }
    return list;
}

static json_t *inventory_json(const CordonInventory *inventory, const char *read_only)
{
    g_auto(Summary) summary = summarize(inventory);
    json_t *left_out = left_out_json(summary.left_out, read_only);

    return json_pack("{s:o,s:I,s:o,s:o,s:o,s:o}", "files", paths_json(summary.files), "bytes",
                     (json_int_t)summary.bytes, "included", paths_json(summary.included),
                     "for_hooks", paths_json(summary.for_hooks), "tracked_credentials",
                     paths_json(summary.suspects), "left_out", left_out);
}

static const char *head_of(const CordonContents *contents)
{
    return contents->shares_history ? ((CordonHistory *)contents->histories->pdata[0])->head : NULL;
}

json_t *cordon_contents_plan_json(const CordonContents *contents)
{
    const char *root = root_of(contents->host ? contents->host : contents->project);
    g_autoptr(GPtrArray) of_git = cordon_contents_left_out_of_git(contents);
    json_t *plan =
        json_pack("{s:o,s:b,s:s?,s:[]}", "project", cordon_json_from_bytes(root), "history",
                  contents->shares_history, "head", head_of(contents), "read_only");

    for (guint i = 0; i < contents->read_only->len; i++) {
        const CordonInventory *inventory = contents->read_only->pdata[i];
        json_t *folder = inventory_json(inventory, root_of(inventory));

        json_object_set_new(folder, "path", cordon_json_from_bytes(root_of(inventory)));
        json_array_append_new(json_object_get(plan, "read_only"), folder);
    }
    json_object_update_new(plan, inventory_json(contents->project, NULL));
    json_object_set_new(plan, "left_out_of_git", left_out_json(of_git, NULL));
    return plan;
}

static void add_rest(GString *text, guint count, guint limit)
{
    if (count > limit)
        g_string_append_printf(text, "    and %u more; --all names them\n", count - limit);
}

static void add_paths(GString *text, const char *title, const GPtrArray *paths, guint limit)
{
    if (paths->len > 0)
        g_string_append_printf(text, "  %s:\n", title);
    for (guint i = 0; i < MIN(paths->len, limit); i++) {
        g_autofree char *shown = cordon_text_escape(paths->pdata[i]);

        g_string_append_printf(text, "    %s\n", shown);
    }
    add_rest(text, paths->len, limit);
}

static void add_left_out(GString *text, const GPtrArray *left_out, const char *read_only,
                         guint limit)
{
    for (guint i = 0; i < MIN(left_out->len, limit); i++) {
        const CordonLeftOut *out = left_out->pdata[i];
        g_autofree char *path = g_strconcat(out->path, out->folder ? "/" : "", NULL);
        g_autofree char *shown = cordon_text_escape(path);
        g_autofree char *how = how_to_include(out, read_only);
        g_autofree char *line = g_strjoin("; ", why_out(out), how, NULL);
        g_autofree char *said = cordon_text_escape(line);

        g_string_append_printf(text, "    %-30s %s\n", shown, said);
    }
    add_rest(text, left_out->len, limit);
}

static void add_inventory(GString *text, gboolean read_only, const char *root,
                          const CordonInventory *inventory, gboolean all)
{
    g_auto(Summary) summary = summarize(inventory);
    g_autofree char *shown = cordon_text_escape(root), *size = cordon_text_size(summary.bytes);
    guint limit = all ? G_MAXUINT : SHORT_LIST;

    g_string_append_printf(text, "%s %s: %u file%s, %s\n", read_only ? "Read-only" : "Project",
                           shown, summary.files->len, cordon_text_plural(summary.files->len), size);
    if (all)
        add_paths(text, "In", summary.files, limit);
    add_paths(text, "In by --include, one way", summary.included, limit);
    add_paths(text, "In for git's hooks, one way", summary.for_hooks, limit);
    add_paths(text, "In because they are tracked, but named like credentials (see --hide)",
              summary.suspects, limit);
    g_string_append(text, summary.left_out->len > 0 ? "  Left out:\n" : "  Left out: nothing\n");
    add_left_out(text, summary.left_out, read_only ? root : NULL, limit);
}

char *cordon_contents_plan_text(const CordonContents *contents, gboolean all)
{
    g_autoptr(GPtrArray) of_git = cordon_contents_left_out_of_git(contents);
    GString *text = g_string_new(NULL);

    add_inventory(text, FALSE, root_of(contents->host ? contents->host : contents->project),
                  contents->project, all);
    if (contents->host != NULL)
        g_string_append(text, "  Files are those of the --from commit, without your edits\n");
    g_string_append_printf(text, "  History: %s\n",
                           contents->shares_history ? "all that branches and tags reach" : "none");
    if (of_git->len > 0)
        g_string_append(text, "  Left out of git's history and index:\n");
    add_left_out(text, of_git, NULL, all ? G_MAXUINT : SHORT_LIST);
    for (guint i = 0; i < contents->read_only->len; i++)
        add_inventory(text, TRUE, root_of(contents->read_only->pdata[i]),
                      contents->read_only->pdata[i], all);
    return g_string_free(text, FALSE);
}
