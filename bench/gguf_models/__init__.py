"""The parts of make_gguf.py."""
