"""What valid calls print, and where. This file makes the folder install as `nvptx_isel.patterns`."""
