version: 1
title: GitHub Copilot CLI
install:
  npm: "@github/copilot"
  native: "@github/copilot-linux${MUSL#-}-$CPU"
  run: |
    # unpack it, or it would at every start
    program=$(echo "$PREFIX"/node_modules/@github/copilot-linux*/copilot)
    rm "$PREFIX/bin/copilot"
    printf '#!/bin/sh\nCOPILOT_PKG_CACHE_HOME=%s exec %s "$@"\n' "$PREFIX" "$program" \
      >"$PREFIX/bin/copilot"
    chmod +x "$PREFIX/bin/copilot"
    COPILOT_SEA_EXTRACT_ONLY=1 "$PREFIX/bin/copilot"
    chmod -R a+rX "$PREFIX/pkg"
settings:
  max-requests: 20000
  max-upload: 20G
  max-tokens: 2000000000
  timeout: 24h
env:
  # Exactly "true" also answers the question whether to trust the folder.
  - COPILOT_ALLOW_ALL=true
  - COPILOT_AUTO_UPDATE=false
  - COPILOT_SETUP_TERMINAL=false
  - COPILOT_CLI_DISABLE_WEBSOCKET_RESPONSES=true
# GH_TOKEN is not taken unasked: it would go with whatever else a run grants on api.github.com.
keys:
  - variable: COPILOT_GITHUB_TOKEN
    # The first says which of the others serves the user's plan.
    host:
      - api.github.com
      - api.githubcopilot.com
      - api.individual.githubcopilot.com
      - api.business.githubcopilot.com
      - api.enterprise.githubcopilot.com
    allow:
      - GET api.github.com/copilot_internal/user
      # An organisation's policy arrives through these four.
      - GET api.github.com/copilot_internal/managed_settings
      - GET api.github.com/copilot_internal/content_exclusion
      - GET api.github.com/copilot_internal/team_customizations
      - GET api.github.com/copilot/mcp_registry
      - GET *.githubcopilot.com/models
      - POST *.githubcopilot.com/chat/completions
      - POST *.githubcopilot.com/responses
      - POST *.githubcopilot.com/v1/messages
      # The model "auto".
      - POST *.githubcopilot.com/auto
      - POST *.githubcopilot.com/models/session*
  - variable: OPENROUTER_API_KEY
    host: openrouter.ai
    allow:
      - POST openrouter.ai/api/v1/chat/completions
      - POST openrouter.ai/api/v1/responses
    env:
      - COPILOT_OFFLINE=true
    setup: export COPILOT_PROVIDER_BASE_URL=https://openrouter.ai/api/v1 COPILOT_PROVIDER_API_KEY="$OPENROUTER_API_KEY"
compatible:
  - paths: [/chat/completions, /responses, /v1/messages]
    from:
      - url: $COPILOT_PROVIDER_BASE_URL
        key: [$COPILOT_PROVIDER_BEARER_TOKEN, $COPILOT_PROVIDER_API_KEY]
    env:
      - COPILOT_OFFLINE=true
    setup: export COPILOT_PROVIDER_BASE_URL="$CORDON_BASE_URL"
local:
  env:
    - COPILOT_OFFLINE=true
  setup: |
    export COPILOT_PROVIDER_BASE_URL="$OPENAI_BASE_URL"
    set -- --model "$CORDON_MODEL" "$@"
    [ -z "$CORDON_CONTEXT" ] || export COPILOT_PROVIDER_MAX_PROMPT_TOKENS="$CORDON_CONTEXT"
start: |
  if [ -n "$CORDON_SESSION" ]; then
    set -- "--resume=$CORDON_SESSION" "$@"
  elif ls ~/.copilot/session-state/*/events.jsonl >/dev/null 2>&1; then
    set -- --continue "$@"
  fi
  exec copilot --allow-all --disable-client-telemetry --disable-builtin-mcps --no-remote-export "$@"
moved:
  .copilot: $COPILOT_HOME
resume: [-r]
comfort:
  - .copilot/copilot-instructions.md
  - .copilot/instructions
  - .copilot/agents
  - .copilot/skills
  - .agents/skills
project-files: [AGENTS.md, .github/copilot-instructions.md]
model-variables:
  - COPILOT_MODEL
  - COPILOT_PROVIDER_TYPE
  - COPILOT_PROVIDER_WIRE_API
  - COPILOT_PROVIDER_MODEL_ID
  - COPILOT_PROVIDER_WIRE_MODEL
leave:
  .copilot/installed-plugins: plugins are not copied; link their skills into ~/.copilot/skills
files:
  .copilot/settings.json:
    drop: [proxy*, trustedFolders, sandbox, ide, extraKnownMarketplaces, enabledPlugins]
    models: [model, subagents.agents.*.model]
    rules: deniedUrls
    commands: statusLine
    paths: skillDirectories.*
    # Its memory is kept by GitHub, where a hijacked agent could leave instructions.
    set: {memory: false, banner: never}
  # The user's own holds the token, where there is no keychain.
  .copilot/config.json:
    from: []
    set: {appTipShown: true}
  .copilot/mcp-config.json:
    mcp: mcpServers
history:
  - .copilot/session-state/*/events.jsonl
  - .copilot/session-state/*/workspace.yaml
  - .copilot/session-state/*/plan.md
  - .copilot/command-history-state.json
