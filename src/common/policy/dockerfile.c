/*
 * Only enough is read to fetch the base images and to choose the context's files. A misreading
 * cannot let more in: the build then lacks something, and buildah says what.
 */
#include "policy/dockerfile.h"

#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#define VARIABLE "\\\\\\$|\\$(?|(\\w+)|\\{(\\w+)(?:(:?)([-+])((?:[^{}]|\\{[^{}]*\\})*+))?\\})"
#define HEREDOC \
    "(?:\"(?:[^\"\\\\]|\\\\.)*+\"|'[^']*+')(*SKIP)(*FAIL)|" \
    "(?<!\\S)\\d*<<(-?)([\"']?)([^\\s\"'<]+)\\2"

enum {
    FILE_MAX = 1024 * 1024,
    EXPANSION_MAX = 128 * 1024,
    ARGS_MAX = 256,
    IMAGES_MAX = 64,
    STAGES_MAX = 1024
};

char *cordon_build_path(const char *project, const char *path, GError **error)
{
    g_autofree char *full = g_canonicalize_filename(path, project);
    g_autofree char *shown = cordon_text_escape(path);

    if (cordon_path_is_within(full, project))
        return g_strdup(full + strlen(project) + (full[strlen(project)] == '/'));
    cordon_fail(error, "%s lies outside the project; move it in", shown);
    return NULL;
}

GBytes *cordon_build_read(const char *project, const char *path, GError **error)
{
    g_autofree char *inner = cordon_build_path(project, path, error);
    g_autofree char *shown = cordon_text_escape(path);
    cordon_autofd int root = open(project, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    GBytes *bytes = inner ? cordon_read_beneath(root, *inner ? inner : ".", FILE_MAX) : NULL;

    if (bytes || !inner)
        return bytes;
    if (errno == ELOOP || errno == EINVAL || errno == EFBIG)
        cordon_fail(error, "%s must be a regular file of at most 1 MiB, reached through no link",
                    shown);
    else
        cordon_fail_errno(error, "cannot read %s", shown);
    return NULL;
}

static gboolean fill_in(const GMatchInfo *match, GString *result, gpointer env)
{
    g_auto(GStrv) parts = g_match_info_fetch_all(match);
    guint count = g_strv_length(parts);
    const char *value = count > 1 ? g_environ_getenv(env, parts[1]) : "$";
    gboolean set = value && (*value || count < 5 || !*parts[2]);

    if (count == 5 && set == (*parts[3] == '+')) {
        g_autofree char *other = cordon_dockerfile_expand(parts[4], env);
        g_string_append(result, other);
    } else if (set) {
        g_string_append(result, value);
    }
    /* Each line could otherwise double the last. */
    return result->len > EXPANSION_MAX;
}

char *cordon_dockerfile_expand(const char *text, char **env)
{
    g_autoptr(GRegex) regex = g_regex_new(VARIABLE, G_REGEX_RAW, 0, NULL);
    char *result = g_regex_replace_eval(regex, text, -1, 0, 0, fill_in, env, NULL);

    return result ? result : g_strdup(text);
}

typedef struct {
    CordonDockerfile *file;
    const char *at; /* the next line */
    char escape;
    GStrv given, args;
    GPtrArray *stages; /* their names, "" for none */
    GRegex *heredoc;
} Reader;

static char *next_line(Reader *reader)
{
    gsize length = strcspn(reader->at, "\n");
    char *line = g_strndup(reader->at, length);

    reader->at += length + (reader->at[length] == '\n');
    return line;
}

/* Returns: the next instruction with its continuations joined; "" at the end. */
static char *next_instruction(Reader *reader)
{
    GString *joined = g_string_new(NULL);

    while (*reader->at) {
        g_autofree char *line = g_strchomp(next_line(reader));
        char first = line[strspn(line, " \t")];

        if (first == '\0' || first == '#')
            continue;
        g_string_append(joined, line);
        if (joined->str[joined->len - 1] != reader->escape)
            break;
        g_string_truncate(joined, joined->len - 1);
    }
    return g_strchug(g_string_free(joined, FALSE));
}

/* A script's `from os import path` is no instruction. */
static void pass_heredocs(Reader *reader, const char *instruction)
{
    g_autoptr(GMatchInfo) match = NULL;

    for (g_regex_match(reader->heredoc, instruction, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_auto(GStrv) parts = g_match_info_fetch_all(match);

        while (*reader->at) {
            g_autofree char *line = next_line(reader);

            if (g_str_equal(line + (*parts[1] ? strspn(line, "\t") : 0), parts[3]))
                break;
            g_string_append_printf(reader->file->commands, "%s\n", line);
        }
    }
}

static GStrv split(const char *text)
{
    return g_regex_split_simple("[ \\t]+", text, G_REGEX_RAW, 0);
}

static char *unquote(const char *word)
{
    char *plain = g_shell_unquote(word, NULL);

    return plain ? plain : g_strdup(word);
}

static gboolean same_name(gconstpointer a, gconstpointer b)
{
    return g_ascii_strcasecmp(a, b) == 0;
}

static void add_image(Reader *reader, const char *word)
{
    g_autofree char *plain = unquote(word);
    g_autofree char *image = cordon_dockerfile_expand(plain, reader->args);

    if (!image[strspn(image, G_CSET_DIGITS)] || g_str_equal(image, "scratch") ||
        g_ptr_array_find_with_equal_func(reader->stages, image, same_name, NULL) ||
        g_ptr_array_find_with_equal_func(reader->file->words, word, g_str_equal, NULL))
        return;
    g_ptr_array_add(reader->file->words, g_strdup(word));
    g_ptr_array_add(reader->file->images, g_steal_pointer(&image));
}

static void add_source(Reader *reader, const char *word)
{
    g_autofree char *path = g_canonicalize_filename(word + strspn(word, "/"), "/");

    if (!strstr(word, "://") && !g_str_has_prefix(word, "<<"))
        g_ptr_array_add(reader->file->sources, g_strdup(strchr(word, '$') ? "" : path + 1));
}

static void read_arg(Reader *reader, const char *rest)
{
    g_auto(GStrv) words = NULL;

    if (reader->stages->len > 0 || !g_shell_parse_argv(rest, NULL, &words, NULL))
        return;
    for (char **word = words; *word && g_strv_length(reader->args) < ARGS_MAX; word++) {
        g_autofree char *name = g_strndup(*word, strcspn(*word, "="));
        const char *given = g_environ_getenv(reader->given, name), *equals = strchr(*word, '=');
        g_autofree char *value = equals ? cordon_dockerfile_expand(equals + 1, reader->args) : NULL;

        if (given || value)
            reader->args = g_environ_setenv(reader->args, name, given ? given : value, TRUE);
    }
}

static void read_from(Reader *reader, char **words)
{
    gsize end = (gsize)(reader->at - reader->file->text->str);

    while (*words && g_str_has_prefix(*words, "--"))
        words++;
    if (*words)
        add_image(reader, *words);
    g_ptr_array_add(reader->stages, g_strdup(g_strv_length(words) == 3 ? words[2] : ""));
    g_array_append_val(reader->file->stages, end);
}

static void read_copy(Reader *reader, char **words)
{
    for (; *words && g_str_has_prefix(*words, "--"); words++) {
        if (g_str_has_prefix(*words, "--from=")) {
            add_image(reader, *words + strlen("--from="));
            return;
        }
    }

    g_autofree char *rest = g_strjoinv(" ", words);
    g_autoptr(json_t) list = json_loads(rest, 0, NULL);
    for (gsize i = 0; i + 1 < json_array_size(list); i++) {
        if (json_is_string(json_array_get(list, i)))
            add_source(reader, json_string_value(json_array_get(list, i)));
    }
    for (; !list && words[0] && words[1]; words++) {
        g_autofree char *plain = unquote(*words);
        add_source(reader, plain);
    }
}

static void read_mount(Reader *reader, const char *options)
{
    g_auto(GStrv) fields = g_strsplit(options, ",", -1);
    const char *type = g_environ_getenv(fields, "type"), *from = g_environ_getenv(fields, "from");
    const char *source = g_environ_getenv(fields, "source"), *src = g_environ_getenv(fields, "src");

    if (from)
        add_image(reader, from);
    else if (!type || g_str_equal(type, "bind"))
        add_source(reader, source ? source : src ? src : ".");
}

static void read_run(Reader *reader, char **words, const char *rest)
{
    for (; *words && g_str_has_prefix(*words, "--"); words++) {
        if (g_str_has_prefix(*words, "--mount="))
            read_mount(reader, *words + strlen("--mount="));
    }
    g_string_append_printf(reader->file->commands, "%s\n", rest);
}

static gboolean is_at_target(const Reader *reader, const char *target)
{
    return target && reader->stages->len > 0 &&
           same_name(reader->stages->pdata[reader->stages->len - 1], target);
}

static void read_instructions(Reader *reader, const char *target)
{
    while (*reader->at && reader->file->images->len <= IMAGES_MAX &&
           reader->stages->len <= STAGES_MAX) {
        g_autofree char *line = next_instruction(reader);
        g_auto(GStrv) words = split(line);
        const char *verb = words[0] ? words[0] : "", *rest = line + strlen(verb);
        gboolean copies = same_name(verb, "COPY") || same_name(verb, "ADD");

        if (same_name(verb, "FROM") && is_at_target(reader, target))
            return;
        if (same_name(verb, "FROM"))
            read_from(reader, words + 1);
        else if (same_name(verb, "ARG"))
            read_arg(reader, rest);
        else if (copies)
            read_copy(reader, words + 1);
        else if (same_name(verb, "RUN"))
            read_run(reader, words + 1, rest);
        if (copies || same_name(verb, "RUN"))
            pass_heredocs(reader, rest);
    }
}

static CordonDockerfile *dockerfile_new(const char *bytes, gsize size)
{
    CordonDockerfile *file = g_new(CordonDockerfile, 1);
    gsize mark = size >= 3 && memcmp(bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;

    *file = (CordonDockerfile){
        .text = g_string_sized_new(size),
        .stages = g_array_new(FALSE, FALSE, sizeof(gsize)),
        .words = g_ptr_array_new_with_free_func(g_free),
        .images = g_ptr_array_new_null_terminated(1, g_free, TRUE),
        .sources = g_ptr_array_new_with_free_func(g_free),
        .commands = g_string_new(NULL),
    };
    for (gsize i = mark; i < size; i++) {
        if (bytes[i] != '\r' || (i + 1 < size && bytes[i + 1] != '\n'))
            g_string_append_c(file->text, bytes[i]);
    }
    g_string_append_c(file->text, '\n');
    return file;
}

static GStrv last_of_each(const GPtrArray *args)
{
    GStrv env = NULL;

    for (guint i = 0; i < args->len; i++) {
        g_auto(GStrv) sides = g_strsplit(args->pdata[i], "=", 2);
        env = g_environ_setenv(env, sides[0], sides[1], TRUE);
    }
    return env;
}

static gboolean check(const Reader *reader, const CordonBuild *build, GError **error)
{
    const GString *text = reader->file->text;
    g_autofree char *name = cordon_text_escape(build->dockerfile);
    g_autofree char *target = cordon_text_escape(build->target ? build->target : "");

    if (strlen(text->str) < text->len)
        return cordon_fail(error, "%s is not text; save it as UTF-8", name);
    if (reader->stages->len == 0)
        return cordon_fail(error, "%s has no FROM line; add one", name);
    if (reader->file->images->len > IMAGES_MAX)
        return cordon_fail(error, "%s names more than %d images", name, IMAGES_MAX);
    if (reader->stages->len > STAGES_MAX)
        return cordon_fail(error, "%s has more than %d stages", name, STAGES_MAX);
    return !build->target || is_at_target(reader, build->target) ||
           cordon_fail(error, "%s has no stage \"%s\" to build", name, target);
}

/* The guest that builds is of the kind that will run the image. */
static GStrv platform_arguments(CordonArch arch)
{
    g_autoptr(GStrvBuilder) args = g_strv_builder_new();

    for (const char *const *side = CORDON_STRV("TARGET", "BUILD"); *side != NULL; side++) {
        g_autofree char *os = g_strconcat(*side, "OS=linux", NULL);
        g_autofree char *cpu = g_strconcat(*side, "ARCH=", cordon_arch_name(arch), NULL);

        g_strv_builder_add_many(args, os, cpu, NULL);
    }
    return g_strv_builder_end(args);
}

CordonDockerfile *cordon_dockerfile_parse(GBytes *bytes, const CordonBuild *build, CordonArch arch,
                                          GError **error)
{
    g_autoptr(CordonDockerfile) file =
        dockerfile_new(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    g_autoptr(GPtrArray) stages = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GRegex) heredoc = g_regex_new(HEREDOC, G_REGEX_RAW, 0, NULL);
    g_auto(GStrv) given = last_of_each(build->args);
    gboolean backtick = g_regex_match_simple("\\A(#\\h*\\w+\\h*=.*\\n)*#\\h*escape\\h*=\\h*`",
                                             file->text->str, G_REGEX_RAW | G_REGEX_CASELESS, 0);
    Reader reader = {
        .file = file,
        .at = file->text->str,
        .escape = backtick ? '`' : '\\',
        .given = given,
        .args = platform_arguments(arch),
        .stages = stages,
        .heredoc = heredoc,
    };

    read_instructions(&reader, build->target);
    g_strfreev(reader.args);
    return check(&reader, build, error) ? g_steal_pointer(&file) : NULL;
}

void cordon_dockerfile_free(CordonDockerfile *file)
{
    g_string_free(file->text, TRUE);
    g_array_unref(file->stages);
    g_ptr_array_unref(file->words);
    g_ptr_array_unref(file->images);
    g_ptr_array_unref(file->sources);
    g_string_free(file->commands, TRUE);
    g_free(file);
}
