/* The actions that answer a client at once. */
#pragma once

#include "supervisor/supervisor.h"

gboolean cordon_do_join(const CordonTurn *turn);
gboolean cordon_do_status(const CordonTurn *turn);

/* From here on the disk may hold work, and must outlive a crash. Also starts the clock. */
gboolean cordon_do_claim_disk(const CordonTurn *turn);
gboolean cordon_do_start_clock(const CordonTurn *turn);
/* {"service"}. Replies {"env", "halt"} and the service's streams. */
gboolean cordon_do_open_service(const CordonTurn *turn);
/* {"rule"} */
gboolean cordon_do_allow(const CordonTurn *turn);
gboolean cordon_do_lend_bell(const CordonTurn *turn);
gboolean cordon_do_hush(const CordonTurn *turn);

/* These only fail, each with its reason. */
gboolean cordon_do_refuse(const CordonTurn *turn);
gboolean cordon_do_refuse_join(const CordonTurn *turn);
gboolean cordon_do_refuse_allow(const CordonTurn *turn);
gboolean cordon_do_refuse_save(const CordonTurn *turn);
gboolean cordon_do_tell_client(const CordonTurn *turn);
