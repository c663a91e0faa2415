/* What a lying guest can and cannot do with the records it sends. */
#include "../fake-guest.h"

#include "apply/apply.h"
#include "apply/undo.h"
#include "changes/worktree.h"
#include "discover/project.h"
#include "git/git.h"
#include "git/repository.h"
#include "review/judge.h"
#include "review/stored.h"
#include "wire/service.h"

#include <sys/stat.h>

#define FILE_AT(name, ...) \
    { \
        .kind = CORDON_WIRE_FILE, .path = name, __VA_ARGS__ \
    }
#define LINK_AT(name, to) \
    { \
        .kind = CORDON_WIRE_LINK, .path = name, .target = to \
    }
#define MARK(what, name) \
    { \
        .kind = CORDON_WIRE_##what, .path = name \
    }
#define END MARK(END, NULL)
#define GIB (G_GUINT64_CONSTANT(1) << 30)

static FakeWorkspace fake;

static CordonChanges *collect(const CordonWireRecord *records, GError **error)
{
    cordon_autobuffer CordonBuffer bytes = { 0 };

    for (; records->kind != 0; records++)
        cordon_wire_record_encode(&bytes, records);
    return fake_collect(&fake, (FakeSpeech){ bytes.data, bytes.length }, error);
}

static void apply_all(CordonChanges *changes)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(CordonApplied) applied = cordon_apply(
        changes, &(CordonApplyOptions){ .approve = (const char *[]){ "*", NULL } }, &error);

    g_assert_no_error(error);
    g_assert_cmpuint(applied->applied->len, ==, changes->files->len);
    fake_assert_contained(&fake);
}

static void undo(void)
{
    g_auto(CordonUndone) undone = { 0 };

    g_assert_true(cordon_undo(fake.project, &undone, NULL));
    g_assert_cmpstr(undone.name, ==, FAKE_NAME);
}

static guint32 mode_of(const char *path)
{
    cordon_autofd int root = cordon_worktree_open(fake.project, NULL);

    return cordon_worktree_mode(root, path);
}

static void test_impossible_records_are_refused(void)
{
    static const struct {
        const char *complaint;
        CordonWireRecord records[12];
    } cases[] = {
        { "not plainly", { FILE_AT("../outside/victim"), END } },
        { "not plainly", { FILE_AT("d/../../outside/new"), END } },
        { "not plainly", { FILE_AT("/outside"), END } },
        { "not plainly", { FILE_AT("d//b"), END } },
        { "not plainly", { FILE_AT("./a"), END } },
        { "not plainly", { MARK(REMOVE, ""), END } },
        { "not plainly", { MARK(REMOVE, ".."), END } },
        { "beneath a file or link", { LINK_AT("l", "../outside"), FILE_AT("l/victim"), END } },
        { "beneath a file or link", { FILE_AT("l/victim"), LINK_AT("l", "../outside"), END } },
        { "beneath a file or link", { FILE_AT("out/victim"), END } },
        { "twice", { FILE_AT("x"), LINK_AT("x", "a"), END } },
        { "link to nothing", { LINK_AT("x", ""), END } },
        { "no file, link or folder", { MARK(HARDLINK, "x"), END } },
        { "beneath a file or link", { MARK(FOLDER, "out/x"), END } },
        { "not plainly", { MARK(COMMITS, "../outside"), END } },
        { "cannot read", { { .kind = 99, .path = "device" }, END } },
        { "cannot read", { FILE_AT("x") } },
        { "cannot read", { FILE_AT("x"), END, FILE_AT("x", .size = 100) } },
        { "other than the file", { FILE_AT("x"), END, FILE_AT(".envrc"), END } },
        { "more files", { FILE_AT("x"), END, FILE_AT("x"), FILE_AT("y"), END } },
        { "far more", { FILE_AT("x"), END, FILE_AT("x", .size = G_MAXINT64) } },
        { "\\x1b[2J", { { .kind = CORDON_WIRE_ERROR, .target = "\033[2J" } } },
    };
    g_autoptr(CordonChanges) earlier =
        collect((CordonWireRecord[]){ MARK(REMOVE, "a"), END, END, { 0 } }, NULL);

    g_assert_cmpuint(earlier->files->len, ==, 1);
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;

        g_assert_null(collect(cases[i].records, &error));
        if (strstr(error->message, cases[i].complaint) == NULL)
            g_test_fail_printf("case %zu: %s", i, error->message);

        g_autoptr(CordonChanges) kept = cordon_changes_load(FAKE_NAME, NULL);
        g_assert_cmpstr(kept->id, ==, earlier->id);
        fake_assert_contained(&fake);
    }
}

static void test_endless_listing_is_cut_off(void)
{
    g_autofree char *long_name = g_strnfill(4000, 'x');
    const char *names[] = { "x", long_name };

    for (gsize i = 0; i < G_N_ELEMENTS(names); i++) {
        cordon_autobuffer CordonBuffer bytes = { 0 };
        g_autoptr(GError) error = NULL;

        while (bytes.length < 65536)
            cordon_wire_record_encode(&bytes, &(CordonWireRecord)MARK(REMOVE, names[i]));
        g_assert_null(fake_collect(&fake, (FakeSpeech){ bytes.data, bytes.length, TRUE }, &error));
        g_assert_nonnull(strstr(error->message, "too many changes"));
    }
}

static void test_forbidden_paths_stay_behind(void)
{
    g_autofree char *long_name = g_strnfill(256, 'x');
    g_autoptr(GString) deep = g_string_new("x");

    for (guint i = 0; i < CORDON_CHANGE_DEPTH_MAX; i++)
        g_string_append(deep, "/x");

    g_autoptr(CordonChanges) changes =
        collect((CordonWireRecord[]){ FILE_AT(".git/config"),
                                      FILE_AT(".GIT/config"),
                                      FILE_AT("d/.Git"),
                                      FILE_AT(".git. /x"),
                                      FILE_AT("GIT~1/x"),
                                      FILE_AT(".git::$INDEX_ALLOCATION/x"),
                                      FILE_AT(".g\u200cit/x"),
                                      FILE_AT(".g\u0131t/x"),
                                      FILE_AT(deep->str),
                                      FILE_AT(long_name),
                                      FILE_AT("huge", .size = 5 * GIB),
                                      FILE_AT("git"),
                                      END,
                                      FILE_AT("git", .mode = 06777),
                                      END,
                                      { 0 } },
                NULL);

    g_assert_cmpuint(changes->left_behind->len, ==, 8);
    g_assert_nonnull(strstr(changes->incomplete, "huge is larger than 4 GiB"));
    g_assert_cmpuint(changes->files->len, ==, 1);
    apply_all(changes);
    g_assert_cmpuint(mode_of("git"), ==, S_IFREG | 0755);
    g_assert_cmpuint(mode_of(".git") | mode_of(".GIT"), ==, 0);
    undo();
}

static void test_link_is_replaced_not_followed(void)
{
    g_autoptr(CordonChanges) changes = collect(
        (CordonWireRecord[]){
            MARK(REMOVE, "out"), FILE_AT("out/victim"), END, FILE_AT("out/victim"), END, { 0 } },
        NULL);
    g_autoptr(CordonApplied) partly = cordon_apply(
        changes, &(CordonApplyOptions){ .skip = (const char *[]){ "ou[t]", NULL } }, NULL);

    g_assert_cmpuint(partly->applied->len, ==, 0);
    apply_all(changes);
    g_assert_true(S_ISDIR(mode_of("out")));
    undo();
    g_assert_true(S_ISLNK(mode_of("out")));
    fake_assert_contained(&fake);
}

static void propose(CordonChanges *changes, const char *path, guint32 mode, const char *text)
{
    g_autoptr(GBytes) bytes = g_bytes_new(text, strlen(text));

    g_assert_true(cordon_changes_write(changes, cordon_changes_add(changes, path), CORDON_NEW, mode,
                                       bytes, NULL));
}

static void host_link(const char *project, const char *path, const char *target)
{
    g_autofree char *link = g_build_filename(project, path, NULL);

    g_assert_true(cordon_remove_tree(link, NULL));
    g_assert_cmpint(symlink(target, link), ==, 0);
}

static char *new_repository(const char *name)
{
    char *project = cordon_dir_path(CORDON_DIR_STATE, name, NULL);
    g_autofree char *git_dir = g_build_filename(project, ".git", NULL);

    fake_write(project, "README", "");

    const CordonGit git = { .view = &(CordonGitView){ .git_dir = git_dir }, .work_tree = project };
    g_autoptr(GBytes) output = cordon_git_run(&git, CORDON_STRV("init", "-q"), NULL);
    g_assert_nonnull(output);
    return project;
}

/* Whatever a guest does to held files, the hooks that stay on the host still name their scripts. */
static void test_hooks_cannot_be_drowned_out(void)
{
    g_autofree char *project = new_repository("hooked");
    g_autofree char *folder = cordon_dir_path(CORDON_DIR_STATE, "proposal", NULL);
    g_autoptr(CordonChanges) changes = cordon_changes_new(FAKE_NAME, folder, project, NULL);
    g_autoptr(GString) noise = g_string_new(NULL);
    const char *noisy = ".claude/a/b/c/d/e/f/g/h/i/j/settings.json";

    fake_write(project, noisy, "");
    fake_write(project, ".husky/pre-commit", "sh lint.sh\n");
    fake_write(project, "settings", "source lib.sh\n");
    fake_write(project, "shared/hooks/start", "sh linked.sh\n");
    host_link(project, ".cline", "shared");
    host_link(project, ".envrc", "settings");
    host_link(project, ".git/hooks", "../checks");
    for (guint i = 0; i < 40000; i++)
        g_string_append_printf(noise, "%x ", i);

    propose(changes, noisy, CORDON_MODE_FILE, noise->str);
    propose(changes, ".envrc", CORDON_MODE_LINK, "README");
    propose(changes, "checks/pre-push", CORDON_MODE_PROGRAM, "x");
    propose(changes, "lib.sh", CORDON_MODE_FILE, "x");
    propose(changes, "linked.sh", CORDON_MODE_FILE, "x");
    propose(changes, "lint.sh", CORDON_MODE_FILE, "x");
    propose(changes, "other.sh", CORDON_MODE_FILE, "x");
    g_assert_true(cordon_judge(changes, NULL));
    for (guint i = 0; i < changes->files->len; i++) {
        const CordonChange *change = changes->files->pdata[i];

        if ((change->held == NULL) != g_str_equal(change->path, "other.sh"))
            g_error("wrong verdict on %s", change->path);
    }
}

static void test_git_on_guest_objects_is_bounded(void)
{
    g_autofree char *project = new_repository("bounded");
    g_autofree char *folder = cordon_dir_path(CORDON_DIR_STATE, "quarantine", NULL);
    g_autoptr(CordonRepository) repository =
        cordon_repository_new(cordon_project_open(project, NULL), folder, NULL);

    fake_write(folder, "objects/pack/none", "");

    g_autofree char *limits = cordon_repository_ask(
        repository, CORDON_STRV("-c", "alias.limits=!ulimit -d; ulimit -t", "limits"), NULL);
    g_assert_nonnull(limits);
    g_assert_null(strstr(limits, "unlimited"));
}

static void test_power_cut_is_rolled_back(void)
{
    g_autoptr(CordonChanges) changes = collect(
        (CordonWireRecord[]){
            FILE_AT("a", .mode = 0755), END, FILE_AT("a", .mode = 0755), END, { 0 } },
        NULL);
    g_autofree char *key = g_compute_checksum_for_string(G_CHECKSUM_SHA256, fake.project, -1);
    g_autofree char *done = cordon_dir_path(CORDON_DIR_STATE, "undo", key, NULL);
    g_autofree char *active = cordon_dir_path(CORDON_DIR_STATE, "journal", key, NULL);
    g_autofree char *file = g_build_filename(fake.project, "a", NULL);
    g_autofree char *text = NULL;

    apply_all(changes);
    fake_write(fake.project, "a", "");
    g_assert_false(cordon_undo(fake.project, &(CordonUndone){ 0 }, NULL));
    g_assert_cmpint(rename(done, active), ==, 0);
    g_assert_true(cordon_apply_recover(NULL));
    g_assert_true(g_file_get_contents(file, &text, NULL, NULL));
    g_assert_cmpstr(text, ==, "one\n");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    umask(022);
    fake = fake_workspace_new();
    g_test_add_func("/changes/impossible-records-are-refused", test_impossible_records_are_refused);
    g_test_add_func("/changes/endless-listing-is-cut-off", test_endless_listing_is_cut_off);
    g_test_add_func("/changes/forbidden-paths-stay-behind", test_forbidden_paths_stay_behind);
    g_test_add_func("/changes/link-is-replaced-not-followed", test_link_is_replaced_not_followed);
    g_test_add_func("/changes/hooks-cannot-be-drowned-out", test_hooks_cannot_be_drowned_out);
    g_test_add_func("/changes/git-on-guest-objects-is-bounded",
                    test_git_on_guest_objects_is_bounded);
    g_test_add_func("/changes/power-cut-is-rolled-back", test_power_cut_is_rolled_back);

    int status = g_test_run();
    fake_workspace_clear(&fake);
    return status;
}
