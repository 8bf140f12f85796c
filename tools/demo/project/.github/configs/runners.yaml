labels:
  cpu: [cpu_0]
