package dev.isomer.runtime.saved;

/**
 * Where an entry lies in a file's data. Entries may share their bytes.
 *
 * @param form says what its bytes mean, and is empty for plain bytes
 */
@SuppressWarnings("ArrayRecordComponent") // Never changed or compared.
public record SavedEntry(long offset, long length, byte[] form) {}
