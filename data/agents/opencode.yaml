version: 1
title: OpenCode
install:
  npm: opencode-ai
  native: opencode-linux-$CPU$BASELINE$MUSL
settings:
  max-requests: 20000
  max-upload: 20G
  max-tokens: 2000000000
  timeout: 24h
env:
  - OPENCODE_DISABLE_MODELS_FETCH=1
  - OPENCODE_DISABLE_AUTOUPDATE=1
  - OPENCODE_DISABLE_LSP_DOWNLOAD=1
  - OPENCODE_DISABLE_DEFAULT_PLUGINS=1
# Only the provider in use is enabled, or it may pick a hosted model of its own.
keys:
  - variable: ANTHROPIC_API_KEY
    host: api.anthropic.com
    model-prefix: anthropic/
    allow:
      - POST api.anthropic.com/v1/messages
    setup: |
      models='"enabled_providers": ["anthropic"],'
  - variable: OPENAI_API_KEY
    host: api.openai.com
    model-prefix: openai/
    allow:
      - POST api.openai.com/v1/responses
      - POST api.openai.com/v1/chat/completions
    setup: |
      models='"enabled_providers": ["openai"],'
  - variable: OPENROUTER_API_KEY
    host: openrouter.ai
    model-prefix: openrouter/
    after-login: true
    allow:
      - POST openrouter.ai/api/v1/chat/completions
    setup: |
      models='"enabled_providers": ["openrouter"],'
compatible:
  - paths: [/chat/completions, /responses, /messages]
    from:
      - file: &files
          - .config/opencode/config.json
          - .config/opencode/opencode.json
          - .config/opencode/opencode.jsonc
          - .opencode-config.json
          - .opencode/opencode.json
          - .opencode/opencode.jsonc
        chosen: model
        url: provider.*.options.baseURL
        key: provider.*.options.apiKey
        key-suffix: _API_KEY
    setup: |
      models="\"enabled_providers\": [$CORDON_PROVIDER_JSON],"
      export OPENCODE_CONFIG_CONTENT="{\"provider\": {$CORDON_PROVIDER_JSON: {\"options\":
        {\"baseURL\": \"$CORDON_BASE_URL\", \"apiKey\": \"{env:$CORDON_KEY_VARIABLE}\"}}}}"
  - api: anthropic
    from:
      - {file: *files, url: provider.anthropic.options.baseURL, key: provider.anthropic.options.apiKey}
    setup: |
      models='"enabled_providers": ["anthropic"],'
      [ "$CORDON_KEY_VARIABLE" != ANTHROPIC_AUTH_TOKEN ] ||
        bearer='"headers": {"Authorization": "Bearer {env:ANTHROPIC_AUTH_TOKEN}"},'
      export OPENCODE_CONFIG_CONTENT="{\"provider\": {\"anthropic\": {\"options\": {$bearer
        \"baseURL\": \"$CORDON_BASE_URL/v1\", \"apiKey\": \"{env:$CORDON_KEY_VARIABLE}\"}}}}"
  - api: openai
    from:
      - {file: *files, url: provider.openai.options.baseURL, key: provider.openai.options.apiKey}
    setup: |
      models='"enabled_providers": ["openai"],'
      export OPENCODE_CONFIG_CONTENT="{\"provider\": {\"openai\": {\"options\":
        {\"baseURL\": \"$CORDON_BASE_URL\", \"apiKey\": \"{env:$CORDON_KEY_VARIABLE}\"}}}}"
local:
  setup: |
    models=$(cat <<EOF
    "enabled_providers": ["local"], "model": "local/${CORDON_MODEL_JSON#?},
    "provider": {"local": {"npm": "@ai-sdk/openai-compatible",
      "options": {"baseURL": "$OPENAI_BASE_URL"}, "models": {$CORDON_MODEL_JSON: {}}}},
    EOF
    )
login:
  sign-in: exec opencode auth login "$@"
  files:
    - .local/share/opencode/auth.json
  allow:
    - GET,POST opencode.ai/inference/*
    - GET,POST opencode.ai/zen/*
start: |
  # It reads config.json, opencode.json and opencode.jsonc, each over the one before.
  cat >~/.config/opencode/opencode.jsonc <<EOF
  {$models "share": "disabled", "snapshot": false}
  EOF
  # It installs its plugin kit from npm into this folder, unless it cannot write there.
  chmod a-w ~/.config/opencode
  if [ -e ~/.local/share/opencode/opencode.db ]; then
    if [ "$1" = run ]; then shift && set -- run --continue "$@"; else set -- --continue "$@"; fi
  fi
  exec opencode "$@"
moved:
  .config/opencode: $XDG_CONFIG_HOME/opencode
  .local/share: $XDG_DATA_HOME
  # It reads these two as well as the usual ones.
  .opencode: $OPENCODE_CONFIG_DIR
  .opencode-config.json: $OPENCODE_CONFIG
continue: [-c]
comfort:
  - .config/opencode/AGENTS.md
  - .config/opencode/agents
  - .config/opencode/commands
  - .config/opencode/skills
  - .config/opencode/agent
  - .config/opencode/command
  - .config/opencode/themes
  - .agents/skills
  - .claude/CLAUDE.md
  - .claude/skills
project-files: [AGENTS.md]
leave:
  .config/opencode/plugins: &code it needs OpenCode's plugin kit; put it in the project's .opencode, and add --allow @npm
  .config/opencode/plugin: *code
  .config/opencode/tools: *code
files:
  # The last rule that matches wins, so this comes before the user's.
  .config/opencode/config.json:
    from: []
    set: {permission: {"*": allow}}
  .config/opencode/opencode.json:
    from:
      - .config/opencode/config.json
      - .config/opencode/opencode.json
      - .config/opencode/opencode.jsonc
      - .opencode-config.json
      - .opencode/opencode.json
      - .opencode/opencode.jsonc
    drop:
      - "*abled_providers"
      - provider.*.api
      - provider.*.options
      - provider.*.models.*.provider
      - server
    models: [model, small_model, agent.*.model, command.*.model]
    leave:
      plugin: it comes from npm; list it in the project's opencode.json, and add --allow @npm
    rules: [permission, tools, agent.*.permission, agent.*.tools]
    commands: [formatter.*, lsp.*]
    paths: [instructions.*, skills.paths.*]
    mcp: mcp
    mcp-logins: .local/share/opencode/mcp-auth.json
  .config/opencode/tui.json:
    drop: plugin
history:
  - .local/share/opencode/opencode.db
  - .local/share/opencode/opencode.db-wal
