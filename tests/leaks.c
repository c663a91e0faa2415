/*
 * Preloaded into a sanitized program, has it look for leaks at each SIGRTMAX while it runs on.
 *
 * The usual check at exit does not suit programs that last: they may be killed, and a confined one
 * may neither use ptrace nor open a file. But seccomp and Landlock bind only the thread that asks
 * for them and its later threads, so one that starts before main() can do both.
 *
 * The answer is the file LEAK_FOLDER/PID.clean or PID.leaks. At SIGRTMIN it first leaks something
 * itself, to show that the check works in that process.
 */
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <pthread.h>
#include <sanitizer/lsan_interface.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char folder[PATH_MAX / 2];
static sigset_t ask;

/* What an event loop watches may be pointed to by nothing but the kernel. */
static void note_watched(void)
{
    static volatile unsigned long long watched[4096];
    size_t count = 0;
    glob_t files;

    glob("/proc/self/fdinfo/*", 0, NULL, &files);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        FILE *file = fopen(files.gl_pathv[i], "re");
        char line[256];

        while (file != NULL && fgets(line, sizeof line, file) != NULL) {
            const char *data = strstr(line, "data:");

            if (data != NULL && count < sizeof watched / sizeof *watched)
                watched[count++] = strtoull(data + strlen("data:"), NULL, 16);
        }
        if (file != NULL)
            fclose(file);
    }
    globfree(&files);
}

static void plant_leaks(void)
{
    /* Several, since a register may still point to the last. */
    for (int i = 0; i < 8; i++) {
        void *volatile lost = malloc(64);

        (void)lost;
    }
}

static void *look_when_asked(void *unused)
{
    for (int number; sigwait(&ask, &number) == 0;) {
        char path[PATH_MAX];

        if (number == SIGRTMIN)
            plant_leaks();
        note_watched();
        snprintf(path, sizeof path, "%s/%d.%s", folder, getpid(),
                 __lsan_do_recoverable_leak_check() ? "leaks" : "clean");
        close(open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
    }
    return unused;
}

__attribute__((constructor)) static void start(void)
{
    sigset_t all, usual;
    pthread_t thread;

    snprintf(folder, sizeof folder, "%s", getenv("LEAK_FOLDER"));
    /* Its children need not be sanitized. */
    unsetenv("LD_PRELOAD");
    sigemptyset(&ask);
    sigaddset(&ask, SIGRTMIN);
    sigaddset(&ask, SIGRTMAX);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &usual);
    pthread_create(&thread, NULL, look_when_asked, NULL);
    sigorset(&usual, &usual, &ask);
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
}
