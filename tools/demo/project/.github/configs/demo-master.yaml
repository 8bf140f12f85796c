# What to measure. `image: none` says that the server runs on the host.
smollm2:
  image: none
  model: HuggingFaceTB/SmolLM2-135M-Instruct
  model-prefix: smollm2
  precision: fp32
  framework: transformers
  runner: cpu
  scenarios:
    fixed-seq-len:
    - isl: 32
      osl: 16
      search-space:
      - { tp: 1, conc-list: [1, 2], srt-recipe: smollm2.yaml }
