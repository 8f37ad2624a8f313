package dev.isomer.formats.audio;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayDeque;
import java.util.Optional;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/** The packets of an Ogg file's audio: of its first audio stream, and of those chained after it. Video is passed over. */
final class OggPackets {
    /** Only comments with pictures are longer. The rest of such a packet is dropped. */
    private static final int KEPT_BYTES = 1 << 20;

    private static final int HEADER_BYTES = 27;
    private static final int CONTINUED = 1;
    private static final int FIRST = 2;
    private static final int LAST = 4;

    /**
     * A packet.
     *
     * @param first whether it starts a stream
     * @param end if it lies on a stream's last page, how many frames the stream decodes to, and otherwise -1
     */
    @SuppressWarnings("ArrayRecordComponent") // The libraries take arrays.
    record OggPacket(byte[] bytes, boolean first, long end) {
        boolean startsWith(String signature) {
            return new String(bytes, 0, Math.min(bytes.length, 16), StandardCharsets.ISO_8859_1).startsWith(signature);
        }
    }

    private final AudioInput input;
    private final Queue<OggPacket> ready = new ArrayDeque<>();
    private final ByteArrayOutputStream partial = new ByteArrayOutputStream();
    private @Nullable Integer serial;
    private int nextPage;
    private boolean finished;
    /** Whether the last page started a stream. Streams that play together have all their first pages before any other. */
    private boolean starting;
    /** Whether none of those has been chosen yet. */
    private boolean choosing;

    private String otherCodec = "with no Vorbis or Opus audio";

    OggPackets(AudioInput input) {
        this.input = input;
    }

    /** Returns the next packet. Voice recorders often leave the last page unmarked, so a file may end after any whole packet. */
    Optional<OggPacket> next() {
        while (ready.isEmpty() && !atEnd()) {
            readPage();
        }
        if (ready.isEmpty() && partial.size() > 0) {
            throw input.truncated();
        }
        if (serial == null) {
            throw input.unsupported("an Ogg file " + otherCodec);
        }
        return Optional.ofNullable(ready.poll());
    }

    private boolean atEnd() {
        return input.atEnd() || input.peekText(3).equals("TAG");
    }

    private void readPage() {
        ByteBuffer page = takePage();
        int flags = page.get(5);
        int body = HEADER_BYTES + (page.get(26) & 0xFF);
        if ((flags & FIRST) != 0) {
            choose(page, body);
        } else {
            starting = false;
        }
        if (choosing && !starting) {
            throw input.unsupported("an Ogg file " + otherCodec);
        }
        if (serial == null || page.getInt(14) != serial) {
            return;
        }
        if (page.getInt(18) != nextPage++ || ((flags & CONTINUED) != 0) != (partial.size() > 0)) {
            throw input.damaged("an Ogg page is missing");
        }
        if (finished) {
            throw input.damaged("an Ogg stream goes on after its last page");
        }
        finished = (flags & LAST) != 0;
        page.position(body);
        for (int i = HEADER_BYTES; i < body; i++) {
            byte[] segment = new byte[page.get(i) & 0xFF];
            page.get(segment);
            if (partial.size() < KEPT_BYTES) {
                partial.writeBytes(segment);
            }
            if (segment.length < 255) {
                long end = (flags & LAST) == 0 ? -1 : page.getLong(6);
                ready.add(new OggPacket(partial.toByteArray(), (flags & FIRST) != 0, end));
                partial.reset();
            }
        }
    }

    /** Follows the stream that a first page starts, if it is the first with audio that can be read. */
    private void choose(ByteBuffer page, int body) {
        choosing |= !starting;
        starting = true;
        String start = StandardCharsets.ISO_8859_1
                .decode(page.slice(body, Math.min(8, page.limit() - body)))
                .toString();
        if (choosing && (start.startsWith(VorbisSetup.SIGNATURE) || start.equals("OpusHead"))) {
            choosing = false;
            finished = false;
            serial = page.getInt(14);
            nextPage = page.getInt(18);
        } else if (start.startsWith("Speex") || start.startsWith("FLAC", 1)) {
            otherCodec = start.startsWith("Speex") ? "of Speex" : "of FLAC";
        }
    }

    private ByteBuffer takePage() {
        if (!"OggS\0".startsWith(input.peekText(5))) {
            throw input.damaged("an Ogg page should start there");
        }
        ByteBuffer header = input.peek(HEADER_BYTES + 255);
        int body = HEADER_BYTES + (header.limit() < HEADER_BYTES ? 0 : header.get(26) & 0xFF);
        int length = body;
        for (int i = HEADER_BYTES; i < Math.min(body, header.limit()); i++) {
            length += header.get(i) & 0xFF;
        }
        ByteBuffer page = input.take(length);
        if (checksum(page) != page.getInt(22)) {
            throw input.damaged("an Ogg page has the wrong checksum");
        }
        return page;
    }

    /** Returns a page's checksum, for which its own place counts as zeros. */
    static int checksum(ByteBuffer page) {
        int crc = 0;
        for (int i = 0; i < page.limit(); i++) {
            crc = Crc.OGG.update(crc, i >= 22 && i < 26 ? 0 : page.get(i));
        }
        return crc;
    }
}
