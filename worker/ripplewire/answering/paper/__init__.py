"""RippleCOT as its paper describes it, and the paper's baselines."""
