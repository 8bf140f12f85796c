#!/usr/bin/env bash
# DeepSeek-R1 FP8 on MI355X with ATOM and multi-token prediction.
source "${BASH_SOURCE%/*}/../sweepgate.sh"

export OMP_NUM_THREADS=1
args=(--model "$MODEL" --server-port "$PORT" -tp "$TP" --kv_cache_dtype fp8 --no-enable_prefix_caching)
args+=(--method mtp --num-speculative-tokens 3)
if [[ $DP_ATTENTION == true ]]; then
    args+=(--enable-dp-attention)
    if ((EP_SIZE > 1)); then args+=(--enable-expert-parallel); fi
fi

client --use-chat-template
serve python3 -m atom.entrypoints.openai_server "${args[@]}"
