version: 1
title: Codex
install:
  npm: "@openai/codex"
settings:
  max-requests: 20000
  max-upload: 20G
  max-tokens: 2000000000
  timeout: 24h
# Declared as a provider of its own, it reads the key from a variable, shows no sign-in menu and
# does not try a WebSocket first.
keys:
  - variable: OPENAI_API_KEY
    host: api.openai.com
    allow:
      - POST api.openai.com/v1/responses
      - POST api.openai.com/v1/responses/compact
    setup: provider='name = "OpenAI", base_url = "https://api.openai.com/v1", env_key = "OPENAI_API_KEY"'
  - variable: CODEX_API_KEY
    host: api.openai.com
    allow:
      - POST api.openai.com/v1/responses
      - POST api.openai.com/v1/responses/compact
    setup: provider='name = "OpenAI", base_url = "https://api.openai.com/v1", env_key = "CODEX_API_KEY"'
  - variable: OPENROUTER_API_KEY
    host: openrouter.ai
    after-login: true
    allow:
      - POST openrouter.ai/api/v1/responses
    setup: provider='name = "OpenRouter", base_url = "https://openrouter.ai/api/v1", env_key = "OPENROUTER_API_KEY"'
compatible:
  - api: openai
    from:
      - file: .codex/config.toml
        chosen: model_provider
        url: model_providers.*.base_url
        key: model_providers.*.experimental_bearer_token
        key-variable: model_providers.*.env_key
      - file: .codex/config.toml
        url: openai_base_url
    setup: provider="name = \"Yours\", base_url = \"$CORDON_BASE_URL\", env_key = \"$CORDON_KEY_VARIABLE\""
local:
  setup: provider="name = \"Local\", base_url = \"$OPENAI_BASE_URL\""
login:
  sign-in: exec codex login --device-auth "$@"
  # It renews a login that it believes to be old, and goes by the date only if the token has none.
  renew: |
    sed -i -e 's/"last_refresh": *"[^"]*"/"last_refresh": "2001-01-01T00:00:00Z"/' \
      -e 's/"access_token": *"[^"]*"/"access_token": "expired"/' ~/.codex/auth.json
    codex exec --skip-git-repo-check -c 'web_search="disabled"' -c features.plugins=false \
      -c features.apps=false -c features.enable_request_compression=false 'Reply with OK.' || true
    ! grep -q 2001-01-01T ~/.codex/auth.json
  sign-in-allow:
    - auth.openai.com
  files:
    - .codex/auth.json
  allow:
    - POST chatgpt.com/backend-api/codex/responses
    - POST chatgpt.com/backend-api/codex/responses/compact
    - GET chatgpt.com/backend-api/codex/models
    - GET chatgpt.com/backend-api/wham/*
  setup: provider='name = "OpenAI", base_url = "https://chatgpt.com/backend-api/codex", requires_openai_auth = true'
start: |
  cat >>~/.codex/config.toml <<EOF
  model_provider = "cordon"
  model_providers.cordon = { $provider }
  ${CORDON_MODEL_JSON:+model = $CORDON_MODEL_JSON}
  ${CORDON_CONTEXT:+model_context_window = $CORDON_CONTEXT}
  EOF
  # It trusts a hook by its path and text on the host, which both differ here.
  if [ -e ~/.codex/hooks.json ] || grep -q '^"hooks"' ~/.codex/config.toml; then
    hooks=--dangerously-bypass-hook-trust
  fi
  resume=
  [ ! -d ~/.codex/sessions ] || resume="resume ${CORDON_SESSION:---last}"
  case $1 in
  exec | e) shift && set -- exec --skip-git-repo-check $resume "$@" ;;
  resume) ;;
  *) set -- $resume "$@" ;;
  esac
  exec codex $hooks "$@"
moved:
  .codex: $CODEX_HOME
continue: [resume --last]
resume: [resume]
host-commands: [mcp add, mcp remove]
comfort:
  - .codex/AGENTS.md
  - .codex/prompts
  - .codex/skills
  - .codex/AGENTS.override.md
  - .codex/rules
  - .agents/skills
project-files: [AGENTS.md, AGENTS.override.md]
leave:
  /etc/codex: the machine's settings are not copied; put what you need of them in ~/.codex
files:
  .codex/*.config.toml: &config
    drop:
      - model_provider*
      - oss_provider
      - "*_base_url"
      - approval_policy
      - sandbox_mode
      - web_search
      - profiles
      - sandbox_workspace_write
      - forced_*
      - "*_credentials_store"
      - projects
      - otel
      - log_dir
      - sqlite_home
      - marketplaces
    models: [model, review_model, model_context_window, model_auto_compact_token_limit]
    leave:
      default_permissions: Codex's own sandbox is off in the VM; keep files out with --hide
      plugins.*: plugins are not copied; link its skills into ~/.agents/skills
    commands: [notify, hooks.*.*.hooks.*]
    paths: ["*_file", model_catalog_json, agents.*.config_file, skills.config.*.path]
    mcp: mcp_servers
    mcp-headers: http_headers
    mcp-logins: .codex/.credentials.json
  .codex/config.toml:
    <<: *config
    set:
      approval_policy: never
      sandbox_mode: danger-full-access
      web_search: disabled
      check_for_update_on_startup: false
      analytics: {enabled: false}
      projects: {"{project}": {trust_level: trusted}}
      features:
        api_key_model_discovery: false
        apps: false
        daemon_auto_start: false
        enable_request_compression: false
        plugins: false
  .codex/hooks.json:
    commands: hooks.*.*.hooks.*
history:
  - .codex/sessions/*/*/*/*.jsonl
  - .codex/history.jsonl
