"""What the analyser knows of CUDA, as data."""
