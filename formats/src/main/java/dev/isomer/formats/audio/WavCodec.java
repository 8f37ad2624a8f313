package dev.isomer.formats.audio;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** WAV files, with their big-endian (RIFX) and 64-bit (RF64) forms. */
final class WavCodec implements Codec {
    private static final int BLOCK_BYTES = 1 << 15;
    private static final int EXTENSIBLE = 0xFFFE;
    private static final long UNKNOWN = Long.MAX_VALUE;
    /** The lengths that ffmpeg, GStreamer, LAME and arecord write where they cannot go back to the header. */
    private static final Set<Long> PLACEHOLDERS = Set.of(0xFFFFFFFFL, 0x7FFF0000L, 0x7FFFFFFFL, 0x80000000L);
    /** The same of SoX, which rounds it down to whole frames. */
    private static final long SOX_PLACEHOLDER = 0x7FFFF000L;

    private static final Map<Integer, String> COMPRESSED =
            Map.of(0x02, "Microsoft ADPCM", 0x11, "IMA ADPCM", 0x31, "GSM", 0x50, "MP2", 0x55, "MP3");

    /** Reads one sample. */
    private interface Encoding {
        float read(ByteBuffer bytes);
    }

    private record Format(int rate, int channels, int frameBytes, Encoding encoding) {}

    private final AudioInput input;
    private final ByteOrder order;
    private final Format format;
    private final long dataBytes;
    private final FloatBuffer block = FloatBuffer.allocate(BLOCK_BYTES);
    private long read;

    WavCodec(AudioInput input) {
        this.input = input;
        order = input.peekText(4).equals("RIFX") ? ByteOrder.BIG_ENDIAN : ByteOrder.LITTLE_ENDIAN;
        long fileBytes = 8 + Integer.toUnsignedLong(take(12).getInt(4));
        Format found = null;
        long longSize = 0;
        for (String id = input.peekText(4); !id.equals("data"); id = input.peekText(4)) {
            long size = Integer.toUnsignedLong(take(8).getInt(4));
            ByteBuffer chunk = take((int) Math.min(size, 40));
            if (id.equals("fmt ")) {
                found = format(chunk);
            } else if (id.equals("ds64") && size >= 16) {
                longSize = chunk.getLong(8);
            }
            input.skip(size - chunk.limit());
            // Not every writer pads a chunk of odd length.
            input.skip(size % 2 == 1 && input.peekText(1).equals("\0") ? 1 : 0);
        }
        if (found == null) {
            throw input.damaged("no fmt chunk comes before its samples");
        }
        format = found;
        long size = Integer.toUnsignedLong(take(8).getInt(4));
        boolean unknown = PLACEHOLDERS.contains(size)
                || size == SOX_PLACEHOLDER - SOX_PLACEHOLDER % format.frameBytes
                || (size == 0 && (fileBytes <= input.position() || fileBytes >= SOX_PLACEHOLDER));
        dataBytes = longSize > 0 ? longSize : unknown ? UNKNOWN : size;
    }

    private ByteBuffer take(int count) {
        return input.take(count).order(order);
    }

    private Format format(ByteBuffer chunk) {
        if (chunk.limit() < 16 || (chunk.getChar(0) == EXTENSIBLE && chunk.limit() < 26)) {
            throw input.damaged("its fmt chunk has only " + chunk.limit() + " bytes");
        }
        int tag = chunk.getChar(chunk.getChar(0) == EXTENSIBLE ? 24 : 0);
        int channels = chunk.getChar(2);
        input.requireLayout(Integer.toUnsignedLong(chunk.getInt(4)), channels);
        int bits = chunk.getChar(14);
        // Samples fill their bytes from the top, and 24 bits may lie in four.
        int width = bits == 24 && chunk.getChar(12) == 4 * channels ? 4 : Math.ceilDiv(bits, 8);
        return new Format(chunk.getInt(4), channels, width * channels, encoding(tag, width));
    }

    private Encoding encoding(int tag, int width) {
        return switch (tag + ":" + width) {
            case "1:1" -> bytes -> ((bytes.get() & 0xFF) - 128) * 0x1p-7f;
            case "1:2" -> bytes -> bytes.getShort() * 0x1p-15f;
            case "1:3" ->
                order == ByteOrder.BIG_ENDIAN
                        ? bytes -> (bytes.get() << 16 | bytes.getChar()) * 0x1p-23f
                        : bytes -> (bytes.getChar() | bytes.get() << 16) * 0x1p-23f;
            case "1:4" -> bytes -> bytes.getInt() * 0x1p-31f;
            case "3:4" -> ByteBuffer::getFloat;
            case "3:8" -> bytes -> (float) bytes.getDouble();
            case "6:1" -> bytes -> aLaw(bytes.get() ^ 0x55) * 0x1p-15f;
            case "7:1" -> bytes -> muLaw(~bytes.get()) * 0x1p-15f;
            default ->
                throw input.unsupported("a WAV file of "
                        + COMPRESSED.getOrDefault(tag, "format " + tag + " with " + width + " bytes a sample"));
        };
    }

    /** Expands a code of G.711: a sign, three bits of exponent and four of mantissa. */
    private static int aLaw(int code) {
        int exponent = code >> 4 & 7;
        int step = (code & 15) * 16 + 8;
        int magnitude = exponent == 0 ? step : (256 + step) << (exponent - 1);
        return (code & 0x80) == 0 ? -magnitude : magnitude;
    }

    private static int muLaw(int code) {
        int magnitude = (((code & 15) * 8 + 132) << (code >> 4 & 7)) - 132;
        return (code & 0x80) == 0 ? magnitude : -magnitude;
    }

    @Override
    public int rate() {
        return format.rate;
    }

    @Override
    public int channels() {
        return format.channels;
    }

    @Override
    public long expectedFrames() {
        return dataBytes == UNKNOWN ? -1 : dataBytes / format.frameBytes;
    }

    @Override
    public Optional<FloatBuffer> next() {
        long left = dataBytes == UNKNOWN ? input.peek(BLOCK_BYTES).limit() : dataBytes - read;
        int frames = (int) Math.min(left, BLOCK_BYTES) / format.frameBytes;
        if (frames == 0) {
            requireNoMoreAudio(left);
            return Optional.empty();
        }
        ByteBuffer bytes = take(frames * format.frameBytes);
        read += bytes.limit();
        block.clear();
        while (bytes.hasRemaining()) {
            block.put(format.encoding.read(bytes));
        }
        return Optional.of(block.flip());
    }

    /** Only padding, chunks and tags may follow. Anything else is audio that a wrong length would hide. */
    private void requireNoMoreAudio(long partOfFrame) {
        input.skip(partOfFrame);
        input.skipZeros();
        String rest = input.peekText(64);
        if (rest.startsWith("RIFF")) {
            throw input.damaged("a second WAV file follows the first");
        }
        if (rest.length() == 64 && !rest.matches("(?s)(ID3|TAG|[ -~]{4}...\0).*")) {
            throw input.damaged("more audio follows the " + dataBytes + " bytes that its header declares");
        }
    }
}
