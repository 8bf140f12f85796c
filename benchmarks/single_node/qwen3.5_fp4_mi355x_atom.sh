#!/usr/bin/env bash
# Qwen3.5-397B MXFP4 on MI355X with ATOM.
source "${BASH_SOURCE%/*}/../sweepgate.sh"

export OMP_NUM_THREADS=1
args=(--model "$MODEL" --server-port "$PORT" -tp "$TP" --kv_cache_dtype fp8)
args+=(--gpu-memory-utilization 0.9 --trust-remote-code)
if ((ISL != 1024 || OSL != 1024)); then args+=(--max-model-len $((MAX_MODEL_LEN > 10240 ? MAX_MODEL_LEN : 10240))); fi
if ((EP_SIZE > 1)); then args+=(--enable-expert-parallel); fi

serve python3 -m atom.entrypoints.openai_server "${args[@]}"
