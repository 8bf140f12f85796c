"""Stands in for `infx/launch/__main__.py`: it leaves files under that launcher's names, and notes what it was given."""

import json
import os
import subprocess
import sys
from pathlib import Path

START = 1_800_000_000


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def raw_result(conc):
    count = 10 * conc
    failed = 0 if conc != int(os.environ.get("FAILING_CONC", 0)) else count // 2
    raw = {"num_prompts": count, "completed": count - failed, "max_concurrency": conc, "duration": 2}
    raw |= {"total_input_tokens": 30 * count, "total_output_tokens": 8 * count, "output_lens": [8] * count}
    raw |= {"output_throughput": 4 * count, "total_token_throughput": 19 * count}
    return raw | {"benchmark_start_time_unix": START, "benchmark_end_time_unix": START + 2}


def leave_power():
    """Two hosts number their GPUs alike, and each has a third that the job does not use."""
    rows = ["schema_version,timestamp_unix,scrape_seq,hostname,gpu_index,gpu_uuid,power_w"]
    for second in range(3):
        rows += [f"1,{START + second},{second},{host},{gpu},{host}{gpu},100" for host in "ab" for gpu in range(3)]
    write("LOGS/power/samples.csv", "\n".join(rows))
    devices = [{"hostname": host, "gpu_index": gpu} for host in "ab" for gpu in range(2)]
    write("LOGS/power/manifest.json", json.dumps({"expected_devices": devices}))


def run():
    env = os.environ
    subprocess.run(["git", "clone", "-q", "utils/srt-slurm", "srt-slurm-1-1-abc"], check=False)
    seen = {
        "arguments": sys.argv[1:],
        "folder": os.getcwd(),
        "env": dict(env),
        "runners": Path("configs/runners.yaml").read_text(),
        "cloned": [path.read_text() for path in Path("srt-slurm-1-1-abc").glob("version")],
    }
    with open(env["SEEN"], "a") as file:
        print(json.dumps(seen), file=file)
    write("srt-submission.json", json.dumps({"status": "submitted", "slurm_job_id": "41"}))

    stem = env["RESULT_FILENAME"]
    if env["EVAL_ONLY"] == "true":
        scores = {"results": {"gsm8k": {"exact_match,strict-match": 0.5}}}
        write("results_1.json", json.dumps(scores | {"n-samples": {"gsm8k": {"original": 1319, "effective": 1319}}}))
        return
    if env["IS_AGENTIC"] == "1":
        write(f"{stem}_conc{env['CONC']}.json", env["REPLAY_ROW"])
        return
    if env["IS_MULTINODE"] != "true":
        write(f"{stem}.json", json.dumps(raw_result(int(env["CONC"]))))
        return
    for conc in env["CONC_LIST"].split():
        write(f"{stem}_sa-bench_isl_32_osl_8_conc{conc}_gpus_4_ctx_2_gen_2.json", json.dumps(raw_result(int(conc))))
    if env["POWER"] == "1":
        leave_power()


if __name__ == "__main__" and "--help" not in sys.argv:
    run()
