package dev.isomer.compiler;

import static org.assertj.core.api.Assertions.assertThat;

import dev.isomer.compiler.ir.Stmt;
import dev.isomer.compiler.ir.Uses;
import dev.isomer.compiler.lower.Lowering;
import dev.isomer.compiler.schedule.Nests;
import dev.isomer.compiler.x86.Isa;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class BorderTest {
    private final Axis y = Axis.dynamic("y");
    private final Axis x = Axis.dynamic("x");
    private final Input image = Input.f32("image", y, x);

    /** A read of the pixel so many rows and columns away. */
    private Expr read(String border, Expr down, Expr across) {
        Expr row = y.add(down);
        Expr column = x.add(across);
        return switch (border) {
            case "clamped" -> image.clampedAt(row, column);
            case "constant" -> image.atOr(Expr.of(7f), row, column);
            case "periodic" -> image.at(row.mod(y.extent()), column.mod(x.extent()));
            case "lifted" -> image.at(y, column.add(x.extent()).mod(x.extent()));
            case "written" -> image.at(y, column.max(Expr.of(0)).min(x.extent().sub(1)));
            default -> Expr.select(column.ge(Expr.of(0)).and(column.lt(x.extent())), image.at(y, column), Expr.of(7f));
        };
    }

    private Expr stencil(String border) {
        return read(border, Expr.of(-1), Expr.of(-3)).sub(read(border, Expr.of(1), Expr.of(2)));
    }

    private static LoopSchedule vectorized(Algorithm algorithm) {
        return LoopSchedule.of(algorithm).tile("x", 32).vectorize("x_lane", 16);
    }

    @ParameterizedTest
    @ValueSource(strings = {"clamped", "constant", "periodic", "lifted", "written", "guarded"})
    void theInteriorAndTheBordersGiveTheInterpretersBits(String border) {
        Axis tap = Axis.of("tap", 5);
        Expr window = Range.of(tap).fold(Expr.of(0f), sum -> sum.add(read(border, Expr.of(0), tap.sub(2))));
        Algorithm algorithm = Algorithm.of("out", List.of(y, x), stencil(border).add(window));
        // The last whole tile ends just within and just past the reach of the reads.
        for (int width : new int[] {1, 97, 98}) {
            new Call(algorithm, List.of(Call.random(width, ElementType.F32, 4, width)), 4, width)
                    .assertSameBits(vectorized(algorithm));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"clamped", "constant", "periodic", "lifted", "written"})
    void theInteriorIsALoopOfPlainLoadsAndArithmetic(String border) {
        Algorithm algorithm = Algorithm.of("out", List.of(y, x), stencil(border));
        List<Stmt> body = Lowering.lower((Nests) vectorized(algorithm), Isa.AVX512)
                .phases()
                .getFirst()
                .body();

        assertThat(interior(body))
                .filteredOn(stmt -> !(stmt instanceof Stmt.Let || stmt instanceof Stmt.Slice))
                .extracting(stmt -> stmt.getClass().getSimpleName())
                .containsExactlyInAnyOrder("Load", "Load", "Load", "Load", "Apply", "Apply", "Store", "Store");
    }

    @ParameterizedTest
    @ValueSource(strings = {"clamped", "constant", "periodic"})
    void aTileOfSeveralRowsGivesTheSameBitsAtEveryBorderAndRemainder(String border) {
        Algorithm algorithm = Algorithm.of("out", List.of(y, x), stencil(border));

        for (int[] shape : new int[][] {{1, 33}, {13, 20}, {14, 131}}) {
            new Call(algorithm, List.of(Call.random(1, ElementType.F32, shape[0], shape[1])), shape[0], shape[1])
                    .assertSameBits(vectorized(algorithm).unroll("y", 4));
        }
    }

    @Test
    void aTileThatIsTooLargeToPeelCompilesUnpeeled() {
        Expr value = stencil("clamped");
        for (int i = 0; i < 300; i++) {
            value = value.sqrt();
        }
        Algorithm algorithm = Algorithm.of("out", List.of(y, x), value);
        LoopSchedule loops = vectorized(algorithm).unroll("y", 56);
        assertThat(Lowering.lower((Nests) loops, Isa.AVX512).toString()).contains("SQRT");
    }

    /** Returns the body of the first loop that has no branch or loop in it. The border's code lies in blocks. */
    private static List<Stmt> interior(List<Stmt> body) {
        for (Stmt stmt : body) {
            if (stmt instanceof Stmt.Loop loop
                    && loop.body().stream().allMatch(own -> Uses.bodies(own).isEmpty())) {
                return loop.body();
            }
            for (List<Stmt> inner : stmt instanceof Stmt.Block ? List.<List<Stmt>>of() : Uses.bodies(stmt)) {
                List<Stmt> found = interior(inner);
                if (!found.isEmpty()) {
                    return found;
                }
            }
        }
        return List.of();
    }
}
