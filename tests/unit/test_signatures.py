"""Finding the cause of a failure in a log."""

import pytest

from sweepgate.config.signatures import Signature
from sweepgate.run.default_kernels import fallbacks
from sweepgate.run.triage import triage

HARMLESS = [
    "INFO No available shared memory broadcast block found in 60 seconds",
    "Unexpected error during package walk: ModuleNotFoundError: No module named 'x'",
    "rank-check failed",
    "server_args=ServerArgs(watchdog_timeout=300, commit=a429b, tokens_per_s=429.0)",
    "WARNING optional: No such file or directory",
    "ConnectionResetError: [Errno 104] Connection reset by peer",
]
CONSEQUENCES = """EngineDeadError|Engine core initialization failed|Received sigquit from a child proces
|SIGQUIT received|proc died unexpectedly|pyxis: couldn't start container|task_init() failed|Exited with exit code 1
|Process died before|died during benchmark|Run failed: Benchmark result|Never received a valid chunk to calculate TTFT
|All requests failed|FAIL: request failure rate""".replace("\n", "").split("|")
# Cause, advice, and lines.
TABLE = """
out-of-memory no HIP out of memory|CUDA out of memory|CUDA error: out of memory|HSA_STATUS_ERROR_OUT_OF_RESOURCES
out-of-memory no Available Free mem : 0 MB
kv-budget no No available memory for the cache blocks|larger than the available KV cache memory
kv-budget no Not enough memory. Please try to increase --mem-fraction-static|is larger than the profiled value -5
kv-budget no Not enough memory for KV cache with block size 16|exceeds available KV budget
gpu-occupied node is less than desired GPU memory utilization|The memory capacity is unbalanced
host-out-of-memory no Detected 1 oom_kill event|Detected 2 oom-kill event(s)|task 0: Out Of Memory
gpu-fault once Memory access fault by GPU node-3|MEMORY_VIOLATION|ASSERT_TRAP
gpu-hang node HW Exception by GPU node-1|GPU Hang
illegal-access once an illegal memory access was encountered|CUDA_ERROR_ILLEGAL_ADDRESS
stalled-worker once Watchdog caught collective operation timeout|Watchdog timeout (self.watchdog_timeout=300)
stalled-worker once Scheduler watchdog timeout|RPC call to sample_tokens timed out
stalled-worker once Timed out waiting for engine core processes to start
ranks-not-joined node NCCL error: unhandled cuda error|DistStoreError: Timed out after 601 seconds waiting for clients
peer-lost once gloo/transport/tcp/pair.cc:534 Read error: Connection reset by peer
nvshmem no Fatal IPC Failure
bad-flag no unrecognized arguments: --x|invalid choice: 'y'
no-chat-template no tokenizer.chat_template is not set|default chat template is no longer allowed
gated-model no GatedRepoError|Cannot access gated repo|You are trying to access a gated repo
remote-code no contains custom code which must be executed
missing-module no ModuleNotFoundError: No module named 'atom'
wrong-checkpoint no KeyError: 'layers.0.w'
engine-bug no q2k_indices must be contiguous
cpu-binding no sched_setaffinity: Invalid argument
too-many-files no Too many open files
missing-file no a.sh: line 3: ../benchmark_lib.sh: No such file or directory|bash: a.sh: No such file or directory
missing-image no manifest unknown|pull access denied for a/b|Invalid image reference: x|returned error code: 404
registry-busy wait toomanyrequests|returned error code: 429|returned error code: 503
cache-race wait File already exists: /a/b.sqsh|Stale file handle|Failed to acquire lock for a
disk-full node No space left on device
broken-node node pyxis: failed to create container filesystem|enroot-nsenter: failed to create user namespace
broken-node node enroot-aufs2ovlfs: failed to set capabilities
broken-node node permission denied while trying to connect to the docker API
port-taken once [Errno 98] Address already in use|EADDRINUSE
dirty-workspace node EACCES: permission denied, unlink 'a'
lost-node node JOB 1 CANCELLED AT 10:00 DUE TO NODE FAILURE|srun: Node failure|lost communication with the server
preempted wait JOB 1 CANCELLED AT 10:00 DUE TO PREEMPTION
time-limit no JOB 1 CANCELLED AT 10:00 DUE TO TIME LIMIT|has exceeded the maximum execution time
unkillable node DUE TO JOB NOT ENDING WITH SIGNALS|Kill task failed
cancelled no JOB 1 CANCELLED AT 10:00
impossible-request no Requested node configuration is not available
offload-disabled no Detected prefix caching disabled, disabling CPU offload
"""


@pytest.mark.parametrize("row", TABLE.strip().splitlines(), ids=lambda row: row[:40])
def test_each_signature_is_found_amid_noise_and_before_its_consequences(row):
    cause, retry, lines = row.split(" ", 2)
    for line in lines.split("|"):
        found = triage(enumerate([*HARMLESS, f"[rank 3] {line}", *CONSEQUENCES, "Stale file handle"], 1))
        assert (found.cause, found.retry, found.line, found.quote) == (
            cause,
            retry,
            len(HARMLESS) + 1,
            f"[rank 3] {line}",
        )


def test_unknown_stays_unknown():
    found = triage(enumerate([*HARMLESS, *CONSEQUENCES], 1))
    assert (found.cause, found.quote, found.tail[-1]) == ("unknown", CONSEQUENCES[0], CONSEQUENCES[-1])


def test_an_illegal_access_at_start_up_is_not_retried():
    assert triage([(1, "CUDA_ERROR_ILLEGAL_ADDRESS")], starting=True).retry == "no"
    assert triage([(1, "CUDA_ERROR_ILLEGAL_ADDRESS")]).retry == "once"
    assert triage([(1, "Stale file handle")], starting=True).retry == "wait"


def test_with_no_clue_the_last_five_lines_are_shown():
    found = triage(enumerate("abcdefg", 1))
    assert (found.line, found.quote, found.tail) == (None, "g", tuple("cdefg"))
    assert triage([]).quote is None


def test_only_a_lack_of_gpu_memory_rules_out_higher_concurrencies():
    assert triage([(1, "HIP out of memory")]).out_of_memory
    assert not triage([(1, "GPU Hang")]).out_of_memory


def test_a_users_signature_comes_before_the_built_in_ones():
    harmless = Signature(cause="probe", kind="harmless", match="probing: HIP out of memory")
    assert not triage([(1, "probing: HIP out of memory")], [harmless]).known


def test_default_kernels_are_gathered_by_table_and_shape():
    lines = [
        "shape is M:64, N:7168, K:2048, not found tuned config in /aiter/a8w8.csv, will use default config!",
        "shape is M:8, N:7168, K:2048, not found tuned config in /aiter/a8w8.csv, will use default config!",
        "shape is M: 1, N: 16, K: 32, not found tuned config",
        "shape is M:2, N:16, K:32, found padded_M: 16",
    ]
    assert list(fallbacks(enumerate(lines)).items()) == [(("", 16, 32), [1]), (("a8w8", 7168, 2048), [8, 64])]
