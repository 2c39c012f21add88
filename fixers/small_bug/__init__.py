"""Classic one-line faults, found by trying their repairs on the likeliest lines."""
