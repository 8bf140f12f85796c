# Images, flags and search spaces are those of SemiAnalysisAI/InferenceX (Apache-2.0).

dsv4-fp8-h200-vllm:
  image: vllm/vllm-openai:v0.25.1
  model: deepseek-ai/DeepSeek-V4-Pro
  model-prefix: dsv4
  runner: h200
  precision: fp8
  framework: vllm
  multinode: false
  scenarios:
    fixed-seq-len:
    - isl: 8192
      osl: 1024
      search-space:
      - { tp: 8, conc-start: 1, conc-end: 256 }
      - { tp: 8, ep: 8, dp-attn: true, conc-start: 1, conc-end: 256 }
