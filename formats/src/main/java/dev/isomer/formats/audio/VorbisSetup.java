package dev.isomer.formats.audio;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * Checks the sizes in a Vorbis stream's headers. JOrbis believes them, so a few bytes could make it allocate gigabytes or loop for
 * ever. The limits are several times what encoders write.
 */
final class VorbisSetup {
    static final String SIGNATURE = "\1vorbis";

    private static final int MAX_CODEBOOK_VALUES = 1 << 20;
    private static final int MAX_CLASS_WORDS = 1 << 10;
    private static final int MAX_BLOCK_BITS = 13;

    private final AudioInput input;
    private final byte[] packet;
    private int position = 8 * SIGNATURE.length();
    private long values;

    private VorbisSetup(AudioInput input, byte[] packet) {
        this.input = input;
        this.packet = packet;
    }

    static void check(AudioInput input, byte[] identification, byte[] setup) {
        ByteBuffer header = ByteBuffer.wrap(identification).order(ByteOrder.LITTLE_ENDIAN);
        int channels = header.get(11) & 0xFF;
        input.requireLayout(Integer.toUnsignedLong(header.getInt(12)), channels);
        VorbisSetup bits = new VorbisSetup(input, setup);
        bits.require((header.get(28) & 15) >= 6 && (header.get(28) >> 4 & 15) <= MAX_BLOCK_BITS && setup[0] == 5);
        int[] dimensions = new int[bits.read(8) + 1];
        for (int book = 0; book < dimensions.length; book++) {
            dimensions[book] = bits.codebook();
        }
        bits.skip(16L * (bits.read(6) + 1));
        for (int floors = bits.read(6) + 1; floors > 0; floors--) {
            bits.floor();
        }
        for (int residues = bits.read(6) + 1; residues > 0; residues--) {
            bits.residue(dimensions, channels);
        }
        // JOrbis misreads which channels are coupled unless their number is a power of two.
        if (Integer.bitCount(channels) != 1 && bits.firstMappingCouples()) {
            throw input.unsupported("a Vorbis file of " + channels + " coupled channels");
        }
    }

    /** Returns how many values each of its entries has. */
    private int codebook() {
        skip(24);
        int dimensions = read(16);
        int entries = read(24);
        values += (long) dimensions * entries;
        require(dimensions > 0 && entries > 0 && values <= MAX_CODEBOOK_VALUES);
        if (read(1) == 1) {
            int length = read(5) + 1;
            for (int left = entries; left > 0; length++) {
                left -= read(32 - Integer.numberOfLeadingZeros(left));
                require(length <= 32);
            }
        } else {
            boolean sparse = read(1) == 1;
            for (int entry = 0; entry < entries; entry++) {
                skip(!sparse || read(1) == 1 ? 5 : 0);
            }
        }
        int lookup = read(4);
        if (lookup != 0) {
            skip(64);
            long width = read(4) + 1L;
            skip(1 + width * (lookup == 1 ? root(entries, dimensions) : (long) entries * dimensions));
        }
        return dimensions;
    }

    /** Returns the largest number whose power does not pass {@code entries}. JOrbis needs the next one's to fit an int. */
    private int root(int entries, int dimensions) {
        int root = (int) StrictMath.pow(entries + 0.5, 1.0 / dimensions);
        require(StrictMath.pow(root + 1, dimensions) <= Integer.MAX_VALUE);
        return root;
    }

    private void floor() {
        if (read(16) == 0) {
            throw input.unsupported("a Vorbis file with floors of type 0, from before 2002");
        }
        int[] partitions = new int[read(5)];
        int classes = 0;
        for (int i = 0; i < partitions.length; i++) {
            partitions[i] = read(4);
            classes = Math.max(classes, partitions[i] + 1);
        }
        int[] points = new int[classes];
        for (int i = 0; i < classes; i++) {
            points[i] = read(3) + 1;
            int subclassBits = read(2);
            skip((subclassBits == 0 ? 0 : 8) + (8L << subclassBits));
        }
        skip(2);
        long width = read(4);
        for (int partition : partitions) {
            skip(width * points[partition]);
        }
    }

    private void residue(int[] dimensions, int channels) {
        skip(16);
        int begin = read(24);
        int end = read(24);
        skip(24);
        int classes = read(6) + 1;
        int wordLength = dimensions[read(8)];
        require(begin <= end && end <= channels << MAX_BLOCK_BITS);
        require(wordLength <= 8 && StrictMath.pow(classes, wordLength) <= MAX_CLASS_WORDS);
        long books = 0;
        for (int i = 0; i < classes; i++) {
            books += Integer.bitCount(read(3)) + (read(1) == 1 ? Integer.bitCount(read(5)) : 0);
        }
        skip(8 * books);
    }

    private boolean firstMappingCouples() {
        skip(6 + 16);
        skip(read(1) == 1 ? 4 : 0);
        return read(1) == 1;
    }

    private int read(int bits) {
        int first = position;
        skip(bits);
        int value = 0;
        for (int at = position - 1; at >= first; at--) {
            value = value << 1 | (packet[at / 8] >> (at % 8) & 1);
        }
        return value;
    }

    private void skip(long bits) {
        require(position + bits <= 8L * packet.length);
        position += (int) bits;
    }

    private void require(boolean valid) {
        if (!valid) {
            throw input.damaged("its Vorbis headers are invalid, or declare tables that are too large");
        }
    }
}
