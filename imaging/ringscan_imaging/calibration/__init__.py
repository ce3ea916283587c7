"""What a rig's own bursts say about its wiring, its geometry and its meters."""
