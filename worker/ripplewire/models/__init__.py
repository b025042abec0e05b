"""Language models: a server by URL, or a small one in this process."""
