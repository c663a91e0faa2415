version: 1
title: Gemini CLI
install:
  npm: "@google/gemini-cli"
settings:
  max-requests: 20000
  max-upload: 20G
  max-tokens: 2000000000
  timeout: 24h
env:
  # It would start Node a second time, only to give it a larger heap.
  - GEMINI_CLI_NO_RELAUNCH=true
keys:
  - variable: GEMINI_API_KEY
    host: generativelanguage.googleapis.com
    allow:
      - POST generativelanguage.googleapis.com/v1beta/models/*
    setup: method=gemini-api-key
compatible:
  - api: gemini
    setup: |
      export GOOGLE_GEMINI_BASE_URL="$CORDON_BASE_URL"
      method=gemini-api-key
login:
  sign-in: |
    mkdir -p ~/.gemini
    echo '{"security": {"auth": {"selectedType": "oauth-personal"}}}' >~/.gemini/settings.json
    echo 'Sign in, then leave with /quit.'
    exec gemini --skip-trust "$@"
  renew: |
    sed -i 's/"expiry_date": *[0-9]*/"expiry_date": 1/' ~/.gemini/oauth_creds.json
    echo '{"security": {"auth": {"selectedType": "oauth-personal"}}}' >~/.gemini/settings.json
    gemini --skip-trust -p 'Reply with OK.' || true
    grep -q '"expiry_date": *[0-9][0-9]' ~/.gemini/oauth_creds.json
  sign-in-allow:
    - POST oauth2.googleapis.com/token
  files:
    - .gemini/oauth_creds.json
    - .gemini/google_accounts.json
  allow:
    - POST cloudcode-pa.googleapis.com
    # A new account is set up by an operation, which it polls.
    - GET cloudcode-pa.googleapis.com/v1internal/operations/*
    - POST oauth2.googleapis.com/tokeninfo
    - GET www.googleapis.com/oauth2/v2/userinfo
  env:
    - NO_BROWSER=true
  setup: method=oauth-personal
start: |
  sed -i "s/CORDON_METHOD/$method/" ~/.gemini/settings.json
  ! ls ~/.gemini/tmp/*/chats/* >/dev/null 2>&1 || set -- --resume "${CORDON_SESSION:-latest}" "$@"
  exec gemini --yolo --skip-trust "$@"
moved:
  .gemini: $GEMINI_CLI_HOME/.gemini
continue: [-r latest]
resume: [-r]
host-commands: [mcp add, mcp remove]
comfort:
  - .gemini/GEMINI.md
  - .gemini/commands
  - .gemini/skills
  - .gemini/agents
  - .gemini/hooks
  - .gemini/policies
  - .gemini/keybindings.json
  - .agents/skills
imports: [.gemini/GEMINI.md]
project-files: [GEMINI.md]
memory:
  - .gemini/GEMINI.md
  - .gemini/tmp/{project-marked}/memory
  - .gemini/tmp/{project-marked}/.project_root
model-variables: [GEMINI_MODEL]
leave:
  /etc/gemini-cli: the machine's settings are not copied; put their rules in ~/.gemini
  .gemini/extensions: extensions are not copied; link their skills into ~/.gemini/skills
  .gemini/.env: it usually holds keys; export its variables, and pass them with --secret or -e
files:
  .gemini/settings.json:
    drop:
      - security.auth
      - security.toolSandboxing
      - tools.sandbox*
      - telemetry
      - ide
    leave:
      security.disableYoloMode: approvals are off in the VM; rules in ~/.gemini/policies still apply
    rules: [tools.exclude, tools.confirmationRequired]
    commands: [hooks.*.*.hooks.*, tools.discoveryCommand, tools.callCommand]
    paths: [policyPaths.*, context.includeDirectories.*]
    mcp: mcpServers
    set:
      security: {auth: {selectedType: CORDON_METHOD}, folderTrust: {enabled: false}}
      privacy: {usageStatisticsEnabled: false}
      general: {enableAutoUpdate: false, enableAutoUpdateNotification: false}
history:
  - .gemini/tmp/*/chats/*
