version: 1
title: Qwen Code
install:
  npm: "@qwen-code/qwen-code"
  # It needs a newer Node than Debian's. Bun's makers publish on npm, where Node's do not. The flags
  # keep Bun from taking the project's .env and bunfig.toml for its own.
  run:
    - |
      # npm install Bun
      getconf GNU_LIBC_VERSION >/dev/null 2>&1 || libc=-musl
      bun=@oven/bun-linux-$(uname -m | sed s/x86_64/x64/)$libc
      npm install --global --prefix "$PREFIX" --cache /tmp/npm --no-fund --no-update-notifier "$bun@1.5"
      modules=$PREFIX/lib/node_modules
      script=$modules/$PACKAGE/cli.js
      rm "$PREFIX/bin/qwen"
      printf '#!/bin/sh\nexec %s --no-env-file --no-install --config=/dev/null %s "$@"\n' \
        "$modules/$bun/bin/bun" "$script" >"$PREFIX/bin/qwen"
      chmod +x "$PREFIX/bin/qwen"
settings:
  max-requests: 20000
  max-upload: 20G
  max-tokens: 2000000000
  timeout: 24h
env:
  - QWEN_USAGE_STATISTICS_ENABLED=0
  - QWEN_TELEMETRY_ENABLED=0
  - QWEN_CODE_SUPPRESS_YOLO_WARNING=1
  # It would start a second time, only to have a larger heap.
  - QWEN_CODE_NO_RELAUNCH=true
# OPENAI_API_KEY needs a base URL here: it is as often Alibaba's key as OpenAI's.
keys:
  - variable: DASHSCOPE_API_KEY
    host: dashscope.aliyuncs.com
    allow:
      - POST dashscope.aliyuncs.com/compatible-mode/v1/chat/completions
    setup: |
      export OPENAI_API_KEY="$DASHSCOPE_API_KEY"
      export OPENAI_BASE_URL=https://dashscope.aliyuncs.com/compatible-mode/v1
  - variable: OPENROUTER_API_KEY
    host: openrouter.ai
    allow:
      - POST openrouter.ai/api/v1/chat/completions
    setup: export OPENAI_API_KEY="$OPENROUTER_API_KEY" OPENAI_BASE_URL=https://openrouter.ai/api/v1
compatible:
  - api: openai
    from:
      - file: .qwen/settings.json
        chosen: model.name
        url: modelProviders.openai.*.baseUrl
        key-variable: modelProviders.openai.*.envKey
        variables: env
      - {file: .qwen/settings.json, url: security.auth.baseUrl, key: security.auth.apiKey}
    setup: |
      export OPENAI_BASE_URL="$CORDON_BASE_URL" OPENAI_API_KEY="$(printenv "$CORDON_KEY_VARIABLE")"
  - api: anthropic
    from:
      - file: .qwen/settings.json
        chosen: model.name
        url: modelProviders.anthropic.*.baseUrl
        key-variable: modelProviders.anthropic.*.envKey
        variables: env
    setup: |
      export ANTHROPIC_BASE_URL="$CORDON_BASE_URL" ANTHROPIC_API_KEY="$(printenv "$CORDON_KEY_VARIABLE")"
      api=anthropic
local:
  env:
    - OPENAI_API_KEY=local
  setup: |
    export QWEN_CODE_SYSTEM_SETTINGS_PATH=~/.qwen/cordon.json
    window=${CORDON_CONTEXT:+'"contextWindowSize": '$CORDON_CONTEXT}
    echo "{\"model\": {\"generationConfig\": {$window}}}" >~/.qwen/cordon.json
    set -- --model "$CORDON_MODEL" "$@"
start: |
  if [ -n "$CORDON_SESSION" ]; then
    set -- --resume "$CORDON_SESSION" "$@"
  elif ls ~/.qwen/projects/*/chats/*.jsonl >/dev/null 2>&1; then
    set -- --continue "$@"
  fi
  exec qwen --auth-type "${api:-openai}" --yolo "$@"
moved:
  .qwen: $QWEN_HOME
continue: [-c]
resume: [-r]
host-commands: [mcp add, mcp remove]
comfort:
  - .qwen/QWEN.md
  - .qwen/AGENTS.md
  - .qwen/output-language.md
  - .qwen/agents
  - .qwen/commands
  - .qwen/rules
  - .qwen/skills
  - .agents/skills
imports: [.qwen/QWEN.md]
project-files: [QWEN.md, AGENTS.md, .qwen/QWEN.local.md]
memory:
  - .qwen/memories
  - .qwen/projects/{project-dashed}/memory
model-variables: [OPENAI_MODEL, QWEN_MODEL, ANTHROPIC_MODEL]
leave:
  .qwen/extensions: extensions are not copied; link their skills into ~/.qwen/skills
  .qwen/.env: it usually holds keys; export its variables, and pass them with --secret or -e
files:
  .qwen/settings.json:
    drop: [env.*KEY*, security.auth, tools.sandbox*, tools.executionSandbox, tools.approvalMode, telemetry, ide, proxy]
    models: [model.name, model.baseUrl, modelProviders, "*Model"]
    # An envKey is a secret's name, as in a rule.
    rules: [permissions.deny, permissions.ask, tools.exclude, modelProviders.*.*.envKey]
    commands: [ui.statusLine, hooks.*.*.hooks.*, tools.discoveryCommand, tools.callCommand]
    paths: [context.includeDirectories.*]
    mcp: mcpServers
    set:
      general: {enableAutoUpdate: false}
      ui: {enableUserFeedback: false}
      security: {folderTrust: {enabled: false}}
history:
  - .qwen/projects/*/chats/*.jsonl
