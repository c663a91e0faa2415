/*
 * Every field that is passed to a local server. One that is not listed is dropped. One that is
 * known to reach past inference is refused instead, because the client relies on its effect.
 *
 * Left out on purpose: keep_alive, options.num_ctx and the other options that reload the model
 * for everyone. Ordinary clients send those unasked, and work without them.
 */
#include "gateway/bridge/schema.h"

#define PLAIN(names) \
    { \
        names, CORDON_FIELD_PLAIN, NULL \
    }
#define FIELD(names, kind) \
    { \
        names, CORDON_FIELD_##kind, NULL \
    }
#define NESTED(names, kind, table) \
    { \
        names, CORDON_FIELD_##kind, table \
    }
#define MORE(table) \
    { \
        "", CORDON_FIELD_MORE, table \
    }
#define TABLE(...) ((const CordonField[]){ __VA_ARGS__, { 0 } })
#define OBJECT(names, ...) NESTED(names, OBJECT, TABLE(__VA_ARGS__))

static const CordonField every_request[] = {
    PLAIN("model stream"),
    /* Files, other models, peers and templates on the host. */
    FIELD("adapters draft_model lora chat_template mm_processor_kwargs media_io_kwargs "
          "kv_transfer_params logits_processors",
          REFUSED),
    /* Tools that the server runs. */
    FIELD("integrations mcp_servers web_search_options container", REFUSED),
    /* State that outlives the request, or belongs to other clients. */
    FIELD("previous_response_id conversation ttl id_slot", REFUSED),
    FIELD("store background", FALSE),
    /* It overrides the token limit that was asked for. */
    FIELD("n_predict", REFUSED),
    OBJECT("chat_template_kwargs", PLAIN("enable_thinking reasoning_effort"), FIELD("*", REFUSED)),
    { 0 },
};

static const CordonField sampling[] = {
    PLAIN("temperature top_p top_k min_p typical_p seed stop presence_penalty frequency_penalty "
          "repeat_penalty repetition_penalty repeat_last_n"),
    { 0 },
};

static const CordonField function[] = {
    PLAIN("type name description strict index"),
    FIELD("parameters input_schema", SCHEMA),
    FIELD("arguments", DATA),
    OBJECT("format", PLAIN("type syntax definition")),
    NESTED("function custom", OBJECT, function),
    { 0 },
};

/* Only tools that the client runs. A namespace is a named group of those. */
static const CordonField tools[] = {
    NESTED("- function custom", OBJECT, function),
    OBJECT("namespace", PLAIN("type name description"), NESTED("tools", TYPED, tools)),
    { 0 },
};

static const CordonField with_tools[] = {
    NESTED("tools", TYPED, tools),
    NESTED("tool_choice", CONTENT,
           TABLE(OBJECT("auto any none tool function custom", PLAIN("disable_parallel_tool_use"),
                        MORE(function)))),
    PLAIN("parallel_tool_calls"),
    MORE(every_request),
    { 0 },
};

static const CordonField output_format[] = {
    PLAIN("type name description strict"),
    FIELD("schema", SCHEMA),
    NESTED("json_schema", OBJECT, output_format),
    { 0 },
};

/* A uuid or a file id names media that someone else sent. */
static const CordonField every_part[] = {
    PLAIN("type"),
    FIELD("uuid file_id file_url", REFUSED),
    { 0 },
};

static const CordonField media[] = {
    FIELD("url", URL),
    PLAIN("detail format filename"),
    FIELD("data file_data", BASE64),
    MORE(every_part),
    { 0 },
};

static const CordonField openai_parts[] = {
    OBJECT("text input_text output_text summary_text reasoning_text refusal", PLAIN("text refusal"),
           MORE(every_part)),
    OBJECT("image_url input_image audio_url video_url input_audio file input_file",
           NESTED("image_url audio_url video_url input_audio file", URL, media), MORE(media)),
    { 0 },
};

static const CordonField message[] = {
    PLAIN("role name tool_call_id tool_name reasoning reasoning_content thinking"),
    NESTED("content", CONTENT, openai_parts),
    OBJECT("tool_calls", PLAIN("id"), MORE(function)),
    FIELD("images", BASE64),
    { 0 },
};

static const CordonField openai_generation[] = {
    PLAIN("max_tokens max_completion_tokens n logprobs top_logprobs"),
    FIELD("logit_bias", DATA),
    OBJECT("stream_options", PLAIN("include_usage")),
    NESTED("response_format", OBJECT, output_format),
    MORE(sampling),
    { 0 },
};

const CordonField cordon_schema_chat[] = {
    NESTED("messages", OBJECT, message),
    PLAIN("reasoning_effort"),
    OBJECT("reasoning", PLAIN("effort")),
    MORE(openai_generation),
    MORE(with_tools),
    { 0 },
};

const CordonField cordon_schema_completions[] = {
    PLAIN("prompt suffix echo"),
    MORE(openai_generation),
    MORE(every_request),
    { 0 },
};

const CordonField cordon_schema_embeddings[] = {
    PLAIN("input encoding_format dimensions"),
    MORE(every_request),
    { 0 },
};

static const CordonField response_items[] = {
    OBJECT("- message reasoning", PLAIN("type id status role encrypted_content"),
           NESTED("content summary", CONTENT, openai_parts)),
    OBJECT("function_call custom_tool_call function_call_output custom_tool_call_output",
           PLAIN("type id status call_id name namespace arguments input"),
           NESTED("output", CONTENT, openai_parts)),
    /* Traces of a hosted model, in a conversation that began there; and what items.c has moved. */
    FIELD("web_search_call image_generation_call compaction context_compaction "
          "configuration_update tool_search_call tool_search_output additional_tools",
          SKIPPED),
    { 0 },
};

const CordonField cordon_schema_responses[] = {
    NESTED("input", CONTENT, response_items),
    PLAIN("instructions max_output_tokens truncation"),
    OBJECT("reasoning", PLAIN("effort summary")),
    OBJECT("text", PLAIN("verbosity"), NESTED("format", OBJECT, output_format)),
    MORE(sampling),
    MORE(with_tools),
    { 0 },
};

static const CordonField anthropic_sources[] = {
    OBJECT("base64", PLAIN("type media_type"), FIELD("data", BASE64), FIELD("url", REFUSED)),
    { 0 },
};

static const CordonField anthropic_blocks[] = {
    OBJECT("text thinking redacted_thinking", PLAIN("type text thinking signature data")),
    OBJECT("image", NESTED("source", TYPED, anthropic_sources), MORE(every_part)),
    OBJECT("document", PLAIN("title context"), MORE(every_part),
           NESTED("source", TYPED,
                  TABLE(OBJECT("text", PLAIN("type media_type data")), MORE(anthropic_sources)))),
    OBJECT("tool_use", PLAIN("type id name"), FIELD("input", DATA)),
    OBJECT("tool_result", PLAIN("type tool_use_id is_error"),
           NESTED("content", CONTENT, anthropic_blocks)),
    OBJECT("tool_reference", PLAIN("type tool_name")),
    FIELD("server_tool_use web_search_tool_result web_fetch_tool_result tool_search_tool_result "
          "advisor_tool_result",
          SKIPPED),
    { 0 },
};

const CordonField cordon_schema_messages[] = {
    OBJECT("messages", PLAIN("role"), NESTED("content", CONTENT, anthropic_blocks)),
    NESTED("system", CONTENT, anthropic_blocks),
    PLAIN("max_tokens stop_sequences"),
    OBJECT("thinking", PLAIN("type budget_tokens")),
    OBJECT("output_config", PLAIN("effort"), NESTED("format", OBJECT, output_format)),
    MORE(sampling),
    MORE(with_tools),
    { 0 },
};

/* Ollama's chat, generate and embed. Its "template" would be run on the host, so it is refused. */
const CordonField cordon_schema_ollama[] = {
    NESTED("messages", OBJECT, message),
    PLAIN("prompt suffix system context raw think logprobs top_logprobs input truncate dimensions"),
    FIELD("images", BASE64),
    FIELD("format", SCHEMA),
    FIELD("template", REFUSED),
    OBJECT("options", PLAIN("num_predict num_keep"), MORE(sampling)),
    MORE(with_tools),
    { 0 },
};
