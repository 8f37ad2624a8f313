package dev.isomer.compiler.text;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonLocation;
import com.fasterxml.jackson.core.JsonParseException;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.exc.StreamConstraintsException;
import com.fasterxml.jackson.core.io.JsonEOFException;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.io.CharConversionException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.CharBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Reads JSON into {@code Map} (in the file's order), {@code List}, {@code String}, {@code Long}, {@code Double},
 * {@code Boolean} and null. As in Python, which wrote most of these files, {@code NaN} and {@code Infinity} are numbers
 * and the last of two equal keys wins. An integer too large for a {@code long} becomes a {@code Double}.
 */
public final class Json {
    private static final int MAX_DEPTH = 200;

    /** Bounds the heap that a tree can take. A tokenizer with 262,144 entries has under 3 million. */
    private static final long MAX_TOKENS = 10_000_000;

    // A vocabulary's keys are all different, so a table of shared names would only cost time.
    private static final JsonFactory FACTORY = JsonFactory.builder()
            .disable(JsonFactory.Feature.CANONICALIZE_FIELD_NAMES)
            .enable(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS)
            .streamReadConstraints(StreamReadConstraints.builder()
                    .maxNestingDepth(MAX_DEPTH)
                    .maxTokenCount(MAX_TOKENS)
                    .build())
            .build();

    private Json() {}

    /** Returns the value in {@code file}. */
    public static @Nullable Object read(Path file) {
        return parse(TextFile.bytes(file), file.toString());
    }

    /** Returns the value in {@code bytes}, which errors call {@code sourceName}. */
    public static @Nullable Object parse(byte[] bytes, String sourceName) {
        try (JsonParser parser = parser(bytes, sourceName)) {
            try {
                parser.nextToken();
                Object value = value(parser);
                if (parser.nextToken() != null) {
                    throw new JsonParseException(parser, "more text follows the value");
                }
                return value;
            } catch (StreamConstraintsException e) {
                throw error(sourceName + ", line " + parser.currentLocation().getLineNr(), e);
            }
        } catch (IOException e) {
            throw error(sourceName, e);
        }
    }

    /**
     * Hands over, one at a time, the elements of the array under {@code key} in a file that holds one object. The file may be of
     * any length. Returns whether it has such an array.
     */
    public static boolean forEachElement(Path file, String key, Consumer<@Nullable Object> action) {
        JsonFactory unbounded = FACTORY.rebuild()
                .streamReadConstraints(StreamReadConstraints.builder()
                        .maxNestingDepth(MAX_DEPTH)
                        .maxStringLength(TextFile.MAX_BYTES)
                        .build())
                .build();
        boolean found = false;
        try (InputStream in = Files.newInputStream(file);
                JsonParser parser = unbounded.createParser(in)) {
            if (parser.nextToken() != JsonToken.START_OBJECT) {
                return false;
            }
            while (parser.nextToken() != JsonToken.END_OBJECT) {
                boolean wanted = key.equals(parser.currentName());
                if (parser.nextToken() == JsonToken.START_ARRAY && wanted) {
                    found = true;
                    while (parser.nextToken() != JsonToken.END_ARRAY) {
                        action.accept(value(parser));
                    }
                }
                parser.skipChildren();
            }
            if (parser.nextToken() != null) {
                throw new JsonParseException(parser, "more text follows the value");
            }
            return found;
        } catch (JsonProcessingException e) {
            throw error(file.toString(), e);
        } catch (CharConversionException e) {
            throw new IsomerException(Reason.INVALID_INPUT, file + " is not text: " + e.getMessage(), e);
        } catch (IOException e) {
            throw FileErrors.reading(file, e);
        }
    }

    /** Returns a parser that stands before the first token of {@code file}. Pass what it throws to {@link #error}. */
    public static JsonParser parser(Path file) {
        try {
            return parser(TextFile.bytes(file), file.toString());
        } catch (IOException e) {
            throw error(file.toString(), e);
        }
    }

    private static JsonParser parser(byte[] bytes, String source) throws IOException {
        CharBuffer text = TextFile.decode(bytes, source);
        String impostor = Impostors.describe(bytes);
        if (impostor != null) {
            throw new IsomerException(Reason.INVALID_INPUT, source + " is not JSON: it is " + impostor);
        }
        return FACTORY.createParser(text.array(), 0, text.length());
    }

    /** Returns the value that starts at the parser's current token, and leaves the parser on its last token. */
    public static @Nullable Object value(JsonParser parser) throws IOException {
        JsonToken token = parser.currentToken();
        if (token == null) {
            throw new JsonParseException(parser, "it is empty");
        }
        return switch (token) {
            case START_OBJECT -> {
                Map<String, @Nullable Object> map = new LinkedHashMap<>();
                while (parser.nextToken() != JsonToken.END_OBJECT) {
                    String key = parser.currentName();
                    parser.nextToken();
                    map.put(key, value(parser));
                }
                yield map;
            }
            case START_ARRAY -> {
                List<@Nullable Object> list = new ArrayList<>();
                while (parser.nextToken() != JsonToken.END_ARRAY) {
                    list.add(value(parser));
                }
                yield list;
            }
            case VALUE_STRING -> parser.getText();
            case VALUE_NUMBER_INT -> {
                if (parser.getNumberType() == JsonParser.NumberType.BIG_INTEGER) {
                    yield parser.getDoubleValue();
                }
                yield parser.getLongValue();
            }
            case VALUE_NUMBER_FLOAT -> parser.getDoubleValue();
            case VALUE_TRUE -> true;
            case VALUE_FALSE -> false;
            case VALUE_NULL -> null;
            default -> throw new JsonParseException(parser, "expected a value");
        };
    }

    /** Returns the error, with the source and the line, for what a parser threw. */
    public static IsomerException error(String sourceName, IOException e) {
        if (!(e instanceof JsonProcessingException json)) {
            return new IsomerException(Reason.IO, "Cannot read " + sourceName + ": " + e.getMessage(), e);
        }
        String problem = String.valueOf(json.getOriginalMessage());
        if (e instanceof StreamConstraintsException) {
            return new IsomerException(
                    Reason.TOO_LONG, sourceName + " passes a limit on JSON: " + before(problem, ", from `", ")"), e);
        }
        if (e instanceof JsonEOFException || problem.startsWith("Unexpected end-of-input")) {
            problem = "it is cut short";
        }
        // These tails speak of the parser's own settings, which a user cannot change.
        problem = before(before(before(problem, " (for ", ""), " (not recognized", ""), ": enable `", "");
        JsonLocation at = json.getLocation();
        String line = at == null ? "" : ", line " + at.getLineNr() + ",";
        return new IsomerException(Reason.INVALID_INPUT, sourceName + line + " is not valid JSON: " + problem + ".", e);
    }

    private static String before(String text, String marker, String ending) {
        int at = text.indexOf(marker);
        return at < 0 ? text : text.substring(0, at) + ending;
    }
}
