"""ATOM's catalogues under `.github/benchmark/`: native, vLLM-plugin and SGLang, in their old and new forms."""
