"""What every other package needs: errors, safe files, devices, randomness and names."""
