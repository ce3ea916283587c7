"""One model for each device, written from its protocol and sharing no code with its driver."""
