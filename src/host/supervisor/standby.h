/*
 * A supervisor with a machine and no workspace yet; see client/standby.h.
 *
 * Most of an emulated start is spent translating the guest's code, so a standby first rehearses:
 * it goes through a setup with no project and runs `true`. Nothing of the user's is involved, and
 * the real setup brings the time and a new seed.
 */
#pragma once

#include "supervisor/supervisor.h"

/* As "boot", with {"need", "life"}. The sender is not an owner, and may go. */
gboolean cordon_do_stand_by(const CordonTurn *turn);
gboolean cordon_do_settle(const CordonTurn *turn);
gboolean cordon_do_pause(const CordonTurn *turn);
/* {"need", "folder", "unwanted"} and the new workspace's lock. Next comes "setup". */
gboolean cordon_do_adopt(const CordonTurn *turn);

/* Takes the standby, if this is one, out of the list of workspaces. */
void cordon_standby_leave(CordonSupervisor *supervisor);
