"""What `ringscan doctor` looks at. Nothing here starts a lamp, opens a shutter or moves a stage."""
