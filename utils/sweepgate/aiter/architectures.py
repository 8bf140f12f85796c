"""How aiter names a GPU: by its architecture (`gfx`) and its number of compute units (`cu_num`)."""

# The architecture that aiter assumes for a row without `gfx`, by the row's `cu_num` cell.
GFX_OF_CU_COUNT = {"256": "gfx950", "80": "gfx942", "304": "gfx942"}
UNKNOWN_GFX = "?"

# The compute units of each architecture's usual GPU.
USUAL_CU_COUNT = {"gfx950": 256, "gfx1250": 256, "gfx942": 304}
