package dev.isomer.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.compiler.Target;
import dev.isomer.compiler.testing.OpenClTarget;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.tensor.Context;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class GpuCommandsTest {
    @TempDir
    Path folder;

    private static Outcome onOpenCl(String command, Object... more) {
        OpenClTarget.orSkip();
        return Outcome.of(Stream.concat(
                        Stream.of(command, "--target", "opencl", "--op", "matmul", "--shape", "9,33,20"),
                        Stream.of(more))
                .toArray());
    }

    @Test
    void doctorListsTheDevices() {
        String name = OpenClTarget.orSkip().device().name();
        JsonObject json = Outcome.of("doctor", "--json").json();
        assertThat(json.strings("targets")).startsWith(Target.best().name()).contains("opencl");
        JsonObject opencl = json.object("gpus").object("opencl");
        assertThat(opencl.string("chosen")).isEqualTo(name);
        assertThat(opencl.objects("devices"))
                .anyMatch(device -> device.string("description").startsWith(name));
        assertThat(Outcome.of("doctor").out()).contains(": " + name + " (", "--target opencl uses " + name);
    }

    @Test
    void doctorSaysThatCudaHasNotRun() {
        String note = Outcome.of("doctor", "--json")
                .json()
                .object("gpus")
                .object("cuda")
                .string("note");
        assertThat(note).contains("assembled", "not yet run on a GPU");
        assertThat(Outcome.of("doctor").out()).contains(note);
    }

    @Test
    void benchGivesTheCpusDigest() {
        assertThat(onOpenCl("bench", "--repeat", 1, "--json").json().string("digest"))
                .isEqualTo(Outcome.of("bench", "--op", "matmul", "--shape", "9,33,20", "--repeat", 1, "--json")
                        .json()
                        .string("digest"));
    }

    @Test
    void explainPrintsTheSourceOnRequest() {
        assertThat(onOpenCl("explain", "--rounds", 1, "--source").out()).contains("predicted", "kernel void phase0(");
        JsonObject step = onOpenCl("explain", "--rounds", 1, "--source", "--json")
                .json()
                .objects("steps")
                .getFirst();
        assertThat(step.objects("kernels").getFirst().string("source")).contains("kernel void phase0(");
        assertThat(onOpenCl("explain", "--rounds", 1).out())
                .contains("predicted")
                .doesNotContain("kernel void");
        Outcome.of("explain", "--op", "matmul", "--shape", "2,2,2", "--source")
                .isRefusedWith("--source needs --target opencl");
    }

    @Test
    void tuneTimesSchedulesAndMeasuresNoCpuCosts() {
        JsonObject json = onOpenCl(
                        "tune", "--tuning", folder.resolve("t.json"), "--candidates", 2, "--rounds", 1, "--json")
                .json();
        assertThat(json.has("costs")).isFalse();
        assertThat(json.objects("kernels").getFirst().number("planner_ms")).isPositive();
    }

    @Test
    void whatMeasuresACpuIsRefused() {
        onOpenCl("explain", "--html", folder.resolve("page.html")).isRefusedWith("--html", "--target opencl");
        Outcome.of("bench", "--limits", "--target", "opencl").isRefusedWith("--limits", "--target opencl");
        try (Context context = Context.builder().target(OpenClTarget.orSkip()).build()) {
            assertThatThrownBy(context.tuner(folder.resolve("t.json"))::calibrate)
                    .hasMessageContaining("none to calibrate");
        }
    }
}
