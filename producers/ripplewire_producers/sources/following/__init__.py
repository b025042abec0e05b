"""What the followers of other people's servers share: careful requests, backing off, and checkpoints."""
