#include "serve/wishes.h"

#include "serve/bounds.h"
#include "serve/fault.h"
#include "serve/fields.h"

enum {
    DEFAULT_TIMEOUT_S = 300,
    LEAST_MEMORY_MB = 256
};

/* clang-format off */
#define FIELDS(...) ((const CordonField[]){ __VA_ARGS__, { NULL } })
#define TIMEOUT { "timeout", CORDON_FIELD_NUMBER, 0, CORDON_SERVE_TIMEOUT_S }
#define RETENTION { "pausedRetentionSeconds", CORDON_FIELD_NUMBER, 0, G_MAXINT32 }
#define MEMORY { "memory", CORDON_FIELD_SWITCH }
#define INTERNET { "allow_internet_access", CORDON_FIELD_SWITCH }
#define HOSTS { "allowOut", CORDON_FIELD_LIST, .most = CORDON_SERVE_HOSTS }, \
              { "denyOut", CORDON_FIELD_LIST, .most = CORDON_SERVE_HOSTS }
/* clang-format on */

static const CordonField create[] = {
    { "templateID" },
    TIMEOUT,
    RETENTION,
    INTERNET,
    { "cpuCount", CORDON_FIELD_NUMBER, 1, G_MAXINT32 },
    { "memoryMB", CORDON_FIELD_NUMBER, LEAST_MEMORY_MB, G_MAXINT32 },
    { "metadata", CORDON_FIELD_MAP, .most = CORDON_SERVE_METADATA },
    { "envVars", CORDON_FIELD_MAP, .most = CORDON_SERVE_WORDS / 2 },
    { "autoPause", CORDON_FIELD_SWITCH },
    { "autoPauseMemory", CORDON_FIELD_SWITCH },
    { "autoResume", CORDON_FIELD_OBJECT, .fields = FIELDS({ "enabled", CORDON_FIELD_SWITCH }) },
    { "secure", CORDON_FIELD_SWITCH }, /* either way the client gets a token, and uses it */
    { "network", CORDON_FIELD_OBJECT,
      .fields = FIELDS(HOSTS, { "allowPublicTraffic", CORDON_FIELD_OFF },
                       { "exposeLocalhostPorts", CORDON_FIELD_OFF }) },
    { NULL },
};

static const CordonField *const shapes[CORDON_N_WISHES] = {
    [CORDON_WISH_NOTHING] = (const CordonField[]){ { NULL } },
    [CORDON_WISH_CREATE] = create,
    [CORDON_WISH_CONNECT] = FIELDS(TIMEOUT, MEMORY),
    [CORDON_WISH_TIMEOUT] = FIELDS(TIMEOUT),
    [CORDON_WISH_PAUSE] = FIELDS(MEMORY, { "requireHealthyGuest", CORDON_FIELD_SWITCH }),
    [CORDON_WISH_FORK] = FIELDS(TIMEOUT, { "count", CORDON_FIELD_NUMBER, 1, CORDON_SERVE_FORKS }),
    [CORDON_WISH_SNAPSHOT] = FIELDS(MEMORY, { "name" }),
    [CORDON_WISH_NETWORK] = FIELDS(HOSTS, INTERNET),
    [CORDON_WISH_RETENTION] = FIELDS(RETENTION),
};

json_t *cordon_wishes_read(CordonWish kind, const void *body, gsize size, GError **error)
{
    g_autoptr(json_t) wishes = cordon_fields_read(body, size, shapes[kind], error);

    if (wishes == NULL || !cordon_fields_check_variables(json_object_get(wishes, "envVars"), error))
        return NULL;
    if (kind == CORDON_WISH_TIMEOUT && json_object_get(wishes, "timeout") == NULL) {
        cordon_refuse(error, CORDON_FAULT_INVALID, "timeout is missing");
        return NULL;
    }
    if (kind == CORDON_WISH_CREATE)
        json_object_update_missing_new(wishes, json_pack("{ss}", "templateID", "base"));
    if (kind == CORDON_WISH_CREATE || kind == CORDON_WISH_CONNECT || kind == CORDON_WISH_FORK)
        json_object_update_missing_new(wishes, json_pack("{si}", "timeout", DEFAULT_TIMEOUT_S));
    return g_steal_pointer(&wishes);
}
