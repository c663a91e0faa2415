/*
 * The input is all that a guest says during a collection. Whatever is accepted is judged, printed,
 * applied with everything approved, and undone; nothing beside the project may change.
 */
#include "../fake-guest.h"

#include "apply/apply.h"
#include "apply/undo.h"
#include "intake/listing.h"
#include "review/patch.h"
#include "review/stored.h"

#include <stdint.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static FakeWorkspace fake;

/* Nothing here needs to survive a power cut, and syncing would take all the time. */
int syncfs(int fd G_GNUC_UNUSED)
{
    return 0;
}

static void clean_up(void)
{
    fake_workspace_clear(&fake);
}

static void round_trip(CordonChanges *changes)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(CordonPatch) patch = cordon_patch_new(changes, TRUE, &error);

    g_assert_no_error(error);

    g_autoptr(CordonApplied) applied = cordon_apply(
        changes, &(CordonApplyOptions){ .approve = (const char *[]){ "*", NULL } }, &error);
    g_assert_no_error(error);
    fake_assert_contained(&fake);
    if (applied->applied->len > 0)
        g_free(cordon_undo(fake.project, NULL, &error));
    g_assert_no_error(error);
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
    }
    if (!has_listing(data, size))
        return 0;

    g_autoptr(CordonChanges) changes = fake_collect(&fake, (FakeSpeech){ data, size }, NULL);
    if (changes != NULL && cordon_changes_pending(changes)) {
        g_autoptr(CordonChanges) stored = cordon_changes_load(FAKE_NAME, NULL);

        g_assert_cmpuint(stored->files->len, ==, changes->files->len);
        round_trip(stored);
    }
    return 0;
}
