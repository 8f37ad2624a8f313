package dev.isomer.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.models.TinyModel;
import dev.isomer.runtime.json.JsonObject;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DraftFlagTest {
    @TempDir
    Path model;

    @Test
    void draftsAreOnByDefaultAndChangeNeitherTheTokensNorTheDigest() {
        TinyModel.write(model);
        // So low a penalty makes the answer repeat itself.
        JsonObject on = Outcome.of(
                        "run", model, "hi", "--json", "--tokens", 400, "--ignore-eos", "--repetition-penalty", 0.01)
                .json();
        JsonObject off = Outcome.of(
                        "run",
                        model,
                        "hi",
                        "--json",
                        "--tokens",
                        400,
                        "--ignore-eos",
                        "--repetition-penalty",
                        0.01,
                        "--draft",
                        "OFF")
                .json();
        assertThat(on.list("ids")).isEqualTo(off.list("ids"));
        assertThat(on.string("digest")).isEqualTo(off.string("digest"));
        assertThat(on.number("accepted")).isPositive().isLessThanOrEqualTo(on.number("drafted"));
        assertThat(off.number("drafted")).isZero();
    }

    @Test
    void anotherWayIsRefusedWithThoseThatThereAre() {
        TinyModel.write(model);
        Outcome.of("run", model, "hi", "--draft", "on").isRefusedWith("--draft must be lookup or off, but is on.");
    }
}
