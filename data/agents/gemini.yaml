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
login:
  sign-in: |
    mkdir -p ~/.gemini
    echo '{"security": {"auth": {"selectedType": "oauth-personal"}}}' >~/.gemini/settings.json
    echo 'Sign in, then leave with /quit.'
    exec gemini --skip-trust "$@"
  files:
    - .gemini/oauth_creds.json
    - .gemini/google_accounts.json
  # Its refresh token can be used again, so each run renews its own copy.
  allow:
    - POST cloudcode-pa.googleapis.com
    - POST oauth2.googleapis.com/token
    - POST oauth2.googleapis.com/tokeninfo
    - GET www.googleapis.com/oauth2/v2/userinfo
  env:
    - NO_BROWSER=true
  setup: method=oauth-personal
start: |
  mkdir -p ~/.gemini
  cat >~/.gemini/settings.json <<EOF
  {"security": {"auth": {"selectedType": "$method"}, "folderTrust": {"enabled": false}},
   "privacy": {"usageStatisticsEnabled": false},
   "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false}}
  EOF
  [ ! -d ~/.gemini/tmp ] || set -- --resume latest "$@"
  exec gemini --yolo --skip-trust "$@"
comfort:
  - .gemini/GEMINI.md
  - .gemini/commands
  - .gemini/skills
  - .agents/skills
history:
  - .gemini/tmp/*/chats/*
