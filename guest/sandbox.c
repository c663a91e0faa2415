/* The guest's half of `cordon serve`, a program of its own in init's file: see wire/sandbox.h. */
#include "init.h"

#include "sandbox-command.h"
#include "sandbox-entry.h"
#include "sandbox-files.h"
#include "sandbox-order.h"
#include "sandbox-watch.h"

#include <signal.h>

int sandbox_main(void)
{
    static void (*const verbs[])(void) = {
        [CORDON_VERB_START] = start_command,      [CORDON_VERB_LIST] = list_commands,
        [CORDON_VERB_CONNECT] = ask_command,      [CORDON_VERB_SIGNAL] = ask_command,
        [CORDON_VERB_RESIZE] = ask_command,       [CORDON_VERB_INPUT] = ask_command,
        [CORDON_VERB_CLOSE_INPUT] = ask_command,  [CORDON_VERB_READ] = send_content,
        [CORDON_VERB_WRITE] = receive_files,      [CORDON_VERB_STAT] = stat_file,
        [CORDON_VERB_LIST_FOLDER] = list_entries, [CORDON_VERB_MAKE_FOLDER] = make_folder,
        [CORDON_VERB_MOVE] = move_file,           [CORDON_VERB_REMOVE] = remove_file,
        [CORDON_VERB_WATCH] = stream_events,      [CORDON_VERB_MAKE_WATCHER] = make_watcher,
        [CORDON_VERB_ASK_WATCHER] = ask_watcher,  [CORDON_VERB_END_WATCHER] = ask_watcher,
    };

    signal(SIGPIPE, SIG_IGN);
    if (!read_order() || order.verb == 0 || order.verb >= LENGTH(verbs))
        fail(CORDON_FAULT_FAILED, "this program takes its orders from `cordon serve`\n");
    verbs[order.verb]();
    return 0;
}
