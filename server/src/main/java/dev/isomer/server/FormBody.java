package dev.isomer.server;

import java.io.ByteArrayInputStream;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.eclipse.jetty.http.HttpFields;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.http.MultiPart;
import org.eclipse.jetty.io.Content;
import org.eclipse.jetty.server.Request;
import org.jspecify.annotations.Nullable;

/** A body of {@code multipart/form-data} with one file. It stays in memory. */
final class FormBody {
    static final String FILE = "file";

    private static final int MOST_PARTS = 32;
    private static final int MOST_HEADER_BYTES = 8 << 10;
    private static final int MOST_FIELD_BYTES = 64 << 10;

    private final Map<String, List<ByteBuffer>> parts = new LinkedHashMap<>();
    private final MemoryBudget.Claim memory;

    FormBody(Request request, byte[] body, MemoryBudget.Claim memory) {
        this.memory = memory;
        String type = Objects.requireNonNullElse(request.getHeaders().get(HttpHeader.CONTENT_TYPE), "");
        String boundary = type.toLowerCase(Locale.ROOT).startsWith("multipart/form-data")
                ? MultiPart.extractBoundary(type)
                : null;
        if (boundary == null || boundary.isBlank()) {
            throw new ApiError(415, null, null, "Send multipart/form-data, with the audio in the part \"file\".");
        }
        memory.grow(body.length);
        Collector collector = new Collector(ByteBuffer.allocate(body.length));
        MultiPart.Parser parser = new MultiPart.Parser(boundary, collector);
        parser.setMaxParts(MOST_PARTS);
        parser.setPartHeadersMaxLength(MOST_HEADER_BYTES);
        parser.parse(Content.Chunk.from(ByteBuffer.wrap(body), true));
        if (collector.failure != null) {
            throw invalid(null, "The body is not valid multipart/form-data: " + collector.failure.getMessage() + ".");
        }
    }

    /** Returns a new stream of the file. */
    InputStream file() {
        ByteBuffer file = only(FILE);
        return new ByteArrayInputStream(file.array(), file.arrayOffset(), file.limit());
    }

    /**
     * Returns the other parts. One whose name ends with {@code []} may be repeated, and is an array.
     *
     * @param typed the names of those that are numbers or booleans rather than strings
     */
    RequestFields fields(Set<String> typed) {
        Map<String, Object> values = new LinkedHashMap<>();
        parts.forEach((name, all) -> {
            if (name.endsWith("[]")) {
                values.put(
                        name.substring(0, name.length() - 2),
                        all.stream().map(part -> text(name, part)).toList());
            } else if (!name.equals(FILE)) {
                String text = text(name, only(name));
                // A form sends the fields that were left empty too.
                if (!text.isEmpty()) {
                    values.put(name, typed.contains(name) ? scalar(text.strip()) : text);
                }
            }
        });
        return new RequestFields(values, "", memory);
    }

    private ByteBuffer only(String name) {
        List<ByteBuffer> all = parts.getOrDefault(name, List.of());
        if (all.size() != 1) {
            throw invalid(name, "The form must have one part \"" + name + "\", but has " + all.size() + ".");
        }
        return all.getFirst();
    }

    private static String text(String name, ByteBuffer part) {
        if (part.limit() > MOST_FIELD_BYTES) {
            throw invalid(name, "The form's \"" + name + "\" has more than " + MOST_FIELD_BYTES + " bytes.");
        }
        try {
            return StandardCharsets.UTF_8.newDecoder().decode(part.duplicate()).toString();
        } catch (CharacterCodingException e) {
            throw invalid(name, "The form's \"" + name + "\" is not UTF-8 text.");
        }
    }

    private static Object scalar(String text) {
        try {
            return text.matches("(?i)true|false") ? (Object) Boolean.valueOf(text) : Double.valueOf(text);
        } catch (NumberFormatException neither) {
            return text;
        }
    }

    private static ApiError invalid(@Nullable String name, String message) {
        return new ApiError(400, "invalid_value", name, message);
    }

    /** Lays the parts' contents end to end. Jetty would only log what a listener throws. */
    private final class Collector extends MultiPart.AbstractPartsListener {
        private final ByteBuffer contents;
        private int start;
        private @Nullable Throwable failure;

        Collector(ByteBuffer contents) {
            this.contents = contents;
        }

        @Override
        public void onPartContent(Content.Chunk chunk) {
            contents.put(chunk.getByteBuffer().slice());
        }

        @Override
        public void onPart(@Nullable String name, @Nullable String fileName, HttpFields headers) {
            parts.computeIfAbsent(Objects.requireNonNullElse(name, ""), _ -> new ArrayList<>())
                    .add(contents.slice(start, contents.position() - start));
            start = contents.position();
        }

        @Override
        public void onFailure(Throwable cause) {
            failure = cause;
        }
    }
}
