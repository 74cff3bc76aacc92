"""Register pressure, occupancy and launch checks for CUDA source."""
