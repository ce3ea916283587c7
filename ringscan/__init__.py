"""Control and acquisition for panoramic breast photoacoustic CT."""
