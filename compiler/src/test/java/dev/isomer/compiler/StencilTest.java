package dev.isomer.compiler;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.isomer.compiler.lower.Lowering;
import dev.isomer.compiler.schedule.Nests;
import dev.isomer.compiler.x86.Isa;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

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

    @Test
    void anInlinedStageIsNeverStoredAndAnAxisOfUnknownExtentNeedsNoTile() {
        Stage twice = Stage.of("twice", List.of(row, x), across.at(row, x).add(across.clampedAt(row, x.sub(1))));
        Call call = call(twice.at(y.add(2), x).mul(across.atOr(Expr.of(2f), y, x.add(1))), 3, 45);
        LoopSchedule loops = call.loops().inline("twice").vectorize("x", 16);

        call.assertSameBits(loops.computeAt("across", "y"));
        call.assertSameBits(loops.inline("across"));
        assertThat(Lowering.lower((Nests) loops.inline("across"), Isa.AVX2).toString())
                .doesNotContain("across", "twice");
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 8, 32})
    void anIndexThatRearrangesAnAxissBitsGivesTheSameBitsInVectors(int span) {
        Axis n = Axis.of("n", 128);
        Input signal = Input.f32("signal", n);
        Expr even = n.div(2 * span).mul(span).add(n.mod(span));
        Expr value = signal.at(even.add(64)).sub(signal.clampedAt(n.sub(1).div(span)));
        Call call =
                new Call(Algorithm.of("out", List.of(n), value), List.of(Call.random(1, ElementType.F32, 128)), 128);
        call.assertSameBits(call.loops().tile("n", 32).vectorize("n_lane", 16));
    }

    @Test
    void inliningStopsBeforeAChainMultipliesPastTheLimit() {
        Stage last = across;
        for (int i = 0; i < 20; i++) {
            last = Stage.of("s" + i, List.of(row, x), last.at(row, x).add(last.clampedAt(row, x.sub(1 << i))));
        }
        LoopSchedule chain = LoopSchedule.of(Algorithm.of("chain", last));
        assertThatThrownBy(() -> {
                    LoopSchedule loops = chain;
                    for (int i = 0; i < 19; i++) {
                        loops = loops.inline("s" + i);
                    }
                })
                .hasMessageContaining("would gain more than 20000 operations");
    }
}
