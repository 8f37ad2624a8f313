package dev.isomer.server;

import dev.isomer.formats.json.Json;
import dev.isomer.runtime.IsomerException;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.util.Locale;
import java.util.stream.IntStream;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.http.MimeTypes;
import org.eclipse.jetty.server.Request;

/** Reads the JSON object that a request carries, whatever its media type is called. */
final class RequestBody {
    /** Text becomes two bytes a character, and is copied by the parser, the chat template and the tokenizer. */
    private static final int HEAP_A_BYTE = 12;

    /** An object or an array is a collection in the tree, in its {@link RequestFields} and in the template's variables. */
    private static final int HEAP_A_CONTAINER = 512;

    private static final int HEAP_A_VALUE = 128;

    private RequestBody() {}

    /** Refuses what the headers alone rule out. */
    static void check(Request request, int limit) {
        requireWithin(limit, request.getLength());
        String coding = request.getHeaders().get(HttpHeader.CONTENT_ENCODING);
        if (coding != null && !coding.equalsIgnoreCase("identity")) {
            throw new ApiError(415, null, null, "The body's Content-Encoding is " + coding + ". Send it uncompressed.");
        }
    }

    /** Parses a body, once it has claimed what that and the making of a prompt will take beyond its {@link Upload}. */
    static RequestFields parse(Request request, byte[] body, MemoryBudget.Claim memory) {
        memory.grow((long) (HEAP_A_BYTE - Upload.HEAP_A_BYTE) * body.length);
        byte[] bytes = recoded(request, body);
        memory.grow(heapOfValues(bytes));
        try {
            return new RequestFields(Json.parse(bytes, "The body"), "", memory);
        } catch (IsomerException refusal) {
            throw new ApiError(400, "invalid_json", null, String.valueOf(refusal.getMessage()));
        }
    }

    /** Returns a bound on the heap that the values of a JSON text take beyond their characters, from its punctuation. */
    static long heapOfValues(byte[] json) {
        // In UTF-16 half of a character can look like a quotation mark, so there the punctuation in strings counts too.
        boolean wide = IntStream.range(0, Math.min(json.length, 4)).anyMatch(i -> json[i] == 0);
        boolean inString = false;
        boolean escaped = false;
        long heap = 0;
        for (byte next : json) {
            if (inString) {
                inString = escaped || next != '"';
                escaped = !escaped && next == '\\';
            } else {
                inString = next == '"' && !wide;
                heap += switch (next) {
                    case '{', '[' -> HEAP_A_CONTAINER;
                    case ',', ':' -> HEAP_A_VALUE;
                    default -> 0;
                };
            }
        }
        return heap;
    }

    /** Returns bytes that {@link Json} reads. A byte order mark wins over the declared charset, as it does on the web. */
    private static byte[] recoded(Request request, byte[] bytes) {
        String type = request.getHeaders().get(HttpHeader.CONTENT_TYPE);
        String name = type == null ? null : MimeTypes.getCharsetFromContentType(type.toLowerCase(Locale.ROOT));
        // No JSON text starts with a byte above 127 in an encoding that extends ASCII, and every mark does.
        if (name == null || bytes.length == 0 || bytes[0] < 0) {
            return bytes;
        }
        try {
            ByteBuffer declared = ByteBuffer.wrap(bytes);
            return Charset.forName(name)
                    .newDecoder()
                    .decode(declared)
                    .toString()
                    .getBytes(StandardCharsets.UTF_8);
        } catch (IllegalArgumentException e) {
            throw new ApiError(415, null, null, "The body's charset, " + name + ", is unknown. Send UTF-8.");
        } catch (CharacterCodingException e) {
            throw new ApiError(400, "invalid_json", null, "The body is not valid " + name + ", its declared charset.");
        }
    }

    static void requireWithin(int limit, long length) {
        if (length > limit) {
            throw new ApiError(
                    413,
                    "request_too_large",
                    null,
                    "The body is larger than " + limit + " bytes, the server's --max-body.");
        }
    }
}
