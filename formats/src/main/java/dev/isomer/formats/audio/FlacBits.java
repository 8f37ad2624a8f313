package dev.isomer.formats.audio;

import java.nio.ByteBuffer;

/** The bits of one FLAC frame, from the top of each byte, with their checksum. */
final class FlacBits {
    private final AudioInput input;
    private ByteBuffer bytes = ByteBuffer.allocate(0);
    private long held;
    private int count;
    private int crc;

    FlacBits(AudioInput input) {
        this.input = input;
    }

    private void load() {
        if (!bytes.hasRemaining()) {
            input.skip(bytes.position());
            bytes = input.peek(4096);
            if (!bytes.hasRemaining()) {
                throw input.damaged("a FLAC frame is cut short by the end of the file");
            }
        }
        int next = bytes.get() & 0xFF;
        crc = Crc.FLAC.update(crc, next);
        held = held << 8 | next;
        count += 8;
    }

    /** Reads up to 56 bits. */
    long unsigned(int bits) {
        while (count < bits) {
            load();
        }
        count -= bits;
        long value = held >>> count;
        held &= (1L << count) - 1;
        return value;
    }

    int small(int bits) {
        return (int) unsigned(bits);
    }

    long signed(int bits) {
        return unsigned(bits) << (64 - bits) >> (64 - bits);
    }

    /** Reads the zeros before a one, and that one. */
    long unary() {
        long zeros = 0;
        while (held == 0) {
            zeros += count;
            count = 0;
            load();
        }
        int more = Long.numberOfLeadingZeros(held) - (64 - count);
        unsigned(more + 1);
        return zeros + more;
    }

    /** Reads the padding and the checksum, and leaves the input after them. */
    void finish() {
        unsigned(count + 16);
        input.skip(bytes.position());
        if (crc != 0) {
            throw input.damaged("a FLAC frame has the wrong checksum");
        }
    }
}
