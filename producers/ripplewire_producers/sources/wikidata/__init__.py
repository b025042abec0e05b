"""Wikidata: the statements of chosen entities, kept in step with its stream of changes."""
