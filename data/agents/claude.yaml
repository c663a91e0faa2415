version: 1
title: Claude Code
install:
  npm: "@anthropic-ai/claude-code"
  native: "@anthropic-ai/claude-code-linux-$CPU$MUSL"
settings:
  max-requests: 20000
  max-upload: 20G
  max-tokens: 2000000000
  timeout: 24h
env:
  - IS_SANDBOX=1
  - CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1
  - CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL=1
  - CLAUDE_CODE_GZIP_REQUEST_BODIES=0
  - DISABLE_INSTALLATION_CHECKS=1
keys:
  - variable: ANTHROPIC_API_KEY
    host: api.anthropic.com
    allow:
      - POST api.anthropic.com/v1/messages
      - POST api.anthropic.com/v1/messages/count_tokens
      # An organisation's policy arrives through these two.
      - GET api.anthropic.com/api/claude_code/settings
      - GET api.anthropic.com/api/claude_code/policy_limits
  - variable: OPENROUTER_API_KEY
    host: openrouter.ai
    after-login: true
    allow:
      - POST openrouter.ai/api/v1/messages
      - POST openrouter.ai/api/v1/messages/count_tokens
    setup: export ANTHROPIC_BASE_URL=https://openrouter.ai/api ANTHROPIC_AUTH_TOKEN="$OPENROUTER_API_KEY"
compatible:
  - api: anthropic
    from:
      - file: .claude/settings.json
        url: env.ANTHROPIC_BASE_URL
        key: [env.ANTHROPIC_AUTH_TOKEN, env.ANTHROPIC_API_KEY]
        key-command: apiKeyHelper
    setup: |
      export ANTHROPIC_BASE_URL="$CORDON_BASE_URL"
      [ "$CORDON_KEY_VARIABLE" = ANTHROPIC_API_KEY ] ||
        export ANTHROPIC_AUTH_TOKEN="$(printenv "$CORDON_KEY_VARIABLE")"
local:
  env:
    - ANTHROPIC_AUTH_TOKEN=local
  setup: |
    export ANTHROPIC_MODEL="$CORDON_MODEL" CLAUDE_CODE_SUBAGENT_MODEL="$CORDON_MODEL"
    for size in HAIKU SONNET OPUS; do export "ANTHROPIC_DEFAULT_${size}_MODEL=$CORDON_MODEL"; done
    [ -z "$CORDON_CONTEXT" ] || export CLAUDE_CODE_MAX_CONTEXT_TOKENS="$CORDON_CONTEXT"
login:
  sign-in: exec claude auth login "$@"
  # It renews a token only when it needs one that has expired.
  renew: |
    sed -i 's/"expiresAt": *[0-9]*/"expiresAt":1/' ~/.claude/.credentials.json
    claude --model haiku --max-turns 1 -p 'Reply with OK.' || true
    grep -q '"expiresAt": *[0-9][0-9]' ~/.claude/.credentials.json
  sign-in-allow:
    - platform.claude.com
    - GET api.anthropic.com/api/*
  files:
    - .claude/.credentials.json
  allow:
    - POST api.anthropic.com/v1/messages
    - POST api.anthropic.com/v1/messages/count_tokens
    - GET api.anthropic.com/api/claude_code/settings
    - GET api.anthropic.com/api/claude_code/policy_limits
    - GET api.anthropic.com/api/oauth/profile
    - GET api.anthropic.com/api/oauth/usage
start: |
  # It asks about a key whose end it has not seen before.
  sed -i "s/CORDON_END_OF_KEY/$(printf %s "$ANTHROPIC_API_KEY" | tail -c 20)/" ~/.claude.json
  set -- --settings ~/.claude/cordon.json "$@"
  if [ -n "$CORDON_SESSION" ]; then
    set -- --resume "$CORDON_SESSION" "$@"
  elif ls ~/.claude/projects/*/*.jsonl >/dev/null 2>&1; then
    set -- --continue "$@"
  fi
  exec claude --dangerously-skip-permissions "$@"
moved:
  .claude: $CLAUDE_CONFIG_DIR
  .claude.json: $CLAUDE_CONFIG_DIR/.claude.json
continue: [-c]
resume: [-r]
host-commands: [mcp add, mcp add-json, mcp remove, config set]
comfort:
  - .claude/CLAUDE.md
  - .claude/rules
  - .claude/skills
  - .claude/commands
  - .claude/agents
  - .claude/hooks
  - .claude/output-styles
  - .claude/keybindings.json
imports: [.claude/CLAUDE.md, .claude/rules]
project-files: [CLAUDE.md, CLAUDE.local.md, .claude/CLAUDE.md]
memory:
  - .claude/projects/{project-dashed}/memory
  - .claude/agent-memory
model-variables:
  - ANTHROPIC_MODEL
  - ANTHROPIC_DEFAULT_HAIKU_MODEL
  - ANTHROPIC_DEFAULT_SONNET_MODEL
  - ANTHROPIC_DEFAULT_OPUS_MODEL
  - CLAUDE_CODE_SUBAGENT_MODEL
leave:
  /etc/claude-code/managed-settings.json: &managed the machine's settings are not copied; put their rules in ~/.claude/settings.json
  /etc/claude-code/managed-settings.d: *managed
files:
  .claude/settings.json: &settings
    # The project's are here too, so that its rules hold when a --settings replaces the file below.
    from: [.claude/settings.json, ./.claude/settings.local.json]
    drop:
      - env.ANTHROPIC_API_KEY
      - env.ANTHROPIC_AUTH_TOKEN
      - env.ANTHROPIC_*BASE_URL
      - env.CLAUDE_CODE_OAUTH_TOKEN
      - env.CLAUDE_CONFIG_DIR
      - env.CLAUDE_CODE_GZIP_REQUEST_BODIES
      - env.CLAUDE_CODE_ENABLE_TELEMETRY
      - env.OTEL_*
      - otelHeadersHelper
      - awsAuthRefresh
      - awsCredentialExport
      - gcpAuthRefresh
      - forceLogin*
      - extraKnownMarketplaces
    models: [model, "*Model", availableModels, modelOverrides, env.*_MODEL]
    leave: &leave
      apiKeyHelper: "it is run only for a base URL; otherwise give that command to `secret:` in your config.yaml"
      env.ANTHROPIC_CUSTOM_HEADERS: headers often hold a key; if these do not, pass them with -e
      env.CLAUDE_CODE_USE_BEDROCK: &cloud cordon cannot sign requests to that cloud; use a key or a login
      env.CLAUDE_CODE_USE_VERTEX: *cloud
      env.CLAUDE_CODE_USE_FOUNDRY: *cloud
      enabledPlugins.*: plugins are not copied; link its skills into ~/.claude/skills
      permissions.disableBypassPermissionsMode: approvals are off in the VM; `ask` rules still ask
      sandbox: the VM takes its place; keep files out with --hide
      autoMemoryDirectory: memory is kept only in its usual place; link that to this folder
    rules: [permissions.deny, permissions.ask]
    commands: [statusLine, subagentStatusLine, fileSuggestion, hooks.*.*.hooks.*]
    paths: [permissions.additionalDirectories.*]
    set:
      skipDangerousModePermissionPrompt: true
      # WebFetch would ask Anthropic about each host first; here the gateway decides.
      skipWebFetchPreflight: true
  # As on the host, these beat the project's .claude/settings.json.
  .claude/cordon.json:
    <<: *settings
    from: ./.claude/settings.local.json
    leave:
      <<: *leave
      env.ANTHROPIC_BASE_URL: a project does not choose where your key goes; pass --anthropic-base-url
  .claude.json:
    only:
      - theme
      - editorMode
      - verbose
      - autoCompactEnabled
      - mcpServers
      - projects.{project}.mcpServers
      - projects.{project}.*abledMcp*Servers
    mcp: [mcpServers, "projects.{project}.mcpServers"]
    mcp-logins: .claude/.credentials.json
    set:
      hasCompletedOnboarding: true
      customApiKeyResponses: {approved: [CORDON_END_OF_KEY]}
      projects:
        "{project}":
          hasTrustDialogAccepted: true
          hasClaudeMdExternalIncludesApproved: true
          hasClaudeMdExternalIncludesWarningShown: true
history:
  - .claude/projects/*/*.jsonl
  - .claude/history.jsonl
