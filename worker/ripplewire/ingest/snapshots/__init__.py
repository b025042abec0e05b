"""Publishing a table as all that its source now says. Start at `publishing.publish_snapshot`."""
