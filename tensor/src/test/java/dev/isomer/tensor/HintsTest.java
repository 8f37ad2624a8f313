package dev.isomer.tensor;

import static dev.isomer.tensor.GraphTest.random;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.schedule.Loop;
import dev.isomer.compiler.schedule.Nest;
import dev.isomer.compiler.schedule.Nests;
import dev.isomer.runtime.RecordingSink;
import dev.isomer.runtime.Schedule;
import dev.isomer.runtime.TraceEvent;
import dev.isomer.tensor.exec.Session;
import dev.isomer.tensor.passes.KernelNode;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class HintsTest {
    private final Schedule.Dedicated two = Schedule.dedicated(2);
    private final RecordingSink sink = new RecordingSink();
    private final Context context = Context.builder().schedule(two).sink(sink).build();
    private final Tensor x = random(3, 5, 70, 16);
    private final Tensor w = random(16, 200);
    private final Graph graph = Graph.builder("block")
            .input("x", ElementType.F32, Dim.of(3), Dim.of(5), Dim.of(70), Dim.of(16))
            .define(g -> {
                Graph.Scope layer = g.scope("layer");
                Tensor attended = layer.attention(g.input("x"), g.input("x"), g.input("x"));
                g.output("y", layer.silu(layer.matmul(attended.reshape(1050, 16), w)));
            });

    @AfterEach
    void close() {
        context.close();
        two.close();
    }

    private String digest(Program program) {
        return program.run(Map.of("x", x)).get("y").digest();
    }

    /** Returns the loops that count the blocks of a node's kernel. */
    private List<String> divided(Program program, int node) {
        Session session = (Session) context;
        KernelNode hinted = (KernelNode) program.nodes().get(node);
        Nests loops = (Nests) session.planned(session.request(hinted.call(), 2, Long.MAX_VALUE, hinted.parallel()))
                .kernel()
                .loops();
        Nest output = loops.nests().getLast();
        return output.loops().subList(0, output.blockLoops()).stream()
                .map(Loop::axis)
                .toList();
    }

    @Test
    void aValidHintDecidesTheParallelLoopAndChangesNoBit() {
        String expected = digest(context.compile(graph));
        Map<List<String>, List<String>> loops = Map.of(
                List.of("heads"),
                List.of("h"),
                List.of("batch"),
                List.of("b"),
                List.of("heads", "batch"),
                List.of("h", "b"),
                List.of("rows"),
                List.of("m"),
                List.of("columns"),
                List.of("n"));
        loops.forEach((dimensions, axes) -> {
            Program program = context.compile(graph, Hints.none().parallel("layer", dimensions.toArray(new String[0])));
            int node = axes.contains("m") || axes.contains("n") ? 1 : 0;
            assertThat(divided(program, node)).isEqualTo(axes);
            assertThat(program.nodes().get(node).hint().orElseThrow().dimensions())
                    .isEqualTo(dimensions);
            assertThat(program.nodes().get(1 - node).hint()).isEmpty();
            assertThat(program.diagnostics()).isEmpty();
            assertThat(digest(program)).isEqualTo(expected);
        });
    }

    @Test
    void aHintOnANodeWinsOverOneOnItsScope() {
        Program program = context.compile(
                graph, Hints.none().parallel("layer/attention", "batch").parallel("", "heads"));
        assertThat(divided(program, 0)).containsExactly("b");
    }

    @Test
    void aRefusedHintNamesTheNodeAndItsDimensionsAndReachesNothing() {
        Hints hints = Hints.none()
                .parallel("layer/attention", "keys")
                .parallel("layer/silu", "rows")
                .parallel("lay", "rows");
        Program program = context.compile(graph, hints);
        assertThat(program.diagnostics())
                .containsExactly(
                        "the hint \"layer/attention\" parallel over [keys] is refused: the node layer/attention can be parallel over batch, heads",
                        "the hint \"layer/silu\" parallel over [rows] is refused: layer/silu is fused into layer/matmul, and the node layer/matmul can be parallel over columns, rows",
                        "the hint \"lay\" parallel over [rows] is refused: no node that runs has the name or the scope lay; Program.nodes() lists them");
        assertThat(sink.events(TraceEvent.Downgrade.class)).hasSize(3);
        assertThat(program.nodes()).allMatch(node -> node.hint().isEmpty());
        assertThat(divided(program, 0)).isEqualTo(divided(context.compile(graph), 0));
    }

    @Test
    void askingForMoreWorkersThanThereAreIsADowngrade() {
        Hints hints = Hints.none().parallel("layer", 4, "heads");
        assertThat(digest(context.compile(graph, hints))).isEqualTo(digest(context.compile(graph)));
        assertThat(sink.events(TraceEvent.Downgrade.class))
                .map(TraceEvent.Downgrade::effective)
                .containsExactly("2 workers");
        try (Context strict = Context.builder().schedule(two).strict().build()) {
            assertThatThrownBy(() -> strict.compile(graph, hints)).hasMessageContaining("on 4 workers to 2 workers");
            assertThat(strict.memoryInUse()).isZero();
        }
    }
}
