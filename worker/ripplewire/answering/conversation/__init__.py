"""Chat. Code makes a follow-up whole from the turns before it, so that it works with any model."""
