"""The parts of check_architectures.py."""
