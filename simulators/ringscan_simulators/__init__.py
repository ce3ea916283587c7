"""A simulated rig whose devices speak their real wire protocols."""
