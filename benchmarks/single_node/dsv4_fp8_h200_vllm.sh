#!/usr/bin/env bash
# DeepSeek-V4-Pro FP8 on H200 with vLLM, with or without DP attention.
source "${BASH_SOURCE%/*}/../sweepgate.sh"

export VLLM_ENGINE_READY_TIMEOUT_S=3600

args=(--host 0.0.0.0 --port "$PORT" --no-enable-prefix-caching --trust-remote-code --max-model-len "$MAX_MODEL_LEN")
args+=(--kv-cache-dtype fp8 --block-size 256 --quantization deepseek_v4_fp8 --gpu-memory-utilization 0.95)
args+=(--max-num-seqs 512 --max-num-batched-tokens 512 --no-enable-flashinfer-autotune --enable-auto-tool-choice)
args+=(--tokenizer-mode deepseek_v4 --tool-call-parser deepseek_v4 --reasoning-parser deepseek_v4)
args+=(--compilation-config '{"mode":0,"cudagraph_mode":"FULL_DECODE_ONLY"}')
if [[ $DP_ATTENTION == true ]]; then
    args+=(--tensor-parallel-size 1 --data-parallel-size "$TP")
else
    args+=(--tensor-parallel-size "$TP" --data-parallel-size 1)
fi
if ((EP_SIZE > 1)); then args+=(--enable-expert-parallel); fi

serve vllm serve "$MODEL" "${args[@]}"
