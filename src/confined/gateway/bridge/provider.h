/* What the guest may ask of a hosted model. */
#pragma once

#include "gateway/bridge/verdict.h"

/* Returns NONE for what is not a model call: stream that through untouched. */
CordonApi cordon_provider_api(const char *host, const char *target);
/* Returns: the API that @target's path belongs to, on any host; @otherwise if it does not say. */
CordonApi cordon_provider_api_at(const char *target, CordonApi otherwise);

/*
 * For a model call that the rules granted. If it passes, send @body (the guest's bytes, decoded:
 * drop Content-Encoding) with the guest's own method, target and headers. Ask for an unencoded
 * reply, so that it can be metered. @provider_tools is the user's grant of that name.
 */
CordonModelVerdict *cordon_provider_decide(CordonApi api, const CordonModelRequest *request,
                                           gboolean provider_tools);
