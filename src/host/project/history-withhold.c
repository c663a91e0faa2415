/*
 * A file that stays out must not be readable through git. The history loses each blob that such a
 * path has had, and keeps every commit and tree, so no id changes; history-objects.c puts in
 * stand-ins. The guest's checkout is made sparse around those paths, so that git neither writes a
 * stand-in into the work tree nor takes an absent file for a deletion.
 */
#include <string.h>

#include "base/error.h"
#include "base/hash.h"
#include "project/copies.h"
#include "project/edits.h"
#include "project/ledger.h"
#include "project/secret-names.h"
#include "project/shadow.h"

#define NOT_AT_HEAD "looks like a credential, and is not in the current commit"
#define MAX_SETTINGS 65536

typedef struct {
    CordonHistory *history;
    const CordonInventory *inventory;
    GHashTable *known;    /* the inventory's path -> CordonLeftOut, its own and those in @found */
    GPtrArray *found;     /* CordonLeftOut: paths that only git has */
    GHashTable *index;    /* path -> blob id; see index_of() */
    GHashTable *absent;   /* paths that the guest's git must never check out */
    GHashTable *unstaged; /* paths at which to undo what is staged */
    GHashTable *shared;   /* paths that report_shared() has named */
} Sifting;

static char *full_path(const Sifting *sifting, const char *path)
{
    return g_build_filename(sifting->history->checkout->path, path, NULL);
}

/* Most projects have nothing to withhold, and never need this. */
static GHashTable *index_of(Sifting *sifting)
{
    if (sifting->index == NULL)
        sifting->index = cordon_checkout_blobs(sifting->history->checkout);
    return sifting->index;
}

static const CordonLeftOut *discover(Sifting *sifting, const char *full, gboolean folder,
                                     CordonOutReason reason, const char *detail)
{
    CordonLeftOut *out = cordon_left_out_new(full, folder, reason, detail);

    g_ptr_array_add(sifting->found, out);
    g_hash_table_insert(sifting->known, out->path, out);
    return out;
}

/* Returns: (nullable): why the file at @full stays out, by itself or with a folder above it. */
static const CordonLeftOut *find_known(const Sifting *sifting, const char *full)
{
    g_autofree char *rest = g_strdup(full);
    const CordonLeftOut *out = g_hash_table_lookup(sifting->known, rest);
    char *slash;

    while (out == NULL && (slash = strrchr(rest, '/')) != NULL) {
        *slash = '\0';
        out = g_hash_table_lookup(sifting->known, rest);
        if (out != NULL && !out->folder)
            return NULL;
    }
    return out;
}

/* Names the topmost folder of credentials that @full lies in, or else the file. */
static const CordonLeftOut *discover_credential(Sifting *sifting, const char *full)
{
    const CordonCheckout *checkout = sifting->history->checkout;
    g_autofree char *top = g_strdup(full);
    const char *own = cordon_checkout_path(checkout, top);

    for (char *slash = strchr(own, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (!g_hash_table_contains(checkout->tracked, own) &&
            cordon_secret_names_match(sifting->inventory->credentials, top, TRUE))
            return discover(sifting, top, TRUE, CORDON_OUT_CREDENTIAL, NOT_AT_HEAD);
        *slash = '/';
    }
    return discover(sifting, full, FALSE, CORDON_OUT_CREDENTIAL, NOT_AT_HEAD);
}

/* Returns: (nullable): why the bytes that git has for @path stay out. */
static const CordonLeftOut *judge(Sifting *sifting, const char *path)
{
    g_autofree char *full = full_path(sifting, path);
    gboolean committed = cordon_checkout_is_committed(sifting->history->checkout, path);
    const CordonLeftOut *out = find_known(sifting, full);

    /* history-hidden.c has found that this is enough. Hiding beats --include. */
    if (cordon_globs_cover(sifting->inventory->hide, full, TRUE) && !committed)
        return out != NULL && out->reason == CORDON_OUT_HIDDEN
                   ? out
                   : discover(sifting, full, FALSE, CORDON_OUT_HIDDEN, NULL);
    if (cordon_inventory_includes(sifting->inventory, full) || (out != NULL && out->edit_only))
        return NULL;
    if (out != NULL && cordon_left_out_is_secret(out))
        return out;
    /* Being ignored is the weaker reason, so it comes last: see spare_shared(). */
    if (!committed && cordon_secret_names_match(sifting->inventory->credentials, full, FALSE))
        return discover_credential(sifting, full);
    return out != NULL && out->reason == CORDON_OUT_IGNORED ? out : NULL;
}

static void report(Sifting *sifting, const CordonLeftOut *out)
{
    const char *path = cordon_checkout_path(sifting->history->checkout, out->path);

    if (path != NULL && g_hash_table_add(sifting->absent, g_strdup(path)))
        g_ptr_array_add(sifting->history->left_out,
                        cordon_left_out_new(out->path, out->folder, out->reason, out->detail));
}

/* @blobs stands before a line "ID blob SIZE" and those bytes, or a line "ID missing". */
static gboolean scan_next_blob(const Sifting *sifting, FILE *blobs, const char **found)
{
    char header[128];

    *found = NULL;
    if (fgets(header, sizeof header, blobs) == NULL || strchr(header, ' ') == NULL)
        return FALSE;
    if (g_str_has_suffix(header, " missing\n"))
        return TRUE;
    guint64 size = g_ascii_strtoull(strrchr(header, ' '), NULL, 10);

    return cordon_scanner_read(sifting->inventory->scanner, fileno(blobs), (guint64)ftello(blobs),
                               size, found) &&
           fseeko(blobs, (off_t)size + 1, SEEK_CUR) == 0;
}

static void withhold_staged(Sifting *sifting, const char *full, const char *found)
{
    const CordonHistory *history = sifting->history;
    const char *path = cordon_checkout_path(history->checkout, full);
    const CordonStaged *staged = g_hash_table_lookup(history->checkout->staged, path);

    if (staged->committed != NULL)
        found = cordon_edits_find_in_staged(sifting->inventory->scanner, history->shadow, staged,
                                            found);
    if (found == NULL)
        return;
    g_autofree char *detail = g_strdup_printf("was staged with %s in it", found);

    if (staged->committed == NULL) {
        discover(sifting, full, FALSE, CORDON_OUT_CREDENTIAL, detail);
        return;
    }
    g_hash_table_add(sifting->unstaged, g_strdup(path));
    g_ptr_array_add(history->left_out,
                    cordon_left_out_new(full, FALSE, CORDON_OUT_CREDENTIAL, detail));
}

/* What was staged may hold a secret that the file has since lost. */
static gboolean scan_staged(Sifting *sifting, GError **error)
{
    const CordonHistory *history = sifting->history;
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GString) ids = g_string_new(NULL);
    const CordonStaged *staged;
    const char *path, *found;
    GHashTableIter iter;

    g_hash_table_iter_init(&iter, history->checkout->staged);
    while (g_hash_table_iter_next(&iter, (gpointer *)&path, (gpointer *)&staged)) {
        g_autofree char *full = full_path(sifting, path);

        if (staged->staged == NULL || judge(sifting, path) != NULL ||
            cordon_inventory_includes(sifting->inventory, full))
            continue;
        g_string_append_printf(ids, "%s\n", staged->staged);
        g_ptr_array_add(paths, g_steal_pointer(&full));
    }
    if (paths->len == 0)
        return TRUE;
    g_autoptr(FILE) blobs = cordon_history_scratch_file(history, "staged", error);

    if (blobs == NULL ||
        !cordon_packing_run(history->shadow, CORDON_STRV("cat-file", "--batch", "--buffer"), ids,
                            fileno(blobs), error))
        return FALSE;
    rewind(blobs);
    for (guint i = 0; i < paths->len; i++) {
        if (!scan_next_blob(sifting, blobs, &found))
            return cordon_fail(error, "cannot read the staged files; see what `git fsck` says");
        if (found != NULL)
            withhold_staged(sifting, paths->pdata[i], found);
    }
    return TRUE;
}

/* Returns: the blobs that the current commit or the index has at a path that goes in. */
static GHashTable *find_kept(Sifting *sifting)
{
    const CordonCheckout *checkout = sifting->history->checkout;
    GHashTable *kept = g_hash_table_new(cordon_hash_string, g_str_equal);
    GHashTableIter iter;
    gpointer path, value;

    g_hash_table_iter_init(&iter, index_of(sifting));
    while (g_hash_table_iter_next(&iter, &path, &value)) {
        const CordonLeftOut *out = judge(sifting, path);

        if (out == NULL || out->reason == CORDON_OUT_ENCRYPTED)
            g_hash_table_add(kept, value);
    }
    g_hash_table_iter_init(&iter, checkout->staged);
    while (g_hash_table_iter_next(&iter, &path, &value)) {
        const CordonStaged *staged = value;
        const CordonLeftOut *out = staged->committed ? judge(sifting, path) : NULL;

        if (staged->committed != NULL && (out == NULL || out->reason == CORDON_OUT_ENCRYPTED))
            g_hash_table_add(kept, (char *)staged->committed);
    }
    return kept;
}

/*
 * A build's output is often a copy of its input, so being ignored does not outweigh a path that
 * goes in. Nor does a blob so small that the two share it by chance.
 */
static void spare_shared(const Sifting *sifting, const CordonLedgerRow *row, GHashTable *condemned)
{
    g_autofree char *full = full_path(sifting, row->path);
    CordonBlob blob;

    for (const char *next = row->blobs; cordon_ledger_next(&next, &blob);) {
        const CordonLeftOut *out = g_hash_table_lookup(condemned, blob.id);

        if (out != NULL && (out->reason == CORDON_OUT_IGNORED || blob.size < CORDON_COPY_MIN ||
                            cordon_inventory_includes(sifting->inventory, full)))
            g_hash_table_remove(condemned, blob.id);
    }
}

/* Names a path that is no secret itself, but loses a version along with one. */
static void report_shared(Sifting *sifting, const CordonLedgerRow *row, GHashTable *condemned)
{
    const CordonLeftOut *out = NULL;
    CordonBlob blob;

    for (const char *next = row->blobs; out == NULL && cordon_ledger_next(&next, &blob);)
        out = g_hash_table_lookup(condemned, blob.id);
    if (out == NULL || !g_hash_table_add(sifting->shared, (char *)row->path))
        return;
    g_autofree char *full = full_path(sifting, row->path);
    g_autofree char *detail = g_strdup_printf("a version has the same bytes as %s", out->path);

    g_ptr_array_add(sifting->history->left_out,
                    cordon_left_out_new(full, FALSE, CORDON_OUT_CREDENTIAL, detail));
    if (!g_hash_table_contains(index_of(sifting), row->path))
        g_hash_table_add(sifting->absent, g_strdup(row->path));
}

/* Projects commit these for their ordinary settings, and a login in one has a plain form. */
static gboolean is_tool_settings(const char *path)
{
    g_autofree char *name = g_path_get_basename(path);

    return g_strv_contains(CORDON_STRV(".npmrc", ".yarnrc.yml", "gradle.properties", "pip.conf"),
                           name);
}

/* A value that names a variable, or is a switch, is none. */
static gboolean has_login(const Sifting *sifting, GBytes *versions)
{
    const char *text = cordon_git_text(versions);
    gsize size = g_bytes_get_size(versions);

    return strlen(text) != size ||
           cordon_scanner_find(sifting->inventory->scanner, text, size) != NULL ||
           g_regex_match_simple("(auth|token|pass|pwd|secret|key|credential)[\\w.-]{0,40}[\"']?"
                                "(\\s*[:=]\\s*|[ \\t]+)[\"']?(?!\\$|true\\b|false\\b)[^\\s\"':=]|"
                                "://[^/\\s@$]+@",
                                text, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

static gboolean is_plain_settings(const Sifting *sifting, const CordonLedgerRow *row,
                                  const CordonLeftOut *out)
{
    g_autoptr(GString) ids = g_string_new(NULL);
    CordonBlob blob;

    if (out->reason != CORDON_OUT_CREDENTIAL || !is_tool_settings(row->path))
        return FALSE;
    for (const char *next = row->blobs; cordon_ledger_next(&next, &blob);) {
        if (blob.size > MAX_SETTINGS)
            return FALSE;
        g_string_append_printf(ids, "%s\n", blob.id);
    }
    g_autoptr(GBytes) versions =
        cordon_packing_ask(sifting->history->shadow, CORDON_STRV("cat-file", "--batch"), ids, NULL);

    return versions != NULL && !has_login(sifting, versions);
}

static void condemn(const CordonLedgerRow *row, const CordonLeftOut *out, GHashTable *kept,
                    GHashTable *condemned)
{
    CordonBlob blob;

    for (const char *next = row->blobs; cordon_ledger_next(&next, &blob);) {
        if (blob.size > 0 && !g_hash_table_contains(kept, blob.id) &&
            (out->reason != CORDON_OUT_IGNORED || !g_hash_table_contains(condemned, blob.id)))
            g_hash_table_insert(condemned, g_strdup(blob.id), (gpointer)out);
    }
}

static void withhold_row(Sifting *sifting, const CordonLedgerRow *row, const CordonLeftOut *out,
                         GHashTable *condemned)
{
    CordonBlob blob;

    for (const char *next = row->blobs; cordon_ledger_next(&next, &blob);) {
        if (g_hash_table_contains(condemned, blob.id)) {
            g_hash_table_add(sifting->history->withheld, g_strdup(blob.id));
            report(sifting, out);
        }
    }
}

static void sift_blobs(Sifting *sifting)
{
    const GArray *rows = sifting->history->ledger->rows;
    g_autofree const CordonLeftOut **verdicts = g_new0(const CordonLeftOut *, rows->len + 1);
    g_autoptr(GHashTable) condemned =
        g_hash_table_new_full(cordon_hash_string, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) kept = NULL;
    const CordonLedgerRow *row = (const void *)rows->data;

    for (guint i = 0; i < rows->len; i++) {
        const CordonLeftOut *out = judge(sifting, row[i].path);

        if (out == NULL || is_plain_settings(sifting, &row[i], out))
            continue;
        verdicts[i] = out;
        if (kept == NULL)
            kept = find_kept(sifting);
        condemn(&row[i], verdicts[i], kept, condemned);
    }
    for (guint i = 0; i < rows->len && g_hash_table_size(condemned) > 0; i++) {
        if (verdicts[i] == NULL)
            spare_shared(sifting, &row[i], condemned);
    }
    for (guint i = 0; i < rows->len; i++) {
        if (verdicts[i] != NULL)
            withhold_row(sifting, &row[i], verdicts[i], condemned);
        else if (g_hash_table_size(condemned) > 0)
            report_shared(sifting, &row[i], condemned);
    }
}

/* Whether taking @id out of the index would turn a rename or a merge into a deletion. */
static gboolean is_on_its_way(const Sifting *sifting, const char *id)
{
    const CordonHistory *history = sifting->history;
    const CordonStaged *staged;
    GHashTableIter iter;

    if (g_hash_table_contains(history->files, "MERGE_HEAD") &&
        g_hash_table_contains(history->withheld, id))
        return TRUE;
    g_hash_table_iter_init(&iter, history->checkout->staged);
    while (g_hash_table_iter_next(&iter, NULL, (gpointer *)&staged)) {
        if (staged->staged == NULL && g_strcmp0(staged->committed, id) == 0)
            return TRUE;
    }
    return FALSE;
}

/* Settles a @path that is in the index, but whose file stays out or goes in only one way. */
static void sift_entry(Sifting *sifting, const char *path, const CordonLeftOut *out)
{
    const char *id = g_hash_table_lookup(index_of(sifting), path);

    if (cordon_checkout_is_committed(sifting->history->checkout, path) ||
        (id != NULL && is_on_its_way(sifting, id)))
        g_hash_table_add(sifting->absent, g_strdup(path));
    else if (g_hash_table_add(sifting->unstaged, g_strdup(path)) && out != NULL &&
             !g_hash_table_contains(sifting->absent, path))
        g_ptr_array_add(sifting->history->left_out,
                        cordon_left_out_new(out->path, FALSE, out->reason, out->detail));
}

static void sift_index(Sifting *sifting)
{
    const CordonCheckout *checkout = sifting->history->checkout;
    const GPtrArray *entries = sifting->inventory->entries;
    GHashTableIter iter;
    CordonLeftOut *out;
    const char *path;

    g_hash_table_iter_init(&iter, sifting->known);
    while (g_hash_table_iter_next(&iter, NULL, (gpointer *)&out)) {
        path = cordon_checkout_path(checkout, out->path);
        if (path != NULL && cordon_left_out_is_secret(out) && !out->folder &&
            GPOINTER_TO_INT(g_hash_table_lookup(checkout->tracked, path)) == S_IFREG)
            sift_entry(sifting, path, out);
    }
    for (guint i = 0; i < entries->len; i++) {
        const CordonEntry *entry = entries->pdata[i];

        if (!entry->one_way || entry->checkout != checkout || S_ISDIR(entry->stamp.mode))
            continue;
        path = cordon_checkout_path(checkout, entry->path);
        if (GPOINTER_TO_INT(g_hash_table_lookup(checkout->tracked, path)) == S_IFREG)
            sift_entry(sifting, path, NULL);
    }
}

gboolean cordon_history_withhold(CordonHistory *history, const CordonInventory *inventory,
                                 GError **error)
{
    g_autoptr(GHashTable) known = g_hash_table_new(cordon_hash_string, g_str_equal);
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) absent =
        g_hash_table_new_full(cordon_hash_string, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) unstaged =
        g_hash_table_new_full(cordon_hash_string, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) shared = g_hash_table_new(cordon_hash_string, g_str_equal);
    Sifting sifting = { history, inventory, known, found, NULL, absent, unstaged, shared };

    for (guint i = 0; i < inventory->left_out->len; i++) {
        CordonLeftOut *out = inventory->left_out->pdata[i];

        g_hash_table_insert(known, out->path, out);
    }
    if (!scan_staged(&sifting, error))
        return FALSE;
    sift_blobs(&sifting);
    sift_index(&sifting);
    g_clear_pointer(&sifting.index, g_hash_table_unref);
    return cordon_history_narrow(history, absent, unstaged, error);
}
