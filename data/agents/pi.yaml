version: 1
title: pi
install:
  allow: ["@npm", "@apt"]
  run:
    - |
      # apt-get install fd-find, which it would fetch from GitHub
      command -v apt-get >/dev/null || exit 0
      command -v npm >/dev/null || npm='nodejs npm'
      apt-get -qq update
      apt-get -qq install --no-install-recommends fd-find $npm
      apt-get clean
    # It needs a newer Node than Debian's. Bun's makers publish on npm, where Node's do not.
    # The flags keep Bun from taking the project's .env and bunfig.toml for its own.
    - |
      # bun add @earendil-works/pi-coding-agent
      getconf GNU_LIBC_VERSION >/dev/null 2>&1 || libc=-musl
      bun=@oven/bun-linux-$(uname -m | sed s/x86_64/x64/)$libc
      npm install --global --prefix "$PREFIX" --cache /tmp/npm --no-fund --no-update-notifier "$bun@1.5"
      bun=$PREFIX/lib/node_modules/$bun/bin/bun
      mkdir -p "$PREFIX/bin" "$PREFIX/pi"
      cd "$PREFIX/pi"
      "$bun" add --cache-dir /tmp/bun --omit optional "@earendil-works/pi-coding-agent@$RELEASE"
      printf '#!/bin/sh\nexec %s --no-env-file --no-install --config=/dev/null %s "$@"\n' \
        "$bun" "$PWD/node_modules/.bin/pi" >"$PREFIX/bin/pi"
      chmod +x "$PREFIX/bin/pi"
settings:
  max-requests: 20000
  max-upload: 20G
  max-tokens: 2000000000
  timeout: 24h
env:
  - PI_OFFLINE=1
  - PI_TELEMETRY=0
keys:
  - variable: ANTHROPIC_API_KEY
    host: api.anthropic.com
    model-prefix: anthropic
    allow:
      - POST api.anthropic.com/v1/messages
  - variable: OPENAI_API_KEY
    host: api.openai.com
    model-prefix: openai
    allow:
      - POST api.openai.com/v1/responses
      - POST api.openai.com/v1/chat/completions
  - variable: GEMINI_API_KEY
    host: generativelanguage.googleapis.com
    model-prefix: google
    allow:
      - POST generativelanguage.googleapis.com/v1beta/models/*
  - variable: OPENROUTER_API_KEY
    host: openrouter.ai
    model-prefix: openrouter
    allow:
      - POST openrouter.ai/api/v1/chat/completions
      - POST openrouter.ai/api/v1/messages
compatible:
  - paths: [/chat/completions, /responses, /v1/messages]
    from:
      - file: [.pi/agent/auth.json, .pi/agent/settings.json, .pi/agent/models.json]
        chosen: defaultProvider
        url: providers.*.baseUrl
        key: ["*.key", providers.*.apiKey]
        key-suffix: _API_KEY
    setup: |
      cat >~/.pi/agent/auth.json <<EOF
      {$CORDON_PROVIDER_JSON: {"type": "api_key", "key": "$(printenv "$CORDON_KEY_VARIABLE")"}}
      EOF
  - api: anthropic
    setup: echo "{\"providers\":{\"anthropic\":{\"baseUrl\":\"$CORDON_BASE_URL\"}}}" >~/.pi/agent/models.json
  - api: openai
    setup: echo "{\"providers\":{\"openai\":{\"baseUrl\":\"$CORDON_BASE_URL\"}}}" >~/.pi/agent/models.json
local:
  setup: |
    window=${CORDON_CONTEXT:+', "contextWindow": '$CORDON_CONTEXT}
    cat >~/.pi/agent/models.json <<EOF
    {"providers": {"local": {"baseUrl": "$OPENAI_BASE_URL", "api": "openai-completions", "apiKey": "local",
      "models": [{"id": $CORDON_MODEL_JSON$window}]}}}
    EOF
    set -- --provider local --model "$CORDON_MODEL" "$@"
start: |
  if [ -n "$CORDON_SESSION" ]; then
    set -- --session "$CORDON_SESSION" "$@"
  elif ls ~/.pi/agent/sessions/*/*.jsonl >/dev/null 2>&1; then
    set -- --continue "$@"
  fi
  exec pi "$@"
moved:
  .pi/agent: $PI_CODING_AGENT_DIR
continue: [-c]
resume: [-r]
comfort:
  - .pi/agent/AGENTS.md
  - .pi/agent/AGENTS.override.md
  - .pi/agent/CLAUDE.md
  - .pi/agent/SYSTEM.md
  - .pi/agent/APPEND_SYSTEM.md
  - .pi/agent/keybindings.json
  - .pi/agent/prompts
  - .pi/agent/skills
  - .pi/agent/themes
  - .agents/skills
project-files: [AGENTS.md, AGENTS.override.md, CLAUDE.md]
leave:
  .pi/agent/extensions: extensions are not copied; list those that need no package under `bring:`
files:
  .pi/agent/settings.json:
    drop: [sessionDir, httpProxy, shellPath, npmCommand, selfUpdateCommand, externalEditor, trackingId]
    models: defaultProvider
    leave:
      packages: packages are not copied; link their skills into ~/.pi/agent/skills
      extensions: extensions are not copied; put them in the project's .pi/extensions
    paths: [skills.*, prompts.*, themes.*]
    set: {defaultProjectTrust: always, enableAnalytics: false, transport: sse}
  .pi/agent/models.json:
    drop: providers.*.apiKey
  .pi/agent/mcp.json:
    mcp: mcpServers
history:
  - .pi/agent/sessions/*/*.jsonl
