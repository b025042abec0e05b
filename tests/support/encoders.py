"""Stand-ins for the encoder, where meaning does not matter."""

import numpy as np


class FlatEncoder:
    """Every text is equally near, so a search returns exactly what the filter lets through."""

    name = "flat"

    def encode(self, texts):
        return np.ones((len(texts), 1), np.float32)
