version: 1
title: Cline
install:
  # The program itself. The package "cline" adds a launcher and hundreds of libraries.
  npm: "@cline/cli-linux-$CPU"
settings:
  max-requests: 20000
  max-upload: 20G
  max-tokens: 2000000000
  timeout: 24h
env:
  - CLINE_TELEMETRY_DISABLED=1
  - CLINE_NO_AUTO_UPDATE=1
  - CLINE_DISABLE_CLINE_PASS_NOTICE=1
keys:
  - variable: ANTHROPIC_API_KEY
    host: api.anthropic.com
    allow:
      - POST api.anthropic.com/v1/messages
    setup: set -- --provider anthropic "$@"
  - variable: OPENROUTER_API_KEY
    host: openrouter.ai
    after-login: true
    allow:
      - POST openrouter.ai/api/v1/chat/completions
    setup: set -- --provider openrouter "$@"
compatible:
  - api: anthropic
    from:
      - file: .cline/data/settings/providers.json
        url: providers.anthropic.settings.baseUrl
        key: providers.anthropic.settings.apiKey
    setup: |
      export ANTHROPIC_API_KEY="$(printenv "$CORDON_KEY_VARIABLE")"
      [ "$CORDON_KEY_VARIABLE" != ANTHROPIC_AUTH_TOKEN ] ||
        bearer=", \"headers\": {\"Authorization\": \"Bearer $ANTHROPIC_API_KEY\"}"
      # Only this file can name the URL. The user's model is there already.
      file=~/.cline/data/settings/providers.json
      model=$(grep -so '"model": *"[^"\\]*"' $file | sed 's/^/, /')
      mkdir -p "${file%/*}"
      cat >$file <<EOF
      {"version": 1, "providers": {"anthropic": {"updatedAt": "2026-01-01T00:00:00Z", "tokenSource": "manual",
        "settings": {"provider": "anthropic", "baseUrl": "$CORDON_BASE_URL/v1"$bearer$model}}}}
      EOF
      set -- --provider anthropic "$@"
  - api: openai
    from:
      - file: .cline/data/settings/providers.json
        chosen: lastUsedProvider
        url: providers.*.settings.baseUrl
        key: providers.*.settings.apiKey
    # It insists on a model here, which its own --model replaces.
    setup: |
      provider=${CORDON_PROVIDER_JSON:-'"openai-compatible"'}
      model=$(grep -FsA2 "$provider: {" ~/.cline/cordon.json | sed -n 's/^ *"model": "\(.*\)"$/\1/p')
      cline auth -p openai-compatible -b "$CORDON_BASE_URL" -k "$(printenv "$CORDON_KEY_VARIABLE")" \
        -m "${model:-gpt-4o}" >/dev/null
local:
  setup: cline auth -p openai-compatible -b "$OPENAI_BASE_URL" -k local -m "$CORDON_MODEL" >/dev/null
login:
  sign-in: exec cline auth "$@"
  renew: |
    file=~/.cline/data/settings/providers.json
    sed -i 's/"expiresAt": *[0-9][0-9]*/"expiresAt": 1/' $file
    cline 'Reply with OK.' || true
    grep -q '"expiresAt": *[0-9][0-9]' $file
  sign-in-allow:
    - api.cline.bot
    - api.workos.com
  files:
    - .cline/data/settings/providers.json
  allow:
    - GET api.cline.bot
    - POST api.cline.bot/api/v1/chat/completions
start: |
  exec cline --auto-approve true "$@"
moved:
  .cline/data: $CLINE_DATA_DIR
  .cline: $CLINE_DIR
comfort:
  - .cline/rules
  - .cline/skills
  - .agents/skills
  - .cline/workflows
  - .cline/agents
  - .cline/hooks
  - Documents/Cline/Rules
  - Documents/Cline/Workflows
  - Documents/Cline/Hooks
leave:
  .cline/plugins: plugins are not copied; link their skills into ~/.cline/skills
files:
  .cline/data/settings/global-settings.json:
    rules: [disabledTools]
    set: {telemetryOptOut: true}
  .cline/data/settings/providers.json:
    only:
      - version
      - providers.anthropic.updatedAt
      - providers.anthropic.settings.provider
      - providers.anthropic.settings.model
      - providers.anthropic.settings.reasoning
  # For the setup of an OpenAI-compatible URL.
  .cline/cordon.json:
    from: .cline/data/settings/providers.json
    only: providers.*.settings.model
  .cline/data/settings/cline_mcp_settings.json:
    mcp: mcpServers
history:
  - .cline/data/sessions/*/*.json
  - .cline/data/db/sessions.db*
