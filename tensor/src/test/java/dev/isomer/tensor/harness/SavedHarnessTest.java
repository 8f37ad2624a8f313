package dev.isomer.tensor.harness;

import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.runtime.IsomerException;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Program;
import dev.isomer.tensor.SavedContents;
import dev.isomer.tensor.SavedFile;
import dev.isomer.tensor.Tensor;
import java.lang.foreign.Arena;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The harness's cases as saved programs, whose operands are constants. One context runs both sides, so each kernel is compiled once. */
class SavedHarnessTest {
    @Test
    void everyCaseGivesTheSameBitsAfterSaving(@TempDir Path folder) {
        try (Context context = Context.create();
                Arena arena = Arena.ofShared()) {
            SavedFile.Writer writer = SavedFile.writer();
            Map<String, String> expected = new LinkedHashMap<>();
            for (OpCase op : OpHarness.cases()) {
                List<Tensor> operands = op.make(arena, true);
                Graph graph =
                        Graph.builder("g").define(g -> g.output("y", op.body().apply(context, g, operands)));
                try (Program program = context.compile(graph)) {
                    String name = expected.size() + " " + op;
                    writer.put(name, program);
                    expected.put(name, result(program));
                } catch (IsomerException refusal) {
                    // Only a graph's state can be written. EveryOp has these ops.
                    assertThat(refusal).as("%s", op).hasMessageContaining("neither a state nor a view of one");
                }
            }
            assertThat(expected).hasSizeGreaterThan(OpHarness.size() * 3 / 4);
            writer.write(folder.resolve("cases"));
            SavedContents saved = SavedFile.load(context, folder.resolve("cases"));
            expected.forEach((name, digest) -> {
                try (Program program = saved.program(name)) {
                    assertThat(result(program)).as(name).isEqualTo(digest);
                }
            });
        }
    }

    private static String result(Program program) {
        Tensor y = program.run(Map.of()).get("y");
        return y + " " + y.digest();
    }
}
