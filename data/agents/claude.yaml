version: 1
title: Claude Code
install:
  npm: "@anthropic-ai/claude-code"
  native: "@anthropic-ai/claude-code-linux-x64$MUSL"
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
  mkdir -p ~/.claude
  cat >~/.claude.json <<EOF
  {"hasCompletedOnboarding": true,
   "customApiKeyResponses": {"approved": ["$(printf %s "$ANTHROPIC_API_KEY" | tail -c 20)"]},
   "projects": {$CORDON_PROJECT_JSON: {"hasTrustDialogAccepted": true}}}
  EOF
  # WebFetch would ask Anthropic about each host first; here the gateway decides.
  echo '{"skipDangerousModePermissionPrompt": true,
         "skipWebFetchPreflight": true}' >~/.claude/settings.json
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
comfort:
  - .claude/CLAUDE.md
  - .claude/rules
  - .claude/skills
  - .claude/commands
  - .claude/agents
history:
  - .claude/projects/*/*.jsonl
  - .claude/history.jsonl
