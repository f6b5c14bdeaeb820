"""What each target supports: documented by its vendor, or measured by `probe`."""
