#include "serve/home.h"

#include "base/dirs.h"
#include "base/error.h"
#include "base/file.h"
#include "base/notice.h"
#include "os/os.h"

#include <sys/file.h>

enum {
    HOME_VERSION = 1,
    KEY_DIGITS = 40 /* with the prefix, the form that E2B's clients have checked for */
};

typedef struct {
    char *folder;
    json_t *stored;
    int lock;
} Claim;

static void claim_clear(Claim *claim)
{
    g_clear_pointer(&claim->folder, g_free);
    g_clear_pointer(&claim->stored, json_decref);
    cordon_close(&claim->lock);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Claim, claim_clear)

char *cordon_serve_random_name(const char *prefix, gsize digits, GError **error)
{
    guint8 bytes[32];

    if (cordon_os_random(bytes, sizeof bytes) < 0) {
        cordon_fail_errno(error, "cannot get random bytes");
        return NULL;
    }
    g_autofree char *all = g_compute_checksum_for_data(G_CHECKSUM_SHA256, bytes, sizeof bytes);
    return g_strdup_printf("%s%.*s", prefix, (int)digits, all);
}

/* Leaves @claim without a lock if a server is running there. */
static gboolean try_folder(Claim *claim, guint number, GError **error)
{
    g_autofree char *name = g_strdup_printf("%u", number);
    g_autoptr(GError) failure = NULL;

    claim->folder = cordon_dir_path(CORDON_DIR_LOCAL, "serve", name, NULL);
    g_autofree char *file = g_build_filename(claim->folder, "server.json", NULL);
    g_autofree char *lock = g_build_filename(claim->folder, "lock", NULL);
    if (cordon_make_dir(claim->folder, &failure) &&
        (claim->lock = cordon_lock(lock, LOCK_EX | LOCK_NB, &failure)) >= 0 &&
        !cordon_is_missing(file))
        claim->stored = cordon_json_load(file, HOME_VERSION, &failure);
    if (claim->stored != NULL &&
        json_string_length(json_object_get(claim->stored, "key")) < KEY_DIGITS)
        return cordon_fail(error, "%s has no key; delete it to get a new one", file);
    if (failure == NULL || cordon_error_code(failure) == CORDON_ERROR_BUSY)
        return TRUE;
    g_propagate_error(error, g_steal_pointer(&failure));
    return FALSE;
}

static int likeness(const json_t *stored, guint16 port, const char *fingerprint)
{
    gboolean same_port = cordon_json_int(stored, port != 0 ? "port" : "asked") == port;

    return 2 * same_port + (g_strcmp0(cordon_json_string(stored, "policy"), fingerprint) == 0);
}

static void swap(Claim *one, Claim *other)
{
    Claim first = *one;

    *one = *other;
    *other = first;
}

static void mention(const Claim *stopped)
{
    g_autofree char *folder = g_build_filename(stopped->folder, "sandboxes", NULL);
    g_auto(GStrv) sandboxes = cordon_list_folder(folder, NULL);

    if (sandboxes != NULL && sandboxes[0] != NULL)
        cordon_tell("another server, now stopped, has sandboxes; `cordon serve --port %d` takes "
                    "those over",
                    (int)cordon_json_int(stopped->stored, "port"));
}

/* Leaves @best without a lock if none is like this one. The user may have deleted any folder. */
static gboolean find_stopped(Claim *best, const char *parent, guint16 port, const char *fingerprint,
                             GError **error)
{
    g_auto(GStrv) names = cordon_list_folder(parent, error);
    int score = 0;

    for (char **name = names; name != NULL && *name != NULL; name++) {
        g_auto(Claim) next = { .lock = -1 };
        guint64 number;

        if (!g_ascii_string_to_unsigned(*name, 10, 0, G_MAXUINT, &number, NULL))
            continue;
        if (!try_folder(&next, (guint)number, error))
            return FALSE;
        if (next.stored != NULL && likeness(next.stored, port, fingerprint) > score) {
            score = likeness(next.stored, port, fingerprint);
            swap(best, &next);
        }
        if (next.stored != NULL)
            mention(&next);
    }
    return names != NULL;
}

static gboolean find_unused(Claim *unused, GError **error)
{
    for (guint number = 0; unused->lock < 0; number++) {
        g_auto(Claim) next = { .lock = -1 };

        if (!try_folder(&next, number, error))
            return FALSE;
        if (next.stored == NULL)
            swap(unused, &next);
    }
    return TRUE;
}

CordonServeHome *cordon_serve_home_claim(guint16 port, const char *fingerprint, GError **error)
{
    g_autofree char *parent = cordon_dir_path(CORDON_DIR_LOCAL, "serve", NULL);
    g_autofree char *path = g_build_filename(parent, "lock", NULL);
    /* Or two servers that start together would each take the other's look for a claim. */
    cordon_autofd int turn =
        cordon_make_dir(parent, error) ? cordon_lock(path, LOCK_EX, error) : -1;
    g_auto(Claim) claim = { .lock = -1 };

    if (turn < 0 || !find_stopped(&claim, parent, port, fingerprint, error) ||
        (claim.lock < 0 && !find_unused(&claim, error)))
        return NULL;

    g_autofree char *sandboxes = g_build_filename(claim.folder, "sandboxes", NULL);
    g_autofree char *key = claim.stored != NULL
                               ? g_strdup(cordon_json_string(claim.stored, "key"))
                               : cordon_serve_random_name("e2b_", KEY_DIGITS, error);
    if (key == NULL || !cordon_make_dir(sandboxes, error))
        return NULL;

    CordonServeHome *home = g_new0(CordonServeHome, 1);
    home->stored = json_pack("{ss si ss}", "key", key, "asked", port, "policy", fingerprint);
    home->key = g_steal_pointer(&key);
    home->sandboxes = g_steal_pointer(&sandboxes);
    home->port = (guint16)cordon_json_int(claim.stored, "port");
    home->file = g_build_filename(claim.folder, "server.json", NULL);
    claim.lock = -1;
    return home;
}

gboolean cordon_serve_home_save(CordonServeHome *home, guint16 port, GError **error)
{
    home->port = port;
    json_object_set_new(home->stored, "port", json_integer(port));
    return cordon_json_save(home->file, home->stored, HOME_VERSION, error);
}
