package dev.isomer.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.compiler.schedule.StoredJson;
import dev.isomer.formats.json.Json;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.json.JsonObject;
import java.nio.charset.Charset;
import java.util.Arrays;
import java.util.List;
import java.util.function.Supplier;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Snapshots and tuning files have a reader of their own, which must agree with that of models' files. */
class JsonReadersTest {
    private static final String WHOLE =
            "{\r\n\"é\": [1, -2.5e3, NaN, 100000000000000000000, true, false, null],\n\"a\": {\"b\": \"\\u0041\"}, \"a\": {}}";

    @ParameterizedTest
    @ValueSource(strings = {"UTF-8", "UTF-16", "UTF-16LE", "UTF-32", "ISO-8859-1"})
    void bothGiveTheSameValueOrTheSameError(Charset charset) {
        for (String text : List.of(
                "\uFEFF" + WHOLE,
                WHOLE + " {}",
                "[]",
                "{\"a\": 1,\n}",
                "{“a”: 1}",
                "// no\n{}",
                "<!DOCTYPE html>",
                "version https://git-lfs.github.com/spec/v1",
                "\n" + "[".repeat(300),
                "{\"a\": " + "1".repeat(2000) + "}")) {
            compare(text.getBytes(charset));
        }
        byte[] whole = WHOLE.getBytes(charset);
        for (int length = 0; length <= whole.length; length++) {
            compare(Arrays.copyOf(whole, length));
        }
    }

    private static void compare(byte[] bytes) {
        assertThat(outcome(() -> StoredJson.parse(bytes, "a.json")))
                .isEqualTo(outcome(() -> JsonObject.of(Json.parse(bytes, "a.json"), "a.json")));
    }

    private static Object outcome(Supplier<JsonObject> reading) {
        try {
            return reading.get().asMap();
        } catch (IsomerException refusal) {
            return refusal.reason() + ": " + refusal.getMessage();
        }
    }
}
