#!/bin/sh
# Imports SmolLM2-1.7B-Instruct into the running Ollama server as "smollm2", with 8-bit weights.
# Needs `ollama`, and `pip install huggingface_hub gguf`.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

python - <<'PYTHON'
from huggingface_hub import snapshot_download
from shutil import copytree

files = ["*.json", "model.safetensors", "merges.txt"]
copytree(snapshot_download("HuggingFaceTB/SmolLM2-1.7B-Instruct", allow_patterns=files), "model")
PYTHON
echo "FROM ./model" >Modelfile
ollama create smollm2-raw --quantize q8_0

# Ollama's import names the wrong pre-tokenizer, which splits numbers and JSON unlike in training.
weights=$(ollama show smollm2-raw --modelfile | sed -n 's/^FROM //p')
gguf-new-metadata --pre-tokenizer smollm --force "$weights" mended.gguf
cp "$here/Modelfile" .
ollama create smollm2
ollama rm smollm2-raw
