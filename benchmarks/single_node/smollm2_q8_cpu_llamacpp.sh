#!/usr/bin/env bash
# SmolLM2 on any CPU with llama.cpp. It needs `llama-server` on PATH, and the `gguf` package.
source "${BASH_SOURCE%/*}/../sweepgate.sh"

weights=$HOME/.cache/sweepgate/${MODEL//\//--}-q8_0.gguf
setup python3 "$BENCHMARKS_DIR/tools/llama_to_gguf.py" "$MODEL" "$weights"

client --num-prompts $((3 * CONC)) --warmups 1
serve llama-server --model "$weights" --alias "$MODEL" --host 127.0.0.1 --port "$PORT" \
    --parallel 4 --ctx-size 8192 --threads 1 --no-webui
