/* What a model server is, and what it has. */
#pragma once

#include "probe/client.h"

/*
 * Returns: the last message that messages/probe.h defines, about the models in @names. The error's
 * code is CORDON_ERROR_NOT_FOUND when there is no model server at all.
 */
json_t *cordon_model_survey(CordonModelClient *client, const char *const *names, GError **error);

/* Adds each model's context, and what the bridge may tell the guest about it. Can load a model. */
void cordon_model_survey_details(CordonModelClient *client, json_t *server);
