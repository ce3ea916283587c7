"""Grey-scale and Doppler ultrasound, with UltraBoost."""
