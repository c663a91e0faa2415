#include "messages/from-gateway.h"

#include "base/json.h"
#include "base/process.h"
#include "base/text.h"
#include "policy/rule.h"

/* The gateway cuts at 400 bytes, and mending one that is no UTF-8 takes 3. */
#define TEXT_MAX 1200
#define REASON_MAX 8192 /* may hold a path */
#define CERTIFICATE_MAX 4096
#define PLACEHOLDER_MAX 64
#define NAMES_MAX 1024
#define ALPHANUMERIC G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS

/* Each of these returns the value to keep, or NULL. */

static json_t *flag(const json_t *value)
{
    return json_is_boolean(value) ? json_deep_copy(value) : NULL;
}

static json_t *count(const json_t *value)
{
    return json_is_integer(value) && json_integer_value(value) >= 0 ? json_deep_copy(value) : NULL;
}

static json_t *port(const json_t *value)
{
    json_int_t number = json_integer_value(value);

    return number > 0 && number <= G_MAXUINT16 ? json_integer(number) : NULL;
}

static json_t *escaped(const json_t *value, gsize limit)
{
    if (!json_is_string(value) || json_string_length(value) > limit)
        return NULL;
    g_autofree char *safe = cordon_text_escape(json_string_value(value));
    return json_string(safe);
}

static json_t *text(const json_t *value)
{
    return escaped(value, TEXT_MAX);
}

static json_t *reason(const json_t *value)
{
    return escaped(value, REASON_MAX);
}

static json_t *spelled(const json_t *value, const char *alphabet, gsize limit)
{
    gsize length = json_string_length(value);

    return length > 0 && length <= limit && strspn(json_string_value(value), alphabet) == length
               ? json_deep_copy(value)
               : NULL;
}

static json_t *certificate(const json_t *value)
{
    return spelled(value, ALPHANUMERIC "+/=- \n", CERTIFICATE_MAX);
}

static json_t *host(const json_t *value)
{
    const char *name = json_string_value(value);
    g_autofree char *normal = name ? cordon_host_normalize(name) : NULL;

    return normal && g_str_equal(normal, name) ? json_string(normal) : NULL;
}

static json_t *verdict(const json_t *value)
{
    const char *word = json_string_value(value);

    return word && g_strv_contains(CORDON_STRV("allowed", "refused", "failed"), word)
               ? json_string(word)
               : NULL;
}

static json_t *names(const json_t *value)
{
    g_autoptr(json_t) copy = json_array();

    if (!json_is_array(value) || json_array_size(value) > NAMES_MAX)
        return NULL;
    for (gsize i = 0; i < json_array_size(value); i++)
        if (json_array_append_new(copy, text(json_array_get(value, i))) < 0)
            return NULL;
    return g_steal_pointer(&copy);
}

static json_t *placeholders(const json_t *value)
{
    g_autoptr(json_t) copy = json_object();
    const char *name;
    json_t *word;

    if (!json_is_object(value) || json_object_size(value) > NAMES_MAX)
        return NULL;
    json_object_foreach ((json_t *)value, name, word) {
        if (strlen(name) > TEXT_MAX || name[strspn(name, ALPHANUMERIC "_")] != '\0' ||
            json_object_set_new(copy, name, spelled(word, ALPHANUMERIC "-_", PLACEHOLDER_MAX)) < 0)
            return NULL;
    }
    return g_steal_pointer(&copy);
}

/* A field means the same in every message. */
static const struct {
    const char *name;
    json_t *(*check)(const json_t *value);
} fields[] = {
    /* clang-format off */
    { "certificate", certificate }, { "placeholders", placeholders }, { "secrets", names },
    { "host", host }, { "port", port }, { "verdict", verdict }, { "reason", reason },
    { "rule", text }, { "method", text }, { "path", text }, { "model", text },
    { "dropped", text }, { "warning", text },
    { "drafted", flag }, { "plain", flag }, { "tls", flag },
    { "id", count }, { "status", count }, { "sent", count }, { "received", count },
    { "input_tokens", count }, { "output_tokens", count }, { "tokens", count },
    { "requests", count }, { "uploaded", count }, { "downloaded", count },
    /* clang-format on */
};

typedef struct {
    CordonGatewaySource source;
    const char *op;
    const char *event; /* if set, the fields are in an object named "fields" */
    const char *const *required, *const *optional;
} Form;

#define NONE ((const char *const[]){ NULL })

static const Form forms[] = {
    { CORDON_FROM_START, "ready", NULL, CORDON_STRV("certificate", "placeholders", "drafted"),
      NONE },
    { CORDON_FROM_START, "failure", NULL, CORDON_STRV("reason"), NONE },

    { CORDON_FROM_CONTROL, "failure", NULL, CORDON_STRV("reason"), NONE },
    { CORDON_FROM_CONTROL, "spent", NULL, CORDON_STRV("reason"), NONE },
    { CORDON_FROM_CONTROL, "totals", NULL,
      CORDON_STRV("requests", "uploaded", "downloaded", "tokens"), NONE },
    { CORDON_FROM_CONTROL, "record", "connection", CORDON_STRV("host", "port", "verdict"),
      CORDON_STRV("reason", "rule") },
    { CORDON_FROM_CONTROL, "record", "request",
      CORDON_STRV("host", "port", "verdict", "tls", "status", "sent", "received"),
      CORDON_STRV("id", "method", "path", "secrets", "model", "dropped", "reason", "rule",
                  "input_tokens", "output_tokens", "warning") },
    { CORDON_FROM_CONTROL, "record", "relay", CORDON_STRV("host", "port", "sent", "received"),
      NONE },

    { CORDON_FROM_LINE, "dial", NULL, CORDON_STRV("plain"), NONE },
    { CORDON_FROM_LINE, "record", "connection", CORDON_STRV("host", "port", "verdict"), NONE },
    { CORDON_FROM_LINE, "record", "begin",
      CORDON_STRV("host", "port", "verdict", "tls", "method", "path"),
      CORDON_STRV("secrets", "model", "dropped") },
};

static json_t *check_field(const Form *form, const char *name, const json_t *value)
{
    if (!g_strv_contains(form->required, name) && !g_strv_contains(form->optional, name))
        return NULL;
    for (gsize i = 0; i < G_N_ELEMENTS(fields); i++)
        if (g_str_equal(fields[i].name, name))
            return fields[i].check(value);
    g_assert_not_reached();
}

/* Keeps the order, which is that of the record. */
static json_t *check_fields(const Form *form, const json_t *object)
{
    g_autoptr(json_t) copy = json_object();
    const char *name;
    json_t *value;

    json_object_foreach ((json_t *)object, name, value) {
        gboolean is_op = !form->event && g_str_equal(name, "op");

        if (json_object_set_new(copy, name,
                                is_op ? json_string(form->op) : check_field(form, name, value)) < 0)
            return NULL;
    }
    for (const char *const *required = form->required; *required; required++)
        if (!json_object_get(copy, *required))
            return NULL;
    return g_steal_pointer(&copy);
}

static json_t *check_entry(const Form *form, const json_t *message)
{
    json_t *entry = json_object_size(message) == 3
                        ? check_fields(form, json_object_get(message, "fields"))
                        : NULL;

    return entry ? json_pack("{ss ss so}", "op", form->op, "event", form->event, "fields", entry)
                 : NULL;
}

json_t *cordon_gateway_check(CordonGatewaySource source, const json_t *message)
{
    const char *op = cordon_json_string(message, "op");
    const char *event = cordon_json_string(message, "event");

    for (const Form *form = forms; form < forms + G_N_ELEMENTS(forms); form++)
        if (form->source == source && g_strcmp0(form->op, op) == 0 &&
            g_strcmp0(form->event, event) == 0)
            return form->event ? check_entry(form, message) : check_fields(form, message);
    return NULL;
}
