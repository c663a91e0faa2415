/* A packed project and a guest that says whatever it is given, for tests of collection. */
#pragma once

#include "base/dirs.h"
#include "base/error.h"
#include "base/file.h"
#include "project/pack.h"
#include "review/collect.h"

#include <glib/gstdio.h>
#include <sys/socket.h>
#include <unistd.h>

#define FAKE_NAME "fake"

typedef struct {
    char *top, *project;
    CordonBase *base;
} FakeWorkspace;

static inline void fake_write(const char *folder, const char *path, const char *text)
{
    g_autofree char *file = g_build_filename(folder, path, NULL);
    g_autofree char *parent = g_path_get_dirname(file);

    g_assert_true(cordon_make_dir(parent, NULL) &&
                  cordon_write_file(file, text, strlen(text), NULL));
}

static inline FakeWorkspace fake_workspace_new(void)
{
    FakeWorkspace fake = { .top = g_dir_make_tmp("cordon-fake-XXXXXX", NULL) };
    g_autofree char *home = g_build_filename(fake.top, "cordon", NULL);
    g_autoptr(GError) error = NULL;

    g_setenv("CORDON_HOME", home, TRUE);
    fake.project = g_build_filename(fake.top, "project", NULL);
    g_autofree char *link = g_build_filename(fake.project, "out", NULL);
    fake_write(fake.project, "a", "one\n");
    fake_write(fake.project, "d/b", "two\n");
    fake_write(fake.project, ".envrc", "source d/b\n");
    fake_write(fake.top, "outside/victim", "safe\n");
    g_assert_cmpint(symlink("../outside", link), ==, 0);

    g_autoptr(CordonPolicy) policy = cordon_policy_new();
    g_autofree char *folder = cordon_dir_path(CORDON_DIR_STATE, "workspaces", FAKE_NAME, NULL);
    fake_write(folder, "machine/scratch", "");
    if (cordon_project_pack(fake.project, policy, folder, TRUE, &error))
        fake.base = cordon_base_load(folder, &error);
    g_assert_no_error(error);
    return fake;
}

static inline void fake_workspace_clear(FakeWorkspace *fake)
{
    cordon_base_free(fake->base);
    cordon_remove_tree(fake->top, NULL);
    g_free(fake->top);
    g_free(fake->project);
}

typedef struct {
    const void *bytes;
    gsize size;
    gboolean endless; /* say it again and again */
    int fd;
    GThread *guest;
} FakeSpeech;

static inline gpointer fake_speak(gpointer data)
{
    const FakeSpeech *speech = data;
    char unheard[4096];

    while (send(speech->fd, speech->bytes, speech->size, MSG_NOSIGNAL) > 0 && speech->endless)
        ;
    shutdown(speech->fd, SHUT_WR);
    while (read(speech->fd, unheard, sizeof unheard) > 0)
        ;
    return NULL;
}

static inline gboolean fake_git(const char *const *args G_GNUC_UNUSED, const int *fds, int *status,
                                gpointer data, GError **error G_GNUC_UNUSED)
{
    const FakeSpeech *speech = data;

    *status = 0;
    return cordon_write_all(fds[1], speech->bytes, speech->size);
}

/* The speech is made once, on the first stream. */
static inline int fake_open(gpointer data, GError **error)
{
    FakeSpeech *speech = data;
    int ends[2];

    if (speech->guest != NULL) {
        cordon_fail(error, "the guest has no more to say");
        return -1;
    }
    g_assert_cmpint(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), ==, 0);
    speech->fd = ends[1];
    speech->guest = g_thread_new("guest", fake_speak, speech);
    return ends[0];
}

static inline CordonChanges *fake_collect(const FakeWorkspace *fake, FakeSpeech speech,
                                          GError **error)
{
    const CordonCollectOrder order = {
        .name = FAKE_NAME,
        .project = fake->project,
        .base = fake->base,
        .open = fake_open,
        .git = fake_git,
        .data = &speech,
    };
    CordonChanges *changes = cordon_collect(&order, error);

    g_thread_join(speech.guest);
    close(speech.fd);
    return changes;
}

/* The folder beside the project, which its link "out" leads to, must never change. */
static inline void fake_assert_contained(const FakeWorkspace *fake)
{
    g_autofree char *outside = g_build_filename(fake->top, "outside", NULL);
    g_autofree char *victim = g_build_filename(outside, "victim", NULL);
    g_autoptr(GDir) beside = g_dir_open(outside, 0, NULL);
    g_autoptr(GDir) top = g_dir_open(fake->top, 0, NULL);
    g_autofree char *text = NULL;
    guint count = 0;

    g_assert_true(g_file_get_contents(victim, &text, NULL, NULL));
    g_assert_cmpstr(text, ==, "safe\n");
    while (g_dir_read_name(beside) != NULL || g_dir_read_name(top) != NULL)
        count++;
    g_assert_cmpuint(count, ==, 4);
}
