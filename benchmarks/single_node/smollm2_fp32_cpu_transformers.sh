#!/usr/bin/env bash
# SmolLM2 on any CPU with `transformers serve`. It needs sweepgate's `demo` extra.
source "${BASH_SOURCE%/*}/../sweepgate.sh"

export OMP_NUM_THREADS=1

# Few prompts keep the demo short. Leave both options out for numbers that compare with InferenceX's.
client --num-prompts $((4 * CONC)) --warmups "$CONC"
serve transformers serve "$MODEL" --host 127.0.0.1 --port "$PORT" --device cpu --dtype float32 \
    --continuous-batching --cb-block-size 32 --cb-num-blocks 256 --cb-max-batch-tokens 512
