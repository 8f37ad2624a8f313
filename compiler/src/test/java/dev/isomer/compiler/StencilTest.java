package dev.isomer.compiler;

import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.compiler.lower.Lowering;
import dev.isomer.compiler.schedule.Nests;
import dev.isomer.compiler.x86.Isa;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class StencilTest {
    private final Axis row = Axis.dynamic("row");
    private final Axis column = Axis.dynamic("column");
    private final Axis y = Axis.of("y", row.extent().sub(2));
    private final Axis x = Axis.of("x", column.extent().sub(1));
    private final Input image = Input.f32("image", row, column);
    private final Stage across = Stage.of(
            "across",
            List.of(row, x),
            image.at(row, x).sub(image.at(row, x.add(1))).add(row.toFloat()));

    private Call call(Expr value, int rows, int columns) {
        return new Call(
                Algorithm.of("out", List.of(y, x), value),
                List.of(Call.random(1, ElementType.F32, rows + 2, columns + 1)),
                rows,
                columns);
    }

    private static LoopSchedule tiled(Call call) {
        return call.loops()
                .tile("y", 4)
                .tile("x", 16)
                .reorder("y_tile", "x_tile", "y_lane", "x_lane")
                .unroll("y_lane", 4)
                .vectorize("x_lane", 8);
    }

    @ParameterizedTest
    @CsvSource({"1, 1", "4, 16", "7, 45"})
    void wholeAndShortTilesGiveTheSameBitsWhereverTheFirstStageIsComputed(int rows, int columns) {
        Expr inside = across.at(y, x).mul(across.at(y.add(2), x));
        Expr border = across.clampedAt(y.sub(1), x.add(3)).sub(across.atOr(Expr.of(2f), y.add(3), x.sub(1)));
        for (Expr value : List.of(inside, border)) {
            Call call = call(value, rows, columns);
            call.assertSameBits(tiled(call).computeAt("across", "x_tile"));
            call.assertSameBits(tiled(call)
                    .computeAt("across", "y_tile")
                    .tile("across.x", 16)
                    .vectorize("across.x_lane", 16));
        }
    }

    @Test
    void aStageComputedAtTheRegisterTileIsNeverStored() {
        Call call = call(across.at(y, x).mul(across.at(y.add(2), x)), 1, 1);
        Nests atTile = (Nests) tiled(call).computeAt("across", "x_tile");
        Nests atRows = (Nests) tiled(call).computeAt("across", "y_tile");
        assertThat(Lowering.lower(atTile, Isa.AVX2).toString()).doesNotContain("across");
        assertThat(Lowering.lower(atRows, Isa.AVX2).toString()).contains("across");
    }
}
