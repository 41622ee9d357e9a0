"""How one kernel's loops should run. These are decisions only; `emit` carries them out."""
