package dev.isomer.formats.audio;

/** Checksums that take each byte from its top bit and start at 0, which the JDK's do not. */
enum Crc {
    FLAC(16, 0x8005),
    OGG(32, 0x04C11DB7);

    @SuppressWarnings("ImmutableEnumChecker") // Only the constructor writes it.
    private final int[] table = new int[256];

    Crc(int width, int polynomial) {
        for (int i = 0; i < table.length; i++) {
            int crc = i << 24;
            for (int bit = 0; bit < 8; bit++) {
                crc = crc << 1 ^ (crc < 0 ? polynomial << (32 - width) : 0);
            }
            table[i] = crc;
        }
    }

    /** Adds a byte to a checksum, which lies in the top bits. */
    int update(int crc, int next) {
        return crc << 8 ^ table[(crc >>> 24 ^ next) & 0xFF];
    }
}
