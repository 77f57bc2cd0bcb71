"""Which calls are valid IR. This file makes the folder install as `nvptx_isel.intrinsics`."""
