#!/bin/sh
# A real chat model for the bridge. Its maker publishes safetensors, which Ollama turns into GGUF.
set -eu

source=https://huggingface.co/HuggingFaceTB/SmolLM2-135M-Instruct/resolve/main
ollama=$CORDON_TEST_TOOLS/ollama/bin/ollama
model=$CORDON_TEST_TOOLS/chat-model.gguf
[ -x "$ollama" ] && [ ! -e "$model" ] || exit 0

work=$(mktemp -d "$CORDON_TEST_TOOLS/chat-model.XXXXXX")
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir weights
for file in config.json tokenizer.json tokenizer_config.json model.safetensors; do
    curl --fail --silent --show-error --location --output "weights/$file" "$source/$file" || exit 0
done
python3 - <<'END'
import subprocess
from pathlib import Path

import model_servers

with model_servers.bare_ollama(Path.cwd()) as env:
    Path("Modelfile").write_text("FROM ./weights\n")
    subprocess.run([model_servers.OLLAMA, "create", "chat"], env=env, check=True, capture_output=True)
    shown = subprocess.check_output([model_servers.OLLAMA, "show", "--modelfile", "chat"], env=env)
    [blob] = (line[5:] for line in shown.decode().splitlines() if line.startswith("FROM "))
    Path(blob).rename("chat.gguf")
END
mv chat.gguf "$model"
