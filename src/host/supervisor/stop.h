/*
 * The actions by which a machine pauses or ends. The guest is asked to sync its disk first, but is
 * never waited on without a limit: ON_QUIESCED follows, or ON_LATE.
 */
#pragma once

#include "supervisor/supervisor.h"

/* {"folder"}: where the machine is to be copied, before it carries on. */
gboolean cordon_do_begin_save(const CordonTurn *turn);
gboolean cordon_do_copy(const CordonTurn *turn);
gboolean cordon_do_give_up_save(const CordonTurn *turn);
/* For a guest that has quiesced after its save was given up. */
gboolean cordon_do_resume(const CordonTurn *turn);

/* {"wait_ms"}: how long the guest has to get ready. */
gboolean cordon_do_stop(const CordonTurn *turn);
/* The same, unasked. They differ in how long they wait, and in who is told. */
gboolean cordon_do_stop_orphan(const CordonTurn *turn);
gboolean cordon_do_stop_soon(const CordonTurn *turn);
gboolean cordon_do_stop_halted(const CordonTurn *turn);
gboolean cordon_do_stop_offline(const CordonTurn *turn);
/* Nothing is synced or saved. */
gboolean cordon_do_kill(const CordonTurn *turn);
/* {"verdict"} on the disk, and {"reason", "status"} for the record. */
gboolean cordon_do_close(const CordonTurn *turn);
gboolean cordon_do_leave(const CordonTurn *turn);

gboolean cordon_do_hibernate(const CordonTurn *turn);
gboolean cordon_do_carry_on(const CordonTurn *turn);

/* The network goes at once, and the machine soon after, whatever the clients and the guest do. */
gboolean cordon_do_halt_budget(const CordonTurn *turn);
gboolean cordon_do_halt_timeout(const CordonTurn *turn);
gboolean cordon_do_cut_network(const CordonTurn *turn);

/* These note why the run has failed. */
gboolean cordon_do_fail(const CordonTurn *turn);
gboolean cordon_do_blame_boot(const CordonTurn *turn);
gboolean cordon_do_blame_gateway(const CordonTurn *turn);
