#!/usr/bin/env bash
# DeepSeek-V4-Pro FP4 on MI355X with ATOM, from the pull request that first supported it.
source "${BASH_SOURCE%/*}/../sweepgate.sh"

guard "CONC must be 1: more runs out of memory, and batches above 1 corrupt the output" test "$CONC" -eq 1
guard "EP_SIZE must be 1: this ATOM build has no expert parallelism for DeepSeek-V4" test "$EP_SIZE" -eq 1

require_mhc_pre_hook() {
    if ! grep -q mhc_pre "$1/atom/models/deepseek_v4.py"; then
        echo "ATOM's deepseek_v4.py no longer has its mhc_pre hook, so the aiter patch would have no effect" >&2
        return 1
    fi
}

runtime_patch aiter_mhc_pre_device.py
overlay atom https://github.com/ROCm/ATOM.git cdbff359d3db7afd3801e28b38fc71253121ee84 --ref refs/pull/650/head
setup require_mhc_pre_hook "$OVERLAY_DIR"
overlay triton_kernels https://github.com/ROCm/triton.git e49172654d55f460c6fc24d77a3ea8a286bcaee8 \
    --ref refs/heads/RI3.5.x --subdir python/triton_kernels
setup python3 -c 'from triton_kernels.tensor_details.layout import CDNA4MXScaleLayout'

export OMP_NUM_THREADS=1 AITER_LOG_LEVEL=WARNING ATOM_USE_TRITON_MOE=1
context=$((ISL == 1024 && OSL == 1024 ? 2304 : MAX_MODEL_LEN > 10240 ? MAX_MODEL_LEN : 10240))

serve python3 -m atom.entrypoints.openai_server --model "$MODEL" --server-port "$PORT" -tp "$TP" \
    --kv_cache_dtype fp8 --block-size 16 --enforce-eager --trust-remote-code \
    --max-model-len "$context" --max-num-batched-tokens "$context" --max-num-seqs 4
