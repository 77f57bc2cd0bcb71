"""The one parser of PTX, for whole modules and for inline asm. It knows no intrinsic, and refuses no text."""
