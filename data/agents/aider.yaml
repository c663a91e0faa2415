version: 1
title: Aider
install:
  allow: "@pip"
  # Aider pins a NumPy that has no build for Python 3.13, and one of its libraries imports a module
  # that 3.13 dropped. uv, unlike pip, can replace one pin and keep the others.
  run: |
    # uv tool install aider-chat
    set -e
    python3 -m pip install --quiet --no-cache-dir --root-user-action ignore --target /tmp/uv uv
    export UV_TOOL_DIR=$PREFIX/tools UV_TOOL_BIN_DIR=$PREFIX/bin PATH=$PREFIX/bin:$PATH
    export UV_DEFAULT_INDEX=$PIP_INDEX_URL UV_INDEX=$PIP_EXTRA_INDEX_URL
    echo 'numpy>=1.26.4,<2.5' >/tmp/overrides
    /tmp/uv/bin/uv tool install --quiet --no-cache --no-python-downloads --python python3 \
      --overrides /tmp/overrides --with 'audioop-lts; python_version >= "3.13"' "aider-chat@$RELEASE"
    # What is not compiled now is compiled at every start.
    LITELLM_LOCAL_MODEL_COST_MAP=True "$PREFIX/tools/aider-chat/bin/python" -c \
      'import aider.main, litellm, networkx, openai.resources, scipy.sparse'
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
    model-prefix: [openai/, gpt-, chatgpt-, codex-, o1, o3, o4, 4o]
    allow:
      - POST api.openai.com/v1/chat/completions
      - POST api.openai.com/v1/responses
  - variable: OPENROUTER_API_KEY
    host: openrouter.ai
    model-prefix: openrouter/
    allow:
      - POST openrouter.ai/api/v1/chat/completions
      # It picks a default model by the account's tier, and looks up prices.
      - GET openrouter.ai/api/v1/auth/key
      - GET openrouter.ai/api/v1/models
compatible:
  - api: anthropic
    setup: export ANTHROPIC_API_BASE="$CORDON_BASE_URL" ANTHROPIC_API_KEY="$(printenv "$CORDON_KEY_VARIABLE")"
  - api: openai
    from:
      - {file: .aider.conf.yml, url: openai-api-base, key: openai-api-key}
    setup: |
      export OPENAI_API_KEY="$(printenv "$CORDON_KEY_VARIABLE")"
      set -- --openai-api-base "$CORDON_BASE_URL" "$@"
local:
  env:
    - OPENAI_API_KEY=local
  setup: |
    [ -z "$CORDON_CONTEXT" ] || cat >~/.aider.model.metadata.json <<EOF
    {"openai/${CORDON_MODEL_JSON#?}: {"max_input_tokens": $CORDON_CONTEXT, "litellm_provider": "openai"}}
    EOF
    for role in model weak-model editor-model; do set -- "--$role" "openai/$CORDON_MODEL" "$@"; done
    set -- --openai-api-base "$OPENAI_BASE_URL" "$@"
start: |
  # It fetches a price list from GitHub unless it has a fresh one. Its library ships that list.
  mkdir -p ~/.aider/caches
  tool=$(readlink -f "$(command -v aider)")
  cp "${tool%/bin/*}"/lib/python*/site-packages/litellm/model_prices_and_context_window_backup.json \
    ~/.aider/caches/model_prices_and_context_window.json
  # It would make a repository of a plain folder.
  git rev-parse 2>/dev/null || set -- --no-git "$@"
  [ ! -e ~/.aider/chat.md ] || set -- --restore-chat-history "$@"
  # No option moves the cache of its repository map out of the project.
  exec "${tool%/*}/python" -I -c '
  import os, sys, aider.main, aider.repomap
  aider.repomap.RepoMap.TAGS_CACHE_DIR = os.path.expanduser("~/.aider/caches/tags")
  sys.argv[0] = "aider"
  sys.exit(aider.main.main())' --yes-always --no-check-update --no-analytics \
    --no-show-release-notes --no-show-model-warnings --no-gitignore --disable-playwright \
    --chat-history-file ~/.aider/chat.md --input-history-file ~/.aider/input "$@"
continue: [--restore-chat-history]
comfort:
  - .aider.model.settings.yml
  - .aider.model.metadata.json
model-variables: [AIDER_MODEL, AIDER_WEAK_MODEL, AIDER_EDITOR_MODEL]
files:
  .aider.conf.yml:
    # The project's is withheld unless git tracks it, since it may hold keys.
    from: [.aider.conf.yml, ./.aider.conf.yml]
    drop: ["*api-key", openai-api-base, analytics*, gui, browser, "*-history-file"]
    models: [model, "*-model"]
    leave:
      set-env: it often holds keys; pass its variables with --secret or -e
      env-file: it often holds keys; pass its variables with --secret or -e
    paths: [read, read.*, "model-*-file"]
history:
  - .aider/chat.md
  - .aider/input
