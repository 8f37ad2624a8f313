package dev.isomer.formats.onnx;

import com.google.protobuf.CodedInputStream;
import com.google.protobuf.WireFormat;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.io.IOException;
import java.io.InputStream;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.function.LongConsumer;

/** The fields of one message, in turn. Nested messages and runs of bytes are slices of the file, and are not copied. */
final class ProtoReader {
    private static final int MOST_TEXT_BYTES = 1 << 16;
    private static final String TRUNCATED = "it is cut short, or is no protocol buffer";

    private final MemorySegment bytes;
    private final String source;
    private final CodedInputStream in;
    private int tag;
    private boolean pending;

    ProtoReader(MemorySegment bytes, String source) {
        if (bytes.byteSize() > Integer.MAX_VALUE) {
            throw new IsomerException(
                    Reason.TOO_LONG,
                    source + " has 2 GiB or more, which a protocol buffer cannot. Save its weights as external data.");
        }
        this.bytes = bytes;
        this.source = source;
        try {
            // The decoder for direct buffers reads through Unsafe, and would crash on a file that shrinks.
            this.in = CodedInputStream.newInstance(new Bytes(bytes), Math.clamp(bytes.byteSize(), 16, 4096));
        } catch (LinkageError old) {
            throw new IsomerException(
                    Reason.UNSUPPORTED, "Reading ONNX needs protobuf-java 3.19 or later on the class path.", old);
        }
    }

    private static final class Bytes extends InputStream {
        private final MemorySegment bytes;
        private long position;

        Bytes(MemorySegment bytes) {
            this.bytes = bytes;
        }

        @Override
        public int read() {
            return position == bytes.byteSize() ? -1 : bytes.get(ValueLayout.JAVA_BYTE, position++) & 0xff;
        }

        @Override
        public int read(byte[] into, int offset, int length) {
            long start = position;
            int count = (int) skip(length);
            MemorySegment.copy(bytes, ValueLayout.JAVA_BYTE, start, into, offset, count);
            return count == 0 && length > 0 ? -1 : count;
        }

        @Override
        public long skip(long wanted) {
            long count = Math.clamp(wanted, 0, bytes.byteSize() - position);
            position += count;
            return count;
        }
    }

    private interface Read {
        long from(CodedInputStream in) throws IOException;
    }

    private long read(Read read) {
        try {
            return read.from(in);
        } catch (IOException e) {
            throw malformed(TRUNCATED);
        }
    }

    String source() {
        return source;
    }

    IsomerException malformed(String why) {
        return new IsomerException(Reason.INVALID_INPUT, source + " is not a valid ONNX file: " + why + ".");
    }

    /** Moves to the next field, past the present one if that was not read. */
    boolean next() {
        if (pending) {
            switch (WireFormat.getTagWireType(tag)) {
                case WireFormat.WIRETYPE_VARINT -> integer();
                case WireFormat.WIRETYPE_FIXED32 -> bits();
                case WireFormat.WIRETYPE_FIXED64 -> read(CodedInputStream::readFixed64);
                default -> bytes();
            }
        }
        tag = (int) read(CodedInputStream::readTag);
        pending = tag != 0;
        return pending;
    }

    int field() {
        return WireFormat.getTagFieldNumber(tag);
    }

    private void expect(int wireType) {
        if (WireFormat.getTagWireType(tag) != wireType) {
            throw malformed(TRUNCATED);
        }
        pending = false;
    }

    long integer() {
        expect(WireFormat.WIRETYPE_VARINT);
        return read(CodedInputStream::readInt64);
    }

    /** Returns the bits of a float. */
    int bits() {
        expect(WireFormat.WIRETYPE_FIXED32);
        return (int) read(CodedInputStream::readFixed32);
    }

    MemorySegment bytes() {
        expect(WireFormat.WIRETYPE_LENGTH_DELIMITED);
        long length = read(CodedInputStream::readInt64);
        long start = in.getTotalBytesRead();
        if (length < 0 || length > bytes.byteSize() - start) {
            throw malformed(TRUNCATED);
        }
        read(stream -> {
            stream.skipRawBytes((int) length);
            return length;
        });
        return bytes.asSlice(start, length);
    }

    ProtoReader message() {
        return new ProtoReader(bytes(), source);
    }

    String text() {
        MemorySegment text = bytes();
        if (text.byteSize() > MOST_TEXT_BYTES) {
            throw new IsomerException(
                    Reason.TOO_LONG, source + " has a name of more than " + MOST_TEXT_BYTES + " bytes.");
        }
        byte[] utf8 = text.toArray(ValueLayout.JAVA_BYTE);
        try {
            return StandardCharsets.UTF_8
                    .newDecoder()
                    .decode(ByteBuffer.wrap(utf8))
                    .toString();
        } catch (CharacterCodingException e) {
            throw malformed("a name in it is not UTF-8");
        }
    }

    /** Gives the numbers of a repeated field, packed or not: integers, or the bits of floats. */
    void numbers(boolean floats, LongConsumer each) {
        if (floats) {
            repeated(WireFormat.WIRETYPE_FIXED32, CodedInputStream::readFixed32, each);
        } else {
            repeated(WireFormat.WIRETYPE_VARINT, CodedInputStream::readInt64, each);
        }
    }

    /** Gives the bits of a repeated field of doubles. */
    void doubles(LongConsumer each) {
        repeated(WireFormat.WIRETYPE_FIXED64, CodedInputStream::readFixed64, each);
    }

    private void repeated(int wireType, Read number, LongConsumer each) {
        if (WireFormat.getTagWireType(tag) != WireFormat.WIRETYPE_LENGTH_DELIMITED) {
            expect(wireType);
            each.accept(read(number));
            return;
        }
        ProtoReader packed = message();
        while (packed.in.getTotalBytesRead() < packed.bytes.byteSize()) {
            each.accept(packed.read(number));
        }
    }

    /** Adds the numbers of a repeated field to a list, which may have so many. */
    void numbers(boolean floats, List<Long> list, int most) {
        numbers(floats, number -> {
            if (list.size() == most) {
                throw new IsomerException(
                        Reason.TOO_LONG,
                        source + " has a list of more than " + most
                                + " numbers where it gives a shape or an attribute.");
            }
            list.add(number);
        });
    }

    /** Returns the same message from its start. */
    ProtoReader again() {
        return new ProtoReader(bytes, source);
    }

    long size() {
        return bytes.byteSize();
    }
}
