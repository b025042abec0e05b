"""English words, names, dates and figures. No I/O."""
