package dev.isomer.tensor;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.compiler.ElementType;
import java.lang.foreign.MemorySegment;
import java.util.Map;
import org.junit.jupiter.api.Test;

class MatmulOpTest {
    @Test
    void aVectorIsARowOnTheLeftAndAColumnOnTheRight() {
        try (Context context = Context.create()) {
            Tensor matrix = Tensor.wrap(new float[] {1, 2, 3, 4}, 2, 2);
            Tensor vector = Tensor.wrap(new float[] {1, 10}, 2);
            assertThat(context.matmul(vector, matrix).toFloatArray()).containsExactly(31, 42);
            assertThat(context.matmul(matrix, vector).toFloatArray()).containsExactly(21, 43);
            assertThat(context.matmul(matrix.reshape(2, 1, 2), vector).shape()).containsExactly(2, 1);
            assertThat(context.matmul(vector, vector).shape()).isEmpty();
        }
    }

    @Test
    void productsOf64BitsKeepThem() {
        try (Context context = Context.create()) {
            Tensor doubles = Tensor.wrap(new double[] {1, 0x1p-40}, 2);
            Tensor longs = Tensor.wrap(new long[] {1L << 40, 1}, 2);
            assertThat(context.matmul(doubles, Tensor.wrap(new float[] {1, 3}, 2))
                            .toDoubleArray())
                    .containsExactly(1 + 0x3p-40);
            assertThat(context.matmul(Tensor.wrap(new int[] {-3, 5}, 2), longs).toLongArray())
                    .containsExactly(5 - (3L << 40));
            assertThatThrownBy(() -> context.matmul(doubles, longs))
                    .hasMessage("matmul takes two float or two integer tensors, not F64[2] and I64[2]");
        }
    }

    @Test
    void aGraphLaysConstantBytesOutOnceForAnyRows() {
        Tensor weights = Tensor.wrap(MemorySegment.ofArray(new byte[] {-128, 127, 1, -1}), ElementType.I8, 2, 2);
        Graph graph = Graph.builder("bytes")
                .input("x", ElementType.U8, Dim.named("rows"), Dim.of(2))
                .define(g -> g.output("y", g.matmul(g.input("x"), weights)));
        try (Context context = Context.create()) {
            Program program = context.compile(graph);
            Tensor x = Tensor.wrap(MemorySegment.ofArray(new byte[] {-1, -1, 0, 2, 1, 0}), ElementType.U8, 3, 2);
            assertThat(program.run(Map.of("x", x)).get("y").toIntArray())
                    .containsExactly(-127 * 255, 126 * 255, 2, -2, -128, 127);
            assertThat(program.nodes()).map(Program.Node::name).containsExactly("matmul/rows", "matmul/dots");
        }
    }
}
