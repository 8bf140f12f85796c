"""A small aiter checkout, in which DeepSeek-V3 has tuned one shape."""

from shown_output.example import Example

_FAMILY = "a8w8_blockscale_bpreshuffle_tuned_gemm"
_HEADER = "gfx,cu_num,M,N,K,libtype,kernelName,us,errRatio\n"
_ALL_M = [2**power for power in range(16)]


def prepare(example: Example) -> None:
    files = {
        f"aiter/configs/{_FAMILY}.csv": _HEADER,
        f"aiter/configs/{_FAMILY.replace('tuned', 'untuned')}.csv": "M,N,K\n",
        _file_of("dsv3"): _table("8192,1536", _ALL_M, microseconds=5.5),
    }
    example.commit("Tune DeepSeek-V3", files)
    example.run("git update-ref refs/remotes/origin/main HEAD")


def tune(example: Example) -> None:
    example.write({"tuned-new.csv": _table("7168,1024", _ALL_M, microseconds=5.5)})


def add_duplicate(example: Example) -> None:
    example.write({_file_of("qwen"): _table("8192,1536", [16], microseconds=4.9)})


def _file_of(model: str) -> str:
    return f"aiter/configs/model_configs/{model}_{_FAMILY}.csv"


def _table(n_and_k: str, m_values: list[int], microseconds: float) -> str:
    rows = [f"gfx950,256,{m},{n_and_k},ck,tile,{microseconds},0\n" for m in m_values]
    return _HEADER + "".join(rows)
