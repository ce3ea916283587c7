"""Pictures and verdicts. All numerical work is done by one process that can be killed."""
