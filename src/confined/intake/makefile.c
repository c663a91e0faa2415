#include "intake/makefile.h"

#include "base/process.h"
#include "changes/path.h"

#include <string.h>

#define NESTING_MAX 64
#define COST_OF_A_STEP 16

typedef struct {
    char *targets, *prerequisites; /* as written */
    GString *recipe;
    GStrv names; /* the targets, expanded */
    gboolean taken;
} Rule;

struct CordonMakefile {
    GHashTable *variables; /* name -> GString, as written */
    GPtrArray *rules;
    GString *firsts;  /* the first target of each file */
    GString *always;  /* what runs as the files are read */
    GHashTable *open; /* the variables that are being expanded */
    gsize work;
};

static void free_string(gpointer string)
{
    g_string_free(string, TRUE);
}

static void free_rule(gpointer data)
{
    Rule *rule = data;

    g_free(rule->targets);
    g_free(rule->prerequisites);
    g_string_free(rule->recipe, TRUE);
    g_strfreev(rule->names);
    g_free(rule);
}

static void assign(CordonMakefile *makefile, const char *name, const char *value, gboolean replace)
{
    GString *known = g_hash_table_lookup(makefile->variables, name);

    if (known == NULL || replace)
        g_hash_table_insert(makefile->variables, g_strdup(name), g_string_new(value));
    else
        g_string_append_printf(known, " %s", value);
}

CordonMakefile *cordon_makefile_new(void)
{
    CordonMakefile *makefile = g_new(CordonMakefile, 1);

    *makefile = (CordonMakefile){
        .variables = cordon_change_path_table(free_string),
        .rules = g_ptr_array_new_with_free_func(free_rule),
        .firsts = g_string_new(NULL),
        .always = g_string_new(NULL),
        .open = cordon_change_path_table(NULL),
    };
    assign(makefile, "MAKE", "make", TRUE);
    return makefile;
}

void cordon_makefile_free(CordonMakefile *makefile)
{
    g_hash_table_unref(makefile->variables);
    g_ptr_array_unref(makefile->rules);
    g_string_free(makefile->firsts, TRUE);
    g_string_free(makefile->always, TRUE);
    g_hash_table_unref(makefile->open);
    g_free(makefile);
}

gsize cordon_makefile_work(const CordonMakefile *makefile)
{
    return makefile->work;
}

static gboolean charge(CordonMakefile *makefile, gsize size)
{
    makefile->work += size + COST_OF_A_STEP;
    return makefile->work <= CORDON_MAKEFILE_WORK_MAX;
}

/* Returns: the length of @text up to the first of @stops that is outside all brackets. */
static gsize span(const char *text, const char *stops)
{
    gsize length = 0;

    for (guint depth = 0; text[length] != '\0'; length++) {
        if (depth == 0 && strchr(stops, text[length]) != NULL)
            break;
        if (text[length] == '(' || text[length] == '{')
            depth++;
        else if ((text[length] == ')' || text[length] == '}') && depth > 0)
            depth--;
    }
    return length;
}

static char *expand(CordonMakefile *makefile, const char *text, guint depth);

static void append_variable(CordonMakefile *makefile, GString *out, const char *name, guint depth)
{
    const GString *value = g_hash_table_lookup(makefile->variables, name);

    if (value == NULL || !g_hash_table_add(makefile->open, g_strdup(name)))
        return;

    g_autofree char *expanded = expand(makefile, value->str, depth + 1);
    g_string_append(out, expanded);
    g_hash_table_remove(makefile->open, name);
}

/* @inside is what stood in "$(...)". */
static void append_reference(CordonMakefile *makefile, GString *out, const char *inside,
                             guint depth)
{
    g_autofree char *text = expand(makefile, inside, depth + 1);
    char *rest = text + strcspn(text, " \t:");
    gboolean is_function = g_ascii_isspace(*rest);

    if (*rest != '\0')
        *rest++ = '\0';
    if (!is_function) {
        append_variable(makefile, out, text, depth);
    } else if (g_str_equal(text, "shell")) {
        g_string_append_printf(out, "(%s)", rest);
    } else if (!g_strv_contains(CORDON_STRV("info", "warning", "error"), text)) {
        g_autofree char *called = g_strstrip(g_strndup(rest, strcspn(rest, ",")));

        if (g_str_equal(text, "call"))
            append_variable(makefile, out, called, depth);
        g_string_append_printf(out, "%s%s", g_str_equal(text, "call") ? ";" : "",
                               g_strdelimit(rest, ",", ' '));
    }
}

static char *expand(CordonMakefile *makefile, const char *text, guint depth)
{
    GString *out = g_string_new(NULL);

    if (depth > NESTING_MAX)
        makefile->work += CORDON_MAKEFILE_WORK_MAX;
    for (gboolean room = charge(makefile, strlen(text)); room && *text != '\0'; text++) {
        if (*text != '$' || text[1] == '\0' || *++text == '$') {
            g_string_append_c(out, *text);
            continue;
        }

        gboolean bracketed = *text == '(' || *text == '{';
        gsize length = bracketed ? span(text + 1, ")}") : 1;
        g_autofree char *inside = g_strndup(text + bracketed, length);
        gsize before = out->len;

        append_reference(makefile, out, inside, depth);
        room = charge(makefile, out->len - before);
        if (bracketed)
            text += length + (text[length + 1] != '\0');
    }
    return g_string_free(out, FALSE);
}

static GStrv expand_words(CordonMakefile *makefile, const char *text)
{
    g_autofree char *expanded = expand(makefile, text, 0);
    GStrv words = g_strsplit_set(expanded, " \t\n|", -1);
    gsize count = 0;

    for (gsize i = 0; words[i] != NULL; i++) {
        if (*words[i] != '\0')
            words[count++] = words[i];
        else
            g_free(words[i]);
    }
    words[count] = NULL;
    return words;
}

/* Returns: (nullable): what follows @keyword, if @line starts with that word. */
static char *after(char *line, const char *keyword)
{
    gsize length = strlen(keyword);

    return strncmp(line, keyword, length) == 0 && g_ascii_isspace(line[length])
               ? g_strchug(line + length)
               : NULL;
}

static char *strip_modifiers(char *line)
{
    char *rest;

    while ((rest = after(line, "export")) != NULL || (rest = after(line, "override")) != NULL)
        line = rest;
    return line;
}

static void add_assignment(CordonMakefile *makefile, char *line, gsize equals)
{
    char *value = g_strstrip(line + equals + 1);

    if (equals > 0 && line[equals - 1] == '!')
        g_string_append_printf(makefile->always, "%s\n", value);
    line[MIN(equals, strcspn(line, ":?+!"))] = '\0';
    assign(makefile, g_strstrip(line), value, FALSE);
}

static void add_to_recipe(Rule *rule, const char *line)
{
    g_string_append_printf(rule->recipe, "%s\n", line);
}

/* Returns: (nullable): the rule that @line opens, unless it assigns a variable. */
static Rule *add_statement(CordonMakefile *makefile, char *line)
{
    gsize colon = span(line, ":="), equals = span(line, "=;");

    if (line[equals] == '=') {
        /* "TARGET: NAME = VALUE" is taken for all targets. */
        gsize start = colon + strspn(line + colon, ":") < equals ? colon + 1 : 0;

        equals -= start;
        line += start;
        for (; g_ascii_isspace(*line); equals--)
            line++;
        add_assignment(makefile, line, equals);
        return NULL;
    }
    if (line[colon] != ':')
        return NULL;

    Rule *rule = g_new0(Rule, 1);
    rule->targets = g_strndup(line, colon);
    rule->prerequisites =
        g_strdelimit(g_strndup(line + colon, equals > colon ? equals - colon : 0), ":", ' ');
    rule->recipe = g_string_new(NULL);
    if (line[equals] == ';')
        add_to_recipe(rule, line + equals + 1);
    g_ptr_array_add(makefile->rules, rule);
    return rule;
}

/* Make runs these as it reads the file, or may. */
static void add_shell_calls(CordonMakefile *makefile, const char *line)
{
    for (const char *at = line; (at = strstr(at, "shell")) != NULL; at += strlen("shell")) {
        if (at < line + 2 || at[-2] != '$')
            continue;

        gsize length = span(at, ")}");
        if (charge(makefile, length))
            g_string_append_printf(makefile->always, "$(%.*s)\n", (int)length, at);
        else
            return;
    }
}

/* Returns: how many lines the "define" of @name takes, from @lines on. */
static guint add_definition(CordonMakefile *makefile, char *name, char **lines)
{
    g_autoptr(GString) body = g_string_new(NULL);
    guint count = 0;

    for (; lines[count] != NULL && !g_str_has_prefix(g_strchug(lines[count]), "endef"); count++)
        g_string_append_printf(body, "%s\n", lines[count]);
    name[strcspn(name, " \t:?+!=")] = '\0';
    assign(makefile, name, body->str, FALSE);
    return count;
}

static GStrv split_lines(const char *text)
{
    g_auto(GStrv) pieces = g_strsplit(text, "\\\n", -1);
    g_autofree char *joined = g_strjoinv(" ", pieces);

    return g_strsplit(joined, "\n", -1);
}

static gboolean is_conditional(const char *line)
{
    g_autofree char *word = g_strndup(line, strcspn(line, " \t("));

    return g_strv_contains(CORDON_STRV("ifeq", "ifneq", "ifdef", "ifndef", "else", "endif", ""),
                           word);
}

GStrv cordon_makefile_add(CordonMakefile *makefile, const char *text)
{
    g_auto(GStrv) lines = split_lines(text);
    g_autoptr(GString) includes = g_string_new(NULL);
    Rule *rule = NULL;
    gboolean has_goal = FALSE;

    for (guint i = 0; lines[i] != NULL && charge(makefile, strlen(lines[i])); i++) {
        char *line = lines[i], *rest;

        if (*line == '\t' && rule != NULL) {
            add_to_recipe(rule, line + 1);
            continue;
        }
        line[span(line, "#")] = '\0';
        line = strip_modifiers(g_strstrip(line));
        add_shell_calls(makefile, line);
        if ((rest = after(line, "define")) != NULL)
            i += add_definition(makefile, rest, lines + i + 1);
        else if ((rest = after(line + (*line == '-' || *line == 's'), "include")) != NULL)
            g_string_append_printf(includes, "%s ", rest);
        else if (!is_conditional(line))
            rule = add_statement(makefile, line);
        if (rule != NULL && !has_goal && *rule->targets != '.' && !strchr(rule->targets, '%')) {
            g_string_append_printf(makefile->firsts, "%s ", rule->targets);
            has_goal = TRUE;
        }
    }
    return expand_words(makefile, includes->str);
}

static gboolean builds(const Rule *rule, const char *goal)
{
    for (gsize i = 0; rule->names[i] != NULL; i++) {
        const char *name = rule->names[i], *stem = strchr(name, '%');

        if (stem == NULL ? g_str_equal(name, goal)
                         : strncmp(name, goal, (gsize)(stem - name)) == 0 &&
                               g_str_has_suffix(goal, stem + 1))
            return TRUE;
    }
    return FALSE;
}

static void take_rule(CordonMakefile *makefile, Rule *rule, GPtrArray *goals, GString *commands)
{
    GStrv needs = expand_words(makefile, rule->prerequisites);
    g_autofree char *all = g_strjoinv(" ", needs);

    rule->taken = TRUE;
    assign(makefile, "<", needs[0] != NULL ? needs[0] : "", TRUE);
    assign(makefile, "^", all, TRUE);
    for (gsize i = 0; needs[i] != NULL; i++)
        g_ptr_array_add(goals, needs[i]);
    g_free(needs);

    g_autofree char *recipe = expand(makefile, rule->recipe->str, 0);
    g_auto(GStrv) lines = g_strsplit(recipe, "\n", -1);
    for (gsize i = 0; lines[i] != NULL; i++)
        g_string_append_printf(commands, "%s\n", lines[i] + strspn(lines[i], " \t@+-"));
}

/* Returns: whether some rule builds @goal. */
static gboolean take_goal(CordonMakefile *makefile, const char *goal, GPtrArray *goals,
                          GString *commands)
{
    gboolean known = FALSE;

    for (guint i = 0; i < makefile->rules->len; i++) {
        Rule *rule = makefile->rules->pdata[i];

        if (!charge(makefile, g_strv_length(rule->names)) || !builds(rule, goal))
            continue;
        known = TRUE;
        if (!rule->taken)
            take_rule(makefile, rule, goals, commands);
    }
    return known;
}

char *cordon_makefile_commands(CordonMakefile *makefile, const char *const *asked)
{
    g_autoptr(GPtrArray) goals = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) seen = cordon_change_path_table(NULL);
    g_autofree char *always = expand(makefile, makefile->always->str, 0);
    GString *commands = g_string_new(always);

    for (guint i = 0; i < makefile->rules->len; i++) {
        Rule *rule = makefile->rules->pdata[i];

        g_strfreev(rule->names);
        rule->names = expand_words(makefile, rule->targets);
        rule->taken = FALSE;
    }
    if (asked[0] == NULL || !take_goal(makefile, asked[0], goals, commands)) {
        g_autofree char *text = g_strconcat("$(.DEFAULT_GOAL) ", makefile->firsts->str, NULL);
        g_auto(GStrv) defaults = expand_words(makefile, text);

        for (gsize i = 0; defaults[i] != NULL; i++)
            g_ptr_array_add(goals, g_strdup(defaults[i]));
    }
    for (gsize i = 0; asked[i] != NULL; i++)
        g_ptr_array_add(goals, g_strdup(asked[i]));
    for (guint i = 0; i < goals->len && charge(makefile, 0); i++) {
        if (g_hash_table_add(seen, g_strdup(goals->pdata[i])))
            take_goal(makefile, goals->pdata[i], goals, commands);
    }
    return g_string_free(commands, FALSE);
}
