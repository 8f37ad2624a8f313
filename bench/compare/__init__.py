"""Times Isomer and its peers alternately. Only the modules in `peers` need more than the standard library."""
