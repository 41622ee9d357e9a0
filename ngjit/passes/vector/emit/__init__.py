"""From a kernel and its schedule to affine loops over vectors."""
