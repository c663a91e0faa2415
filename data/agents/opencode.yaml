version: 1
title: OpenCode
install:
  npm: opencode-ai
  native: opencode-linux-x64$BASELINE$MUSL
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
    allow:
      - POST api.anthropic.com/v1/messages
    setup: |
      models='"enabled_providers": ["anthropic"],'
  - variable: OPENAI_API_KEY
    host: api.openai.com
    allow:
      - POST api.openai.com/v1/responses
      - POST api.openai.com/v1/chat/completions
    setup: |
      models='"enabled_providers": ["openai"],'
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
  mkdir -p ~/.config/opencode
  cat >~/.config/opencode/opencode.json <<EOF
  {$models "permission": "allow", "share": "disabled", "snapshot": false}
  EOF
  # It installs its plugin kit from npm into this folder, unless it cannot write there.
  chmod a-w ~/.config/opencode
  if [ -e ~/.local/share/opencode/opencode.db ]; then
    if [ "$1" = run ]; then shift && set -- run --continue "$@"; else set -- --continue "$@"; fi
  fi
  exec opencode "$@"
moved:
  .config/opencode: $XDG_CONFIG_HOME/opencode
continue: [-c]
comfort:
  - .config/opencode/AGENTS.md
  - .config/opencode/agents
  - .config/opencode/commands
  - .config/opencode/skills
  - .agents/skills
history:
  - .local/share/opencode/opencode.db
  - .local/share/opencode/opencode.db-wal
