"""What every analysis shares."""
