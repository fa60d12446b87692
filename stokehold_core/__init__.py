"""What every package needs: errors, atomic writes, locks, the base of settings, and code fingerprints."""
