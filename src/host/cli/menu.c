#include "cli/menu.h"

#define GROUP(title, commands) commands
#define COMMAND(id) extern const CordonCommand cordon_command_##id;
#include "cli/commands.def"
COMMAND(AGENT)
#undef COMMAND
#undef GROUP

static const CordonCommandGroup groups[] = {
#define GROUP(title, commands) { title, (const CordonCommand *const[]){ commands NULL } },
#define COMMAND(id) &cordon_command_##id,
#include "cli/commands.def"
    { NULL, NULL },
};

const CordonMenu cordon_menu = { groups, &cordon_command_AGENT };
