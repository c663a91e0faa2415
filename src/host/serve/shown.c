#include "serve/shown.h"

#include "base/process.h"
#include "serve/guard.h"

/* The clients choose their features by the version of E2B's own daemon. This one has them all. */
#define ENVD_VERSION "0.6.4"
/* Without one, a client's getHost() would send its requests to E2B's service. */
#define NO_DOMAIN "use-cordon-port.invalid"

static json_t *show_time(gint64 microseconds)
{
    g_autoptr(GDateTime) whole = g_date_time_new_from_unix_utc(microseconds / G_USEC_PER_SEC);
    g_autofree char *text = g_date_time_format(whole, "%FT%T");

    return json_sprintf("%s.%06dZ", text, (int)(microseconds % G_USEC_PER_SEC));
}

static json_t *show_lifecycle(const json_t *facts)
{
    json_t *retention = json_object_get(facts, "pausedRetentionSeconds");
    gint64 expiry =
        cordon_json_int(facts, "endAt") + json_integer_value(retention) * G_USEC_PER_SEC;

    return json_pack("{s{sb ss} sO? so?}", "lifecycle", "autoResume",
                     cordon_json_bool(json_object_get(facts, "autoResume"), "enabled"), "onTimeout",
                     cordon_json_bool(facts, "autoPause") ? "pause" : "kill",
                     "pausedRetentionSeconds", retention, "expiresAt",
                     retention != NULL && cordon_json_bool(facts, "paused") ? show_time(expiry)
                                                                            : NULL);
}

json_t *cordon_shown_sandbox(const char *id, const json_t *facts, const char *state,
                             const char *key)
{
    g_autofree char *token = key != NULL ? cordon_guard_token(key, id) : NULL;
    json_t *shown = json_pack(
        "{ss ss ss ss ss ss* so so sO* sO* s{}}", "sandboxID", id, "clientID", "cordon",
        "envdVersion", ENVD_VERSION, "domain", NO_DOMAIN, "state", state, "envdAccessToken", token,
        "startedAt", show_time(cordon_json_int(facts, "startedAt")), "endAt",
        show_time(cordon_json_int(facts, "endAt")), "alias", json_object_get(facts, "templateID"),
        "allowInternetAccess", json_object_get(facts, "allow_internet_access"), "metadata");

    for (const char *const *name =
             CORDON_STRV("templateID", "cpuCount", "memoryMB", "diskSizeMB", "metadata", "network");
         *name != NULL; name++)
        json_object_set(shown, *name, json_object_get(facts, *name));
    json_object_update_new(shown, show_lifecycle(facts));
    return shown;
}

json_t *cordon_shown_snapshot(const char *id, const json_t *facts)
{
    return json_pack("{ss s[O*]}", "snapshotID", id, "names", json_object_get(facts, "name"));
}
