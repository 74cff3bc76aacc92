"""SSA values and blocks, with folding and simplification. Nothing here knows C++."""
