"""Where events come from: files, feeds and Wikidata."""
