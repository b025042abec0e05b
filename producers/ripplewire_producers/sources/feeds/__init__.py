"""RSS and Atom feeds, whose items become reports for text extraction."""
