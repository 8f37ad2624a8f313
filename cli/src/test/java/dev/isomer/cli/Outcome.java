package dev.isomer.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.formats.json.Json;
import dev.isomer.runtime.json.JsonObject;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/** What one command, run in this JVM, returned and printed. */
record Outcome(int status, String out, String err) {
    static Outcome of(Object... words) {
        return typing(new byte[0], words);
    }

    static Outcome typing(byte[] input, Object... words) {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        ByteArrayOutputStream err = new ByteArrayOutputStream();
        int status = Main.run(
                new Terminal(
                        new ByteArrayInputStream(input),
                        new PrintStream(out, true, StandardCharsets.UTF_8),
                        new PrintStream(err, true, StandardCharsets.UTF_8)),
                Arrays.stream(words).map(Object::toString).toArray(String[]::new));
        return new Outcome(status, out.toString(StandardCharsets.UTF_8), err.toString(StandardCharsets.UTF_8));
    }

    /** Returns the one object that a successful command printed. */
    JsonObject json() {
        assertThat(status).as(err).isZero();
        return JsonObject.of(Json.parse(out.getBytes(StandardCharsets.UTF_8), "the output"), "the output");
    }

    /** Asserts status 2, no result, and one line that holds all the words. */
    void isRefusedWith(String... words) {
        assertThat(err).hasLineCount(1).startsWith("isomer: ").contains(words);
        assertThat(out).isEmpty();
        assertThat(status).isEqualTo(2);
    }
}
