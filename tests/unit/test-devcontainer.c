#include "policy/devcontainer-values.h"
#include "policy/dockerfile.h"
#include "policy/features.h"

#include "base/process.h"

#include <string.h>

static char *join(const GPtrArray *words)
{
    GString *text = g_string_new(NULL);

    for (guint i = 0; i < words->len; i++)
        g_string_append_printf(text, "<%s>", (const char *)words->pdata[i]);
    return g_string_free(text, FALSE);
}

static void test_dockerfile(void)
{
    static const char *const cases[][3] = {
        { "from --platform=$P a:1 as One\nFROM one\nFROM scratch", "<a:1>", "" },
        { "ARG V=1 W\nARG I=\"x:${V}\"\nFROM ${I}-${W:-w}${V:+v}$GIVEN", "<x:1-wv>", "" },
        { "FROM a:$TARGETOS-$TARGETARCH\nFROM b:$BUILDARCH", "<a:linux-arm64><b:arm64>", "" },
        { "ARG GIVEN=no\nFROM a:$GIVEN\nARG GIVEN=later", "<a:yes>", "" },
        { "FROM a\nRUN <<-'E' python3\nfrom os import path\n\tE\nCOPY x /", "<a>", "<x>" },
        { "FROM a\nRUN echo \"a <<b\" $((1<<2))\nCOPY x /", "<a>", "<x>" },
        { "FROM a\r\nCOPY --chown=1 ./x/ \\ \r\n# no\r\n\r\n /y* /to", "<a>", "<x><y*>" },
        { "# escape=`\nFROM `\n a\nADD [\"x y\", \"https://b/c\", \"/\"]", "<a>", "<x y>" },
        { "FROM a\nCOPY --from=b:1 x /\nCOPY --from=0 y /\nCOPY $Z . /", "<a><b:1>", "<><>" },
        { "FROM a\nRUN --mount=type=cache,target=/c --mount=src=../x,dst=/x y", "<a>", "<x>" },
    };
    g_autoptr(GPtrArray) args = g_ptr_array_new();
    const CordonBuild build = { .dockerfile = "f", .args = args };

    g_ptr_array_add(args, "GIVEN=yes");
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GBytes) bytes = g_bytes_new_static(cases[i][0], strlen(cases[i][0]));
        g_autoptr(CordonDockerfile) file =
            cordon_dockerfile_parse(bytes, &build, CORDON_ARCH_ARM64, NULL);
        g_autofree char *images = join(file->images), *sources = join(file->sources);

        g_assert_cmpstr(images, ==, cases[i][1]);
        g_assert_cmpstr(sources, ==, cases[i][2]);
    }
}

static GBytes *run(const char *project, const char *settings, GError **error)
{
    g_autoptr(json_t) written = json_loads(settings, 0, NULL);
    g_autoptr(json_t) filled =
        cordon_devcontainer_substitute(written, &(CordonVariables){ .project = project });
    g_autofree char *line =
        cordon_devcontainer_command(json_object_get(filled, CORDON_START_COMMAND));

    return cordon_run_checked(&(CordonSpawn){ .argv = CORDON_STRV("sh", "-ec", line) }, 4096,
                              error);
}

/* Whatever the project is called, and however a command quotes it, it is one word. */
static void test_commands(void)
{
    static const char *const forms[] = {
        "\"false; printf %s, ${containerWorkspaceFolder}\"",
        "\"printf %s, \\\"${localWorkspaceFolder}\\\"\"",
        "\": \\\\'; printf %s, '${containerWorkspaceFolder}'\"",
        "[\"printf\", \"%s,\", \"${containerWorkspaceFolder}\"]",
        "{\"a\": \"printf %s, ${containerWorkspaceFolder}\", \"b\": [\"true\"], \"c\": \"\"}",
    };
    g_autoptr(GRand) rand = g_rand_new_with_seed(1);

    for (gsize round = 0; round < 10 * G_N_ELEMENTS(forms); round++) {
        g_autofree char *settings =
            g_strdup_printf("{\"postStartCommand\": %s}", forms[round % G_N_ELEMENTS(forms)]);
        char project[] = "/......";

        for (char *at = project + 1; *at; at++)
            *at = "a '\"$\\;*(`"[g_rand_int_range(rand, 0, 10)];

        g_autofree char *expected = g_strconcat(project, ",", NULL);
        g_autoptr(GBytes) output = run(project, settings, NULL);
        g_assert_cmpstr(g_bytes_get_data(output, NULL), ==, expected);
    }
    g_assert_null(run("/", "{\"postStartCommand\": {\"a\": \"false\", \"b\": \"true\"}}", NULL));
}

static void add(GPtrArray *features, int number, json_t *about)
{
    g_autofree char *id = g_strdup_printf("r.test/f%d", number);

    g_assert_true(cordon_features_add(features, id, NULL, NULL));
    ((CordonFeature *)features->pdata[features->len - 1])->about = about;
}

static guint place_of(const GPtrArray *features, const char *name)
{
    guint place = 0;

    while (!g_str_has_prefix(((CordonFeature *)features->pdata[place])->id, name))
        place++;
    return place;
}

static void test_order(void)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(1);

    for (int round = 0; round < 100; round++) {
        g_autoptr(GPtrArray) features = cordon_features_new();
        g_autoptr(json_t) first = json_pack("[o]", json_sprintf("r.test/f%d:9", round % 8));

        /* Each waits for a later name, which is against the order of the alphabet. */
        for (int i = 0; i < 8; i++) {
            g_autofree char *other =
                g_strdup_printf("r.test/f%d", g_rand_int_range(rand, i + 1, 9));

            add(features, i,
                g_rand_boolean(rand)
                    ? json_pack("{s:[s], s:s}", "installsAfter", other, "other", other)
                    : json_pack("{s:{s:{}}, s:s}", "dependsOn", other, "other", other));
        }
        add(features, 8, json_object());
        g_assert_true(cordon_features_sort(features, first, NULL));
        for (guint i = 1; i < features->len; i++) {
            const CordonFeature *feature = features->pdata[i];
            g_assert_cmpuint(place_of(features, cordon_json_string(feature->about, "other")), <, i);
        }
    }

    g_autoptr(GPtrArray) circle = cordon_features_new();
    add(circle, 0, json_pack("{s:[s]}", "installsAfter", "r.test/f1"));
    add(circle, 1, json_pack("{s:[s]}", "installsAfter", "r.test/f0"));
    g_assert_false(cordon_features_sort(circle, NULL, NULL));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/devcontainer/dockerfile", test_dockerfile);
    g_test_add_func("/devcontainer/commands", test_commands);
    g_test_add_func("/devcontainer/order", test_order);
    return g_test_run();
}
