"""The command line. Modules here import heavy things inside their commands, so that it starts quickly."""
