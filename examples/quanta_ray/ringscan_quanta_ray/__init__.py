"""A ringscan plug-in for the Spectra-Physics Quanta-Ray INDI, Lab and Pro lasers."""
