#include "gateway/bridge/meter.h"

#include <string.h>

#define WORD "data: {\"choices\":[{\"delta\":{\"content\":\"a\"}}],\"usage\":null}\n\n"

static const struct {
    const char *name;
    CordonApi api;
    guint64 input, output;
    const char *reply;
} cases[] = {
    { "/meter/openai-stream", CORDON_API_OPENAI, 40, 7,
      ": reading\n\n" WORD WORD WORD WORD
      "data: {\"usage\":{\"prompt_tokens\":40,\"completion_tokens\":7}}\n\ndata: [DONE]\n\n" },
    { "/meter/indented", CORDON_API_OPENAI, 3, 4,
      "{\n \"usage\": {\n  \"prompt_tokens\": 3,\n  \"completion_tokens\": 4\n }\n}" },
    { "/meter/responses", CORDON_API_RESPONSES, 9, 2,
      "event: response.completed\r\ndata: {\"response\":{\"usage\":{\"input_tokens\":9,"
      "\"input_tokens_details\":{\"cached_tokens\":8},\"output_tokens\":2}}}\r\n\r\n" },
    { "/meter/last-value-wins", CORDON_API_ANTHROPIC, 40, 6,
      "data: {\"message\":{\"usage\":{\"input_tokens\":5,\"output_tokens\":1}}}\n\n" WORD WORD WORD
      "data: {\"usage\":{\"input_tokens\":40,\"output_tokens\":6}}\n\ndata: {}\n\n" },
    { "/meter/cached-input", CORDON_API_ANTHROPIC, 40, 6,
      "data: {\"message\":{\"usage\":{\"input_tokens\":1,\"cache_read_input_tokens\":39}}}\n\n"
      "data: {\"usage\":{\"output_tokens\":6}}\n\n" },
    { "/meter/ollama", CORDON_API_OLLAMA, 31, 1200,
      "{\"done\":false}\n{\"done\":true,\"prompt_eval_count\":31,\"eval_count\":1200}\n" },
    { "/meter/gemini", CORDON_API_GEMINI, 8, 15,
      "[{\"usageMetadata\": {\"promptTokenCount\": 8}},\r\n{\"usageMetadata\": "
      "{\"promptTokenCount\": 8, \"candidatesTokenCount\": 5, \"thoughtsTokenCount\": 10}}]" },
    { "/meter/text-cannot-pose-as-counts", CORDON_API_OLLAMA, 0, 9,
      "{\"eval_count\":9,\"response\":\"\\\"eval_count\\\":1\",\"x\\\"eval_count\":1}" },
    { "/meter/cancelled-is-estimated", CORDON_API_OPENAI, 100, 4, WORD WORD WORD WORD },
    { "/meter/short-stream-is-estimated", CORDON_API_OPENAI, 100, 2, WORD "data: [DONE]\n\n" },
    { "/meter/error-costs-nothing", CORDON_API_OPENAI, 0, 0, "{\"error\":\"no\"}" },
};

static void test_counts_whatever_the_pieces(gconstpointer data)
{
    gsize index = GPOINTER_TO_SIZE(data), size = strlen(cases[index].reply);

    for (gsize step = 1; step <= size; step++) {
        g_autoptr(CordonMeter) meter = cordon_meter_new(cases[index].api, 400);

        for (gsize done = 0; done < size; done += step)
            cordon_meter_feed(meter, cases[index].reply + done, MIN(step, size - done));

        CordonTokens tokens = cordon_meter_finish(meter, FALSE);
        g_assert_cmpuint(tokens.input, ==, cases[index].input);
        g_assert_cmpuint(tokens.output, ==, cases[index].output);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++)
        g_test_add_data_func(cases[i].name, GSIZE_TO_POINTER(i), test_counts_whatever_the_pieces);
    return g_test_run();
}
