# Written from Aider's documentation; the tests do not run it.
version: 1
title: Aider
install:
  # uv brings a Python that Aider's pinned dependencies have wheels for.
  allow: ["@pip", "@github", "GET releases.astral.sh"]
  run: |
    set -e
    python3 -m venv /tmp/uv && /tmp/uv/bin/pip install --quiet --no-cache-dir uv
    export UV_TOOL_DIR=$PREFIX/tools UV_TOOL_BIN_DIR=$PREFIX/bin UV_PYTHON_INSTALL_DIR=$PREFIX/python
    [ -z "$PIP_INDEX_URL" ] || export UV_DEFAULT_INDEX=$PIP_INDEX_URL
    /tmp/uv/bin/uv tool install --no-cache --python 3.12 "aider-chat@$RELEASE"
settings:
  max-requests: 20000
  max-upload: 20G
  max-tokens: 2000000000
  timeout: 24h
env:
  - LITELLM_LOCAL_MODEL_COST_MAP=True
keys:
  - variable: ANTHROPIC_API_KEY
    host: api.anthropic.com
    allow:
      - POST api.anthropic.com/v1/messages
  - variable: OPENAI_API_KEY
    host: api.openai.com
    allow:
      - POST api.openai.com/v1/chat/completions
      - POST api.openai.com/v1/responses
local:
  env:
    - OPENAI_API_KEY=local
  setup: set -- --openai-api-base "$OPENAI_BASE_URL" --model "openai/$CORDON_MODEL" "$@"
start: |
  mkdir -p ~/.aider
  [ ! -e ~/.aider/chat.md ] || set -- --restore-chat-history "$@"
  exec aider --yes-always --no-check-update --analytics-disable --no-show-release-notes \
    --no-show-model-warnings --no-gitignore \
    --chat-history-file ~/.aider/chat.md --input-history-file ~/.aider/input "$@"
history:
  - .aider/chat.md
  - .aider/input
