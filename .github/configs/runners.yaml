# Replace the node names with those of your own runners.
labels:
  mi355x: [mi355x_0]
  h200: [h200_0]
  cpu: [cpu_0]

hardware:
  mi355x: { gpus-per-node: 8, arch: gfx950, cu-count: 256 }
  h200: { gpus-per-node: 8, arch: sm_90, cu-count: 132 }
