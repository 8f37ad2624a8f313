package dev.isomer.formats.json;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonFactoryBuilder;
import com.fasterxml.jackson.core.JsonLocation;
import com.fasterxml.jackson.core.JsonParseException;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.exc.StreamConstraintsException;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import com.fasterxml.jackson.core.json.PackageVersion;
import com.fasterxml.jackson.core.util.JsonParserDelegate;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.file.FileBytes;
import dev.isomer.runtime.file.FileErrors;
import dev.isomer.runtime.json.JsonErrors;
import dev.isomer.runtime.json.JsonObject;
import java.io.CharConversionException;
import java.io.IOException;
import java.io.InputStream;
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
    private Json() {}

    /**
     * Returns a factory for standard JSON within the limits. Make one for each text: a factory keeps the keys that it has
     * read.
     */
    public static JsonFactory factory() {
        return builder(JsonErrors.MAX_STRING).build();
    }

    private static JsonFactory lenient(int longestString) {
        return builder(longestString)
                .enable(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS)
                .build();
    }

    private static JsonFactoryBuilder builder(int longestString) {
        JsonErrors.checkJackson(PackageVersion.VERSION.getMinorVersion(), PackageVersion.VERSION);
        // CANONICALIZE_FIELD_NAMES must stay on: without it, Jackson replaces malformed UTF-8 and reports nothing.
        // A vocabulary's many keys would crowd the JVM's strings, and may collide by chance.
        return new JsonFactoryBuilder()
                .disable(JsonFactory.Feature.INTERN_FIELD_NAMES)
                .disable(JsonFactory.Feature.FAIL_ON_SYMBOL_HASH_OVERFLOW)
                .streamReadConstraints(StreamReadConstraints.builder()
                        .maxNestingDepth(JsonErrors.MAX_DEPTH)
                        .maxStringLength(longestString)
                        .build());
    }

    /** Returns the value in {@code file}. */
    public static @Nullable Object read(Path file) {
        return parse(FileBytes.read(file), file.toString());
    }

    /** Reads a file that holds one object. */
    public static JsonObject readObject(Path file) {
        return JsonObject.of(read(file), file.toString());
    }

    /** Returns the value in {@code bytes}, which errors call {@code sourceName}. */
    public static @Nullable Object parse(byte[] bytes, String sourceName) {
        return parseWhole(bytes, sourceName, false);
    }

    /** Does what {@link #parse} does, but refuses two equal keys in an object, of which another reader might take the first. */
    public static @Nullable Object parseWithUniqueKeys(byte[] bytes, String sourceName) {
        return parseWhole(bytes, sourceName, true);
    }

    private static @Nullable Object parseWhole(byte[] bytes, String sourceName, boolean uniqueKeys) {
        try (JsonParser parser = parser(bytes, sourceName)) {
            parser.configure(JsonParser.Feature.STRICT_DUPLICATE_DETECTION, uniqueKeys);
            try {
                parser.nextToken();
                Object value = value(parser);
                if (parser.nextToken() != null) {
                    throw new JsonParseException(parser, "more text follows the value");
                }
                return value;
            } catch (JsonProcessingException e) {
                // A passed limit comes with no place. Catching it by name would keep this class from loading beside an
                // old Jackson.
                if (e instanceof StreamConstraintsException) {
                    throw error(
                            sourceName + ", line " + parser.currentLocation().getLineNr(), e);
                }
                throw e;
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
        boolean found = false;
        try (InputStream in = Files.newInputStream(file);
                JsonParser parser = lenient(FileBytes.MAX_BYTES).createParser(in)) {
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
        } catch (JsonProcessingException | CharConversionException e) {
            throw error(file.toString(), e);
        } catch (IOException e) {
            throw FileErrors.reading(file, e);
        }
    }

    /** Returns a parser that stands before the first token of {@code file}. Pass what it throws to {@link #error}. */
    public static JsonParser parser(Path file) {
        try {
            return parser(FileBytes.read(file), file.toString());
        } catch (IOException e) {
            throw error(file.toString(), e);
        }
    }

    private static JsonParser parser(byte[] bytes, String source) throws IOException {
        JsonErrors.checkStart(bytes, source);
        return new JsonParserDelegate(lenient(JsonErrors.MAX_STRING).createParser(bytes)) {
            private long tokens;

            @Override
            public JsonToken nextToken() throws IOException {
                JsonErrors.checkTokens(++tokens, source);
                return super.nextToken();
            }
        };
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
            return JsonErrors.unreadable(sourceName, e);
        }
        String problem = String.valueOf(json.getOriginalMessage());
        JsonLocation at = json.getLocation();
        return e instanceof StreamConstraintsException
                ? JsonErrors.pastLimit(sourceName, problem, e)
                : JsonErrors.syntax(sourceName, at == null ? 0 : at.getLineNr(), problem, e);
    }
}
