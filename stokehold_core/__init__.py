"""What every package needs: errors, atomic writes, locks, the settings base, checksums and fingerprints."""
