"""What a user can do over HTTP. Each verb is written once, as steps that either client carries out."""
