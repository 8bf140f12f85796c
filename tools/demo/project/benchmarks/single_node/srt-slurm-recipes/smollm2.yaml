# How to serve it.
engine:
  command: [transformers, serve, "{model}", --host, "{host}", --port, "{port}"]
roles:
  agg:
    args:
      device: cpu
      dtype: float32
      continuous-batching: true
      cb-block-size: 32
      cb-num-blocks: 256
      cb-max-batch-tokens: 512
    env:
      OMP_NUM_THREADS: "1"
benchmark:
  # Few requests keep the demo short. Leave this out for numbers that compare with InferenceX's.
  client: [--num-prompts, "4", --warmups, "1"]
