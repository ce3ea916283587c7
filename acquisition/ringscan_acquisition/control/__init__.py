"""The rig between scans: device threads, the monitor, making safe, and what is remembered."""
