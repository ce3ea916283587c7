"""Plans, exposure limits and the sequencer that runs a scan."""
