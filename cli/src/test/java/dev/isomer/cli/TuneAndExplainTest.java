package dev.isomer.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.compiler.ElementType;
import dev.isomer.models.TinyModel;
import dev.isomer.runtime.json.JsonObject;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.exec.BoundProgram;
import dev.isomer.tensor.exec.GraphProgram;
import dev.isomer.tensor.tuning.Explanation;
import dev.isomer.tensor.tuning.Profiler;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TuneAndExplainTest {
    @TempDir
    Path folder;

    @Test
    void tuningAModelRecordsWhatExplainThenShowsAndChangesNoBit() {
        TinyModel.write(folder);
        Path file = folder.resolve("tuning.json");
        List<JsonObject> tuned = Outcome.of(
                        "tune",
                        folder,
                        "--batch",
                        8,
                        "--candidates",
                        2,
                        "--rounds",
                        1,
                        "--no-calibration",
                        "--tuning",
                        file,
                        "--json")
                .json()
                .objects("kernels");
        assertThat(tuned).extracting(kernel -> kernel.string("step")).contains("prefill", "decode");

        List<JsonObject> steps = Outcome.of("explain", folder, "--batch", 8, "--rounds", 1, "--tuning", file, "--json")
                .json()
                .objects("steps");
        assertThat(steps).extracting(step -> step.string("step")).containsExactly("prefill", "decode");
        for (JsonObject kernel : steps.getLast().objects("kernels")) {
            JsonObject verdict = tuned.stream()
                    .filter(each -> each.string("step").equals("decode")
                            && each.list("nodes").equals(kernel.list("nodes")))
                    .findFirst()
                    .orElseThrow();
            assertThat(kernel.bool("tuned")).isEqualTo(verdict.bool("recorded"));
        }
        assertThat(Outcome.of("run", folder, "x", "--tokens", 3, "--tuning", file, "--json")
                        .json()
                        .string("digest"))
                .isEqualTo(Outcome.of("run", folder, "x", "--tokens", 3, "--no-tuning", "--json")
                        .json()
                        .string("digest"));
    }

    @Test
    void explainGivesTheLoopsAndTheReasons() {
        Outcome outcome = Outcome.of("explain", "--op", "matmul", "--shape", "40,50,60", "--threads", 1, "--rounds", 1);
        assertThat(outcome.out())
                .contains(
                        "matmul 40,50,60: 1 distinct kernel",
                        "1 worker, chosen by the planner",
                        "for ",
                        "k=60, m=40, n=50")
                .containsSubsequence("registers", "predicted", "multiply-adds", "measured", "runner-up", "workspace");
        assertThat(outcome.err()).isEmpty();
    }

    @Test
    void aFileOfAnotherVersionGetsOneNoticeAndTuneLeavesItAlone() throws IOException {
        String later = "{\"format\":\"isomer-tuning\",\"version\":2}";
        Path file = Files.writeString(folder.resolve("later.json"), later);
        Outcome explained =
                Outcome.of("explain", "--op", "matmul", "--shape", "4,4,4", "--rounds", 1, "--tuning", file);
        assertThat(explained.status()).isZero();
        assertThat(explained.err()).hasLineCount(1).contains("Skipped the tuning file", "reads only version 1");
        Outcome.of("tune", "--op", "matmul", "--shape", "4,4,4", "--tuning", file)
                .isRefusedWith("name another file");
        assertThat(file).hasContent(later);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            tune                                                      | exactly one of a MODEL and --op
            tune --op matmul --shape 1,2                              | needs --shape M,N,K
            tune --op matmul --shape 1,2,3 --batch 4                  | do not apply to --op
            tune --op matmul --shape 1,2,3 --rounds 0                 | --rounds must be from 1
            tune --op matmul --shape 1,2,3 --tuning no/such.json      | there is no folder
            tune --op matmul --shape 1,2,3 --target reference         | interpreter
            explain --op matmul --shape 1,2,3 --tuning absent.json    | does not exist
            explain --op matmul --shape 1,2,3 --tuning a --no-tuning  | not both
            explain --op matmul --shape 1,2,3 --html no/such.html     | there is no folder
            bench --limits --tuning a                                 | does not apply to --limits
            """)
    void badInputIsRefused(String command, String words) {
        Outcome.of((Object[]) command.split(" ")).isRefusedWith(words);
    }

    @Test
    void hostileNamesStayTextOnThePageAndInTheTerminal() {
        String name = "</title><script>'\"{}&\033[2J\u202e\n";
        Graph graph = Graph.builder(name)
                .input("x", ElementType.F32, Dim.of(8), Dim.of(8))
                .define(g -> g.output("y", g.scope(name.replace("/", "")).matmul(g.input("x"), g.input("x"))));
        try (Context context = Context.create()) {
            RunRecorder recorder = new RunRecorder(context.sink());
            BoundProgram instance = ((GraphProgram)
                            context.withSchedule(context.schedule().withSink(recorder))
                                    .compile(graph))
                    .prepare(Map.of(), Map.of());
            ExplainedStep step = new ExplainedStep(
                    new Subject.Step("op", name),
                    Explanation.of(Profiler.of(instance, (_, _) -> 1_000_000_000), 1),
                    recorder.record(instance::run),
                    false);
            assertThat(step.executions()).isNotEmpty();
            assertThat(step.text("avx2"))
                    .contains("\\u001b[2J\\u202e\\u000a/matmul")
                    .doesNotContain("\033", "\u202e");
            assertThat(new ExplainPage(100, 10, 2).html(name, name, List.of(step)))
                    .contains("&lt;script&gt;&#39;&quot;{}&amp;\\u001b", "Roofline", "<rect class='k0'", "<pre>")
                    .doesNotContain("<script", "\033", "\u202e", "NaN", "Infinity", "src=", "url(", "://");
        }
    }
}
