package dev.isomer.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.isomer.models.SeededEncoder;
import dev.isomer.runtime.json.JsonObject;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ClassifyCommandTest {
    @TempDir
    Path folder;

    private Path model(String name) {
        return SeededEncoder.writeClassifier(name, folder.resolve(name));
    }

    @Test
    void aCompiledModelGivesAPipeTheProbabilitiesOfArguments() {
        Path model = model("single");
        JsonObject result = Outcome.of("classify", model, "a", "", "--json").json();
        assertThat(result.strings("labels")).containsExactly("bad", "fair", "good");
        assertThat(result.list("probabilities")).hasSize(2);
        Path saved = folder.resolve("saved");
        assertThat(Outcome.of("compile", model, "--out", saved).err()).contains("Saved a classifier");
        byte[] lines = "\ufeffa\r\n\r\n".getBytes(StandardCharsets.UTF_8);
        assertThat(Outcome.typing(lines, "classify", saved, "--file", "-", "--batch", 1, "--threads", 1, "--json")
                        .json()
                        .string("digest"))
                .isEqualTo(result.string("digest"));
        Outcome plain = Outcome.of("classify", model, "a", "b ".repeat(99), "--truncate");
        assertThat(plain.out()).matches("(?s)fair\t0.532\\d*\tbad\t0.319\\d*\tgood\t0.147\\d*\\R.*");
        assertThat(plain.err()).contains("Cut 1 of 2 texts", "number 2");
    }

    @Test
    void candidatesAreColumnsInTheOrderGiven() {
        JsonObject result = Outcome.of(
                        "classify",
                        model("entailment"),
                        "a",
                        "--labels",
                        "work, film",
                        "--template",
                        "on {}",
                        "--multi-label",
                        "--json")
                .json();
        assertThat(result.strings("labels")).containsExactly("work", "film");
        assertThat((List<?>) result.list("probabilities").getFirst())
                .zipSatisfy(
                        List.of(0.5725843, 0.5654076),
                        (value, expected) ->
                                assertThat(((Number) value).doubleValue()).isCloseTo(expected, within(1e-5)));
    }

    @Test
    void entitiesHaveOffsetsAndALineEach() {
        Path model = model("tagger");
        List<?> rows = Outcome.of("classify", model, "", "a", "--json").json().list("entities");
        assertThat(rows.getFirst()).isEqualTo(List.of());
        JsonObject entity = JsonObject.of(((List<?>) rows.getLast()).getFirst(), "entity");
        assertThat(entity.keys()).containsExactly("label", "start", "end", "score", "text");
        assertThat(Outcome.of("classify", model, "", "a", "--aggregation", "first")
                        .out())
                .matches("2\tLOC\t0\t1\t0.372\\d*\ta\\R");
        Outcome.of("classify", model, "a", "--labels", "b").isRefusedWith("classifies tokens", "--labels");
    }

    @Test
    void flagsAreCheckedBeforeTheModelIsLoaded() {
        Outcome.of("classify", "none", "a", "--multi-label").isRefusedWith("need --labels");
        Outcome.of("classify", "none", "a", "--labels", "b,").isRefusedWith("number 2 is empty");
        Outcome.of("classify", "none", "a", "--labels", "b", "--pair", "c").isRefusedWith("not both");
    }
}
