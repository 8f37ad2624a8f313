package dev.isomer.tensor;

import static dev.isomer.compiler.ElementType.F32;
import static dev.isomer.compiler.ElementType.I32;
import static dev.isomer.tensor.Refusals.assertRefused;
import static dev.isomer.tensor.Samples.random;
import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.runtime.Reason;
import dev.isomer.runtime.RecordingSink;
import dev.isomer.runtime.TraceEvent;
import java.lang.foreign.Arena;
import java.lang.ref.WeakReference;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** A program uses large inputs and outputs where they lie. */
class ProgramInPlaceTest {
    private static final int ROWS = 512;
    private static final Tensor A = random(1, ROWS, ROWS);
    private static final Tensor B = random(2, ROWS, ROWS);

    private final RecordingSink sink = new RecordingSink();
    private final Context context = Context.builder().sink(sink).build();

    @AfterEach
    void close() {
        context.close();
    }

    private static Graph.Builder pair() {
        return Graph.builder("test")
                .input("a", F32, Dim.named("rows"), Dim.of(ROWS))
                .input("b", F32, Dim.named("rows"), Dim.of(ROWS));
    }

    private Program sum() {
        return context.compile(pair().define(g -> g.output("y", g.add(g.input("a"), g.input("b")))));
    }

    private static Tensor onHeap(Tensor tensor) {
        return Tensor.wrap(tensor.toFloatArray(), tensor.shape());
    }

    /** Checks a run's {@code y}, and returns what it copied. */
    private List<String> copies(Program program, Map<String, Tensor> tensors, Tensor expected) {
        int before = sink.events(TraceEvent.Copy.class).size();
        assertThat(program.run(tensors).get("y").digest()).isEqualTo(expected.digest());
        return sink.events(TraceEvent.Copy.class).stream()
                .skip(before)
                .map(TraceEvent.Copy::operand)
                .toList();
    }

    @Test
    void largeTensorsAreNotCopiedWhetherNativeOrArrays() {
        Program program = sum();
        Tensor expected = context.add(A, B);
        assertThat(copies(program, Map.of("a", A, "b", B), expected)).isEmpty();
        assertThat(copies(
                        program, Map.of("a", onHeap(B), "b", A, "y", Tensor.zeros(F32, ROWS, ROWS)), context.add(B, A)))
                .isEmpty();
        assertThat(copies(program, Map.of("a", A, "b", A), context.add(A, A))).isEmpty();
    }

    @Test
    void smallAndStridedTensorsGoThroughTheWorkspace() {
        Program program = sum();
        Tensor row = A.slice(0, 0, 1);
        assertThat(copies(program, Map.of("a", row, "b", row), context.add(row, row)))
                .containsExactly("a", "b", "y");
        Tensor turned = Tensor.zeros(F32, ROWS, ROWS).transpose(0, 1);
        assertThat(copies(
                        program,
                        Map.of("a", A, "b", B.transpose(0, 1), "y", turned),
                        context.add(A, B.transpose(0, 1))))
                .containsExactly("b", "y");
    }

    @Test
    void anInputIsNeverOverwrittenThoughItsPlaceIsReused() {
        BiFunction<Ops, Tensor, Tensor> chain = (ops, x) -> ops.matmul(ops.softmax(ops.softmax(ops.softmax(x))), B);
        Program program = context.compile(pair().define(g -> g.output("y", chain.apply(g, g.input("a")))));
        for (Tensor a : List.of(Tensor.copyOf(A), onHeap(A))) {
            assertThat(copies(program, Map.of("a", a, "b", B), chain.apply(context, A)))
                    .doesNotContain("a", "b");
            assertThat(a.digest()).isEqualTo(A.digest());
        }
    }

    @Test
    void anOutputMayOverlapAnInput() {
        Tensor wide = random(3, ROWS + 1, ROWS);
        Tensor a = wide.slice(0, 0, ROWS);
        assertThat(copies(sum(), Map.of("a", a, "b", B, "y", wide.slice(0, 1, ROWS + 1)), context.add(a, B)))
                .containsExactly("y");
    }

    @Test
    void anInputThatIsAlsoAStateIsReadAsItWas() {
        Program program = context.compile(pair().state("s", F32, Dim.of(ROWS), Dim.of(ROWS))
                .define(g -> {
                    g.update(g.input("s"), g.input("b"));
                    g.output("y", g.silu(g.input("a")));
                }));
        Tensor shared = Tensor.copyOf(A);
        assertThat(copies(program, Map.of("a", shared, "b", B, "s", shared), context.silu(A)))
                .containsExactly("a");
        assertThat(shared.digest()).isEqualTo(B.digest());
    }

    @Test
    void aFailedRunLeavesAGivenOutputAlone() {
        Program program = context.compile(pair().input("id", I32, Dim.of(1)).define(g -> {
            g.output("y", g.silu(g.input("a")));
            g.output("row", g.embedding(g.input("b"), g.input("id")));
        }));
        Tensor y = Tensor.copyOf(B);
        Map<String, Tensor> tensors =
                new HashMap<>(Map.of("a", A, "b", B, "y", y, "id", Tensor.wrap(new int[] {ROWS}, 1)));
        assertRefused(Reason.INVALID_INPUT, () -> program.run(tensors), "the id 512");
        tensors.put("id", Tensor.wrap(new int[1], 1));
        try (Arena arena = Arena.ofShared()) {
            tensors.put("row", Tensor.zeros(arena, F32, 1, ROWS));
        }
        assertRefused(Reason.CLOSED, () -> program.run(tensors), "row");
        assertThat(y.digest()).isEqualTo(B.digest());
    }

    @Test
    void aProgramDoesNotKeepTheCallersArrays() {
        Program program = sum();
        WeakReference<float[]> array = runOnNewArray(program);
        for (int i = 0; i < 10 && !array.refersTo(null); i++) {
            System.gc();
        }
        assertThat(array.refersTo(null)).isTrue();
        program.close();
    }

    private static WeakReference<float[]> runOnNewArray(Program program) {
        float[] array = new float[ROWS * ROWS];
        program.run(Map.of("a", Tensor.wrap(array, ROWS, ROWS), "b", B));
        return new WeakReference<>(array);
    }
}
