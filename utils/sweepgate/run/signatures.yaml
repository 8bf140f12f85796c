# The built-in failure signatures. Add your own, in this form, under `signatures` in sweepgate.yaml.
# The earliest line that matches a cause decides. On one line, the first signature wins.
signatures:
- cause: noise
  kind: harmless
  match:
  - No available shared memory broadcast block found
  - Unexpected error during package walk
  - rank-check failed
  - '(?i:\bwarn(ing)?\b|ignore import error).*(No module named|No such file or directory)'
- cause: offload-disabled
  kind: invalidates
  meaning: the server turned KV offloading off, so it is not the labelled one
  match: Detected prefix caching disabled, disabling CPU offload

- cause: gpu-occupied
  retry: node
  meaning: something else already holds GPU memory
  match: [is less than desired GPU memory utilization, The memory capacity is unbalanced]
- cause: out-of-memory
  out-of-memory: true
  meaning: the GPU ran out of memory; lower the concurrency or the memory fraction
  match:
  - (HIP|CUDA) out of memory
  - '(HIP|CUDA) error: out of memory'
  - HSA_STATUS_ERROR_OUT_OF_RESOURCES
  - 'Available Free mem : 0 MB'
- cause: kv-budget
  out-of-memory: true
  meaning: too little memory is left for the KV cache; shorten the context or use more GPUs
  match:
  - No available memory for the cache blocks
  - larger than the available KV cache memory
  - Not enough memory\. Please try to increase --mem-fraction-static
  - is larger than the profiled value -
  - Not enough memory for KV cache with block size
  - exceeds available KV budget
- cause: host-out-of-memory
  out-of-memory: true
  meaning: the job went over its host memory limit
  match: ['Detected \S+ oom_kill event', 'oom-kill event\(s\)', 'task \d+: Out Of Memory']

- cause: gpu-fault
  retry: once
  meaning: a ROCm kernel made a bad access or trapped
  match: [Memory access fault by GPU node-, MEMORY_VIOLATION, ASSERT_TRAP]
- cause: gpu-hang
  retry: node
  meaning: the GPU hung
  match: [HW Exception by GPU node-, GPU Hang]
- cause: illegal-access
  retry: once
  retry-at-start: "no"
  meaning: a kernel accessed illegal memory
  match: [an illegal memory access was encountered, CUDA_ERROR_ILLEGAL_ADDRESS]
- cause: stalled-worker
  retry: once
  meaning: a rank or worker stalled; if it happens again, raise the engine's time limit
  match:
  - Watchdog caught collective operation timeout
  - Watchdog timeout \(self\.watchdog_timeout=
  - Scheduler watchdog timeout
  - RPC call to sample_tokens timed out
  - Timed out waiting for engine core processes to start
- cause: ranks-not-joined
  retry: node
  meaning: the ranks could not set up their communication on this node
  match: ['NCCL error: unhandled cuda error', 'DistStoreError: Timed out after .* waiting for clients']
- cause: peer-lost
  retry: once
  meaning: a rank lost its peer
  # A client that hangs up gives Python's own ConnectionResetError, which is no failure.
  match: '^(?!.*(ConnectionResetError|Errno 104)).*Connection reset by peer'
- cause: nvshmem
  meaning: NVSHMEM could not be set up
  match: Fatal IPC Failure

- cause: bad-flag
  meaning: this build does not know a flag or value; check the quoting, and that the image is not stale
  match: ['unrecognized arguments:', invalid choice]
- cause: no-chat-template
  meaning: the model has no chat template
  match: [tokenizer\.chat_template is not set, default chat template is no longer allowed]
- cause: gated-model
  meaning: HF_TOKEN has no access to the model
  match: [GatedRepoError, Cannot access gated repo, You are trying to access a gated repo]
- cause: remote-code
  meaning: the model needs --trust-remote-code
  match: contains custom code which must be
- cause: missing-module
  meaning: the image or interpreter lacks a module
  match: ['ModuleNotFoundError: No module named', 'python[\d.]*: No module named']
- cause: wrong-checkpoint
  meaning: the checkpoint and the engine disagree about the weights
  match: "KeyError: 'layers\\."
- cause: engine-bug
  meaning: the engine fails at this topology
  match: q2k_indices must be contiguous
- cause: cpu-binding
  meaning: a NUMA binding lies outside the job's CPUs
  match: 'sched_setaffinity: Invalid argument'
- cause: too-many-files
  meaning: raise the limit on open files
  match: Too many open files
- cause: missing-file
  meaning: a script, include or program is not there
  match:
  - '(bash|\.sh|line \d+): .*: (No such file or directory|(command )?not found)'
  - "can't open file .*No such file or directory"
- cause: recipe-set-up
  meaning: a guard, overlay or patch of the launch script refused to go on
  match: ['^sweepgate: (guard:|overlay \S+ cannot fetch)', 'patch failed, and changed nothing']

- cause: missing-image
  meaning: the image does not exist, is private, or is misspelt
  match: [manifest unknown, pull access denied for, 'Invalid image reference:', 'returned error code: 40[134]']
- cause: registry-busy
  retry: wait
  meaning: the registry is limiting requests or is down
  match: [toomanyrequests, 'returned error code: (429|5\d\d)']
- cause: registry-error
  meaning: the registry refused the image
  match: 'returned error code:'
- cause: cache-race
  retry: wait
  meaning: another job was writing the same cached file
  match: ['File already exists: .*sqsh', Stale file handle, Failed to acquire lock for]
- cause: disk-full
  retry: node
  meaning: a disk is full
  match: No space left on device
- cause: broken-node
  retry: node
  meaning: this node cannot start containers
  match:
  - 'pyxis: failed to create container filesystem'
  - 'enroot-nsenter: failed to create user namespace'
  - 'enroot-aufs2ovlfs: failed to set capabilities'
  - '(?i:permission denied while trying to connect to the docker (API|daemon))'
  - Cannot connect to the Docker daemon
- cause: port-taken
  retry: once
  meaning: the port was taken; a retry gets another
  match: ['(?i:Errno 98\].*address already in use)', EADDRINUSE]
- cause: dirty-workspace
  retry: node
  meaning: the runner holds files that it cannot remove, and needs cleaning
  match: \bEACCES\b

- cause: lost-node
  retry: node
  meaning: the node or runner was lost
  match: [DUE TO NODE FAILURE, 'srun: (error: )?Node failure', lost communication with the server, 'ended as (NODE|BOOT)_FAIL']
- cause: preempted
  retry: wait
  meaning: the scheduler gave the node to another job
  match: [DUE TO PREEMPTION, ended as PREEMPTED]
- cause: time-limit
  meaning: the job reached its time limit; raise that, or continue with --resume
  match: [DUE TO TIME LIMIT, has exceeded the maximum execution time, ended as (TIMEOUT|DEADLINE)]
- cause: unkillable
  retry: node
  meaning: a process could not be killed, and the node is draining
  match: [DUE TO JOB NOT ENDING WITH SIGNALS, Kill task failed]
- cause: cancelled
  meaning: the job was cancelled, for no stated reason
  match: [CANCELLED AT, ended as CANCELLED]
- cause: impossible-request
  meaning: no node has what the job asks for
  match: Requested node configuration is not available

- cause: aftermath
  kind: consequence
  match:
  - EngineDeadError|Engine core initialization failed
  - Received sigquit from a child proces|SIGQUIT received|proc died unexpectedly
  - "pyxis: couldn't start container|task_init\\(\\) failed|Exited with exit code \\d"
  - 'Process died before|died during benchmark|Run failed: Benchmark result'
  - 'Never received a valid chunk to calculate TTFT|All requests failed|FAIL: request failure rate'
