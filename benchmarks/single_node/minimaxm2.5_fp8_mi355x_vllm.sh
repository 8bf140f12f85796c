#!/usr/bin/env bash
# MiniMax-M2.5 FP8 on MI355X with vLLM.
source "${BASH_SOURCE%/*}/../sweepgate.sh"

export VLLM_ROCM_USE_AITER=1 VLLM_ROCM_QUICK_REDUCE_QUANTIZATION=INT4 VLLM_ROCM_SHUFFLE_KV_CACHE_LAYOUT=1
# Slurm names the job's GPUs in the first variable, and vLLM reads the second.
if [[ -n ${ROCR_VISIBLE_DEVICES:-} ]]; then export HIP_VISIBLE_DEVICES=$ROCR_VISIBLE_DEVICES; fi

args=(--port "$PORT" --tensor-parallel-size "$TP" --no-enable-prefix-caching --max-model-len "$MAX_MODEL_LEN")
args+=(--gpu-memory-utilization 0.95 --kv-cache-dtype fp8 --block-size 32)
args+=(--attention-backend ROCM_AITER_FA --trust-remote-code)
if ((EP_SIZE > 1)); then args+=(--enable-expert-parallel); fi

serve vllm serve "$MODEL" "${args[@]}"
