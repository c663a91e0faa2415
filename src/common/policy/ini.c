#include "policy/ini.h"

#include <string.h>

typedef struct {
    json_t *values;
    char *section; /* with a final dot, or empty */
    char *key;     /* the latest */
    gsize indent;  /* of its line */
} Reader;

static void put(Reader *reader, const char *key, const char *value)
{
    g_free(reader->key);
    reader->key = g_strconcat(reader->section, key, NULL);
    json_object_set_new(reader->values, reader->key, json_string(value));
}

/* Ends @line at the first of @signs. Returns: what followed, or NULL. */
static char *split(char *line, const char *signs)
{
    char *sign = strpbrk(line, signs);

    if (!sign)
        return NULL;
    *sign = '\0';
    g_strchomp(line);
    return g_strchug(sign + 1);
}

static char *unquote(char *text)
{
    gboolean quoted = *text == '"' || *text == '\'';

    if (quoted) {
        text[1 + strcspn(text + 1, (const char[]){ *text, '\0' })] = '\0';
        return text + 1;
    }
    split(text, "#;");
    return text;
}

static void read_npm(Reader *reader, char *line)
{
    char *value = split(line, "=");

    if (value)
        put(reader, unquote(line), unquote(value));
}

static void read_python(Reader *reader, char *line)
{
    char *value = split(line, "=:");
    g_autofree char *key = g_ascii_strdown(line + strspn(line, "-"), -1);

    if (value)
        put(reader, g_strdelimit(key, "_", '-'), value);
}

static void read_yarn(Reader *reader, char *line)
{
    char *value = split(line, " \t");

    if (g_str_has_suffix(line, ":"))
        line[strlen(line) - 1] = '\0';
    if (value)
        put(reader, unquote(line), unquote(value));
}

static void read_line(Reader *reader, char *line, CordonIniDialect dialect)
{
    static void (*const readers[])(Reader *, char *) = {
        [CORDON_INI_NPM] = read_npm,
        [CORDON_INI_PYTHON] = read_python,
        [CORDON_INI_YARN] = read_yarn,
    };
    gsize indent = strspn(line, " \t");

    if (strchr("#;", *g_strstrip(line)))
        return;
    if (dialect == CORDON_INI_PYTHON && reader->key && indent > reader->indent) {
        const char *before = cordon_json_string(reader->values, reader->key);

        json_object_set_new(reader->values, reader->key, json_sprintf("%s\n%s", before, line));
    } else if (line[0] == '[' && split(line, "]")) {
        g_free(reader->section);
        reader->section = g_strconcat(line + 1, ".", NULL);
        g_clear_pointer(&reader->key, g_free);
    } else {
        reader->indent = indent;
        readers[dialect](reader, line);
    }
}

json_t *cordon_ini_parse(const char *text, CordonIniDialect dialect)
{
    g_auto(GStrv) lines = g_strsplit_set(text ? text : "", "\r\n", -1);
    Reader reader = { .values = json_object(), .section = g_strdup("") };

    for (gsize i = 0; lines[i]; i++)
        read_line(&reader, lines[i], dialect);
    g_free(reader.section);
    g_free(reader.key);
    return reader.values;
}
