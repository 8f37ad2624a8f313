/**
 * The frame of a saved file, which tensors and tokenizers both read: a {@link dev.isomer.runtime.saved.SavedHeader}, a {@link
 * dev.isomer.runtime.saved.SavedTable} of entries and checksums, and then the entries' data, each at a cache line.
 */
package dev.isomer.runtime.saved;
