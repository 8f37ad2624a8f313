package dev.isomer.models;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Compares digests with a resource that has a line for each: the digest, a space, and its name. */
final class Pins {
    private Pins() {}

    static void assertHold(Map<String, String> digests, String resource, String advice) {
        List<String> lines = new TreeMap<>(digests)
                .entrySet().stream()
                        .map(entry -> entry.getValue() + " " + entry.getKey())
                        .toList();
        try (InputStream pins = Pins.class.getResourceAsStream(resource)) {
            assertThat(pins)
                    .as("%s, which should hold%n%s%n", resource, String.join("\n", lines))
                    .isNotNull();
            assertThat(lines)
                    .as("The digests of %s. %s", resource, advice)
                    .containsExactlyElementsOf(new String(pins.readAllBytes(), StandardCharsets.UTF_8)
                            .lines()
                            .toList());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
