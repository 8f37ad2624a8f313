package dev.isomer.tensor.saved;

import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.tensor.Context;
import dev.isomer.tensor.Program;
import dev.isomer.tensor.SavedContents;
import dev.isomer.tensor.SavedFile;
import dev.isomer.tensor.exec.GraphProgram;
import dev.isomer.tensor.ir.GraphNode;
import dev.isomer.tensor.ir.IrGraph;
import dev.isomer.tensor.ir.RegionOp;
import dev.isomer.tensor.ir.TensorOp;
import dev.isomer.tensor.ops.JavaCall;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Holds the table of ops to the ops that there are, and to the file that version 1 wrote. */
class StoredOpsTest {
    private static final Path STORED = Path.of(System.getProperty("isomer.root"), "cli/src/test/resources/stored");
    private static final Context CONTEXT = Context.create();
    private static final Map<String, Program> PROGRAMS = EveryOp.programs(CONTEXT);

    @AfterAll
    static void close() {
        CONTEXT.close();
    }

    private static void assertSame(Program loaded, Program defined) {
        assertThat(loaded.listing()).isEqualTo(defined.listing());
        assertThat(EveryOp.run(loaded)).as("%s", defined).isEqualTo(EveryOp.run(defined));
    }

    @Test
    void everyOpIsInOneOfTheProgramsAndComesBackWithItsBits(@TempDir Path folder) throws Exception {
        Set<Class<?>> present = new HashSet<>(Set.of(JavaCall.class));
        SavedFile.Writer writer = SavedFile.writer();
        PROGRAMS.forEach((name, program) -> {
            ((GraphProgram) program).image().graph().saved().forEach(trace -> addOps(trace.graph(), present));
            writer.put(name, program);
        });
        assertThat(present).containsExactlyInAnyOrderElementsOf(allOps());
        writer.write(folder.resolve("all"));
        SavedContents saved = SavedFile.load(CONTEXT, folder.resolve("all"));
        PROGRAMS.forEach((name, program) -> assertSame(saved.program(name), program));
    }

    private static void addOps(IrGraph graph, Set<Class<?>> ops) {
        for (GraphNode node : graph.nodes()) {
            ops.add(node.op().getClass());
            if (node.op() instanceof RegionOp region) {
                region.bodies().forEach(body -> addOps(body, ops));
            }
        }
    }

    private static Set<Class<?>> allOps() throws Exception {
        Path root = Path.of(TensorOp.class
                .getProtectionDomain()
                .getCodeSource()
                .getLocation()
                .toURI());
        Set<Class<?>> ops = new HashSet<>();
        try (Stream<Path> files = Files.walk(root.resolve("dev/isomer/tensor"))) {
            for (Path file : files.filter(each -> each.toString().matches(".*\\W(ops|ir)\\W[^.]*\\.class"))
                    .toList()) {
                String name = root.relativize(file)
                        .toString()
                        .replaceAll("[/\\\\]", ".")
                        .replaceFirst("\\.class$", "");
                Class<?> type = Class.forName(name, false, TensorOp.class.getClassLoader());
                if (TensorOp.class.isAssignableFrom(type) && !type.isInterface()) {
                    ops.add(type);
                }
            }
        }
        return ops;
    }

    @Test
    void theProgramsOfVersion1MeanWhatTheirDefinitionsDo() {
        SavedContents stored = SavedFile.load(CONTEXT, STORED.resolve("programs-1.isomer"));
        List<String> names =
                PROGRAMS.keySet().stream().filter(stored.names()::contains).toList();
        assertThat(names).hasSize(9);
        names.forEach(name -> assertSame(stored.program(name), PROGRAMS.get(name)));
        assertThat(stored.kernel("kernel").algorithm())
                .hasToString(EveryOp.kernel(CONTEXT).algorithm().toString());
        assertThat(stored.kernel("kernel").snapshot())
                .isEqualTo(EveryOp.kernel(CONTEXT).snapshot());
    }

    @Test
    void everyConstantThatVersion1MayNameStillHasItsName() throws IOException, ClassNotFoundException {
        List<String> lines = Files.readAllLines(STORED.resolve("program-names-1.txt"));
        assertThat(lines).isNotEmpty();
        for (String line : lines) {
            List<String> words = List.of(line.split(" "));
            assertThat(Stream.of(Class.forName("dev.isomer." + words.getFirst()).getEnumConstants())
                            .map(constant -> ((Enum<?>) constant).name()))
                    .containsAll(words.subList(1, words.size()));
        }
    }
}
