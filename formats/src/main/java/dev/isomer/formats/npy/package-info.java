/**
 * Reads and writes NumPy's {@code .npy} files, as {@code numpy.lib.format} defines them. A file is a signature, a
 * version, the length of a header, the header, which is a Python dictionary of the type, order and shape, and then the
 * elements.
 */
package dev.isomer.formats.npy;
