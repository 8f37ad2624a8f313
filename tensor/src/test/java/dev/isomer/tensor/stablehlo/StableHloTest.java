package dev.isomer.tensor.stablehlo;

import static dev.isomer.compiler.ElementType.F32;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Input;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.Hints;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Tensor;
import java.io.IOException;
import java.io.StringWriter;
import java.io.Writer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import org.junit.jupiter.api.Test;

class StableHloTest {
    private final StringBuilder text = new StringBuilder();

    private static Graph of(BiFunction<Graph.Scope, Tensor, Tensor> body) {
        return Graph.builder("test")
                .input("x", F32, Dim.upTo("rows", 8), Dim.of(4))
                .define(g -> g.output("y", body.apply(g, g.input("x"))));
    }

    @Test
    void aModuleHasItsSizesLayoutsAndHintsAndNothingNeedless() {
        Tensor w = Tensor.wrap(new float[] {1, 2, -1, 0}, 4, 1);
        Graph graph = of((g, x) -> {
            g.silu(x);
            return g.scope("layer").matmul(g.convert(x.reshape(12), F32).reshape(3, 4), w);
        });
        graph.exportStableHlo(text, Map.of("rows", 3), Hints.none().parallel("layer", 4, "rows"));
        assertThat(text).hasToString("""
                module attributes {
                  isomer.graph = "test",
                  isomer.tensor_layouts = {x = {argument = 0, shape = [3, 4], strides = [4, 1]}, \
                y = {result = 0, shape = [3, 1], strides = [1, 1]}},
                  isomer.schedule = {"layer/matmul" = {parallel_dims = ["rows"], parallelism = 4}}
                } {
                  func.func @main(%arg0: tensor<3x4xf32>) -> (tensor<3x1xf32>) {
                    %0 = stablehlo.constant dense<"0x0000803F00000040000080BF00000000"> : tensor<4x1xf32> loc("layer/matmul")
                    %1 = stablehlo.dot_general %arg0, %0, contracting_dims = [1] x [0], precision = [HIGHEST, HIGHEST] : \
                (tensor<3x4xf32>, tensor<4x1xf32>) -> tensor<3x1xf32> loc("layer/matmul")
                    return %1 : tensor<3x1xf32>
                  }
                }
                """);
    }

    @Test
    void aRefusedHintIsExplainedAndReachesNothing() {
        Graph graph = of((g, x) -> g.matmul(x, x.transpose(0, 1)));
        assertThat(graph.exportStableHlo(text, Map.of(), Hints.none().parallel("matmul", "heads")))
                .singleElement()
                .asString()
                .contains("the node matmul can be parallel over columns, rows");
        assertThat(text).contains("isomer.schedule = {}").doesNotContain("heads");
    }

    @Test
    void usersOwnOpsAreAllNamedBeforeAnythingIsWritten() {
        Axis r = Axis.dynamic("r");
        Axis c = Axis.dynamic("c");
        Algorithm copy =
                Algorithm.of("silu", List.of(r, c), Input.f32("a", r, c).at(r, c));
        Graph graph = of((g, x) -> {
            Tensor copied = g.apply(
                            copy,
                            Map.of(
                                    "a",
                                    g.add(x, Tensor.zeros(F32, 9999, 1, 4))
                                            .slice(0, 0, 1)
                                            .reshape(8, 4)),
                            Map.of())
                    .get("silu");
            return g.scope("last").apply("sort", (_, _, _) -> {}, List.of(copied), F32, 3);
        });
        assertThatThrownBy(() -> graph.exportStableHlo(text))
                .hasFieldOrPropertyWithValue("reason", Reason.UNSUPPORTED)
                .hasMessage("test cannot be exported, because StableHLO has no form of silu, last/sort");
        assertThat(text).isEmpty();
    }

    @Test
    void sizesAndNamesThatCannotBeAreRefused() {
        Graph graph = of(Ops::silu);
        assertThatThrownBy(() -> graph.exportStableHlo(text, Map.of("rows", 9), Hints.none()))
                .hasFieldOrPropertyWithValue("reason", Reason.TOO_LONG)
                .hasMessage("test: rows must be a whole number from 0 to 8, not 9");
        assertThatThrownBy(() -> graph.exportStableHlo(text, Map.of("rows", 1.5), Hints.none()))
                .hasFieldOrPropertyWithValue("reason", Reason.INVALID_INPUT);
        assertThatThrownBy(() -> graph.exportStableHlo(text, Map.of("row", 1), Hints.none()))
                .hasMessage("test has no symbolic dimension named row; it has [rows]");
        Graph nameless = Graph.builder("test").define(g -> g.output("", Tensor.zeros(F32, 1)));
        assertThatThrownBy(() -> nameless.exportStableHlo(text)).hasMessageContaining("must not be empty");
        assertThat(text).isEmpty();
    }

    @Test
    void aLargeConstantIsWrittenOnceAndInPieces() {
        Tensor w = Tensor.zeros(F32, 100_000, 4);
        List<Integer> pieces = new ArrayList<>();
        of((g, x) -> g.matmul(g.matmul(x, w.transpose(0, 1)), w)).exportStableHlo(new StringWriter() {
            @Override
            public void write(String piece) {
                pieces.add(piece.length());
            }
        });
        assertThat(pieces).allMatch(length -> length < 100_000);
        assertThat(pieces.stream().mapToInt(length -> length).sum()).isBetween(3_200_000, 3_210_000);
    }

    @Test
    void aFailureToWriteKeepsItsCause() throws IOException {
        Writer closed = Writer.nullWriter();
        closed.close();
        assertThatThrownBy(() -> of(Ops::silu).exportStableHlo(closed))
                .hasFieldOrPropertyWithValue("reason", Reason.IO)
                .hasCauseInstanceOf(IOException.class);
    }
}
