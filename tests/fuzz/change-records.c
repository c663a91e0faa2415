/*
 * The input is all that a guest says during a collection. Whatever is accepted is judged, printed,
 * applied with everything approved, and undone; nothing beside the project may change.
 */
#include "../fake-guest.h"

#include "apply/apply.h"
#include "apply/undo.h"
#include "intake/collect.h"
#include "intake/held.h"
#include "intake/lent.h"
#include "intake/listing.h"
#include "review/incoming.h"
#include "review/lend.h"
#include "review/patch.h"
#include "review/stored.h"

#include <stdint.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static FakeWorkspace fake;
static CordonJob *lender; /* never run: it only holds the loans */

/* Nothing here needs to survive a power cut, and syncing would take all the time. */
int syncfs(int fd G_GNUC_UNUSED)
{
    return 0;
}

static void clean_up(void)
{
    cordon_job_free(lender);
    fake_workspace_clear(&fake);
}

static void round_trip(CordonChanges *changes)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(CordonPatch) patch G_GNUC_UNUSED = cordon_patch_new(changes, TRUE, &error);

    g_assert_no_error(error);

    g_autoptr(CordonApplied) applied = cordon_apply(
        changes, &(CordonApplyOptions){ .approve = (const char *[]){ "*", NULL } }, &error);
    g_assert_no_error(error);
    fake_assert_contained(&fake);

    g_auto(CordonUndone) undone = { 0 };
    if (applied->applied->len > 0)
        cordon_undo(fake.project, &undone, &error);
    g_assert_no_error(error);
}

static void lend_project(void)
{

    g_autoptr(GPtrArray) paths = g_ptr_array_new();

    lender = cordon_job_new("receive", NULL);
    g_assert_true(cordon_lend_project(lender, fake.project, paths, NULL));
    cordon_lent_accept(cordon_job_arguments(lender));
}

static gboolean speak_as_git(const char *const *args, GBytes *input G_GNUC_UNUSED, int output,
                             guint64 limit G_GNUC_UNUSED, gpointer speech, GError **error)
{
    return fake_git(args, (int[]){ -1, output }, &(int){ 0 }, speech, error);
}

/* In this process, where the fuzzer sees it. What an honest intake makes, the host must accept. */
static gboolean receive_here(FakeSpeech speech)
{
    g_autofree char *folder = cordon_dir_path(CORDON_DIR_STATE, "here", NULL);
    g_autofree char *set = g_build_filename(folder, "set", NULL);
    const CordonCollection collection = { .name = FAKE_NAME,
                                          .project = fake.project,
                                          .base = fake.base,
                                          .open = fake_open,
                                          .git = speak_as_git,
                                          .data = &speech };
    gboolean received = cordon_collect_into(&collection, folder, NULL);
    g_autoptr(GError) error = NULL;
    g_autoptr(CordonChanges) changes =
        received ? cordon_incoming_adopt(set, FAKE_NAME, fake.project, &error) : NULL;

    g_thread_join(speech.guest);
    close(speech.fd);
    g_assert_no_error(error);
    if (received)
        cordon_held_judge(changes, fake.base, NULL, FALSE, NULL);
    cordon_remove_tree(folder, NULL);
    return received;
}

/* Most inputs end here, and need no folders or thread to be made for them. */
static gboolean has_listing(const uint8_t *data, size_t size)
{
    cordon_autofd int stream = cordon_memory_file(data, size);
    g_autoptr(CordonListing) listing = cordon_listing_receive(stream, fake.base, NULL);

    return listing != NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (fake.base == NULL) {
        fake = fake_workspace_new();
        atexit(clean_up);
        lend_project();
    }
    if (!has_listing(data, size) || !receive_here((FakeSpeech){ data, size }))
        return 0;

    g_autoptr(CordonChanges) changes = fake_collect(&fake, (FakeSpeech){ data, size }, NULL);
    if (changes != NULL && cordon_changes_pending(changes)) {
        g_autoptr(CordonChanges) stored = cordon_changes_load(FAKE_NAME, NULL);

        g_assert_cmpuint(stored->files->len, ==, changes->files->len);
        round_trip(stored);
    }
    return 0;
}
