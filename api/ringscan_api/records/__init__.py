"""`records.sqlite`: the scan index, the audit log and the named tokens."""
