/**
 * Saved files. One has a {@link dev.isomer.tensor.saved.SavedHeader}, a {@link dev.isomer.tensor.saved.SavedTable} of entries and
 * checksums, and then the entries' data, each at a cache line, so that kernels can read it where it is mapped.
 */
package dev.isomer.tensor.saved;
