package dev.isomer.tensor.ops;

import static dev.isomer.compiler.Expr.select;
import static dev.isomer.tensor.memory.View.invalid;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Range;
import dev.isomer.compiler.Source;
import dev.isomer.compiler.Stage;
import dev.isomer.tensor.RecurrentState;
import dev.isomer.tensor.kernel.KernelSpec;
import dev.isomer.tensor.memory.Contents;
import dev.isomer.tensor.memory.View;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * The kernel that begins a {@link RecurrentStep}. It finds each token's sequence and its place there, and fills {@code y} with the rows that
 * the sequences start from.
 *
 * @param kept whether there is a pool of rows. Otherwise the step is one sequence, which starts from zeros
 */
record RecurrentRead(long size, boolean kept) implements KernelSpec {
    @Override
    public String label() {
        return "stateRead";
    }

    @Override
    public List<String> outputs() {
        return List.of("owners", "places", "y");
    }

    @Override
    public Algorithm algorithm() {
        Axis t = Axis.dynamic("t");
        Axis s = Axis.dynamic("s");
        Axis e = Axis.of("e", size);
        Input offsets = Input.i32("offsets", Axis.dynamic("bound"));
        Axis bit = Axis.of("bit", Integer.SIZE - 1);
        Expr bisected = Range.of(bit).fold(0, low -> {
            Expr middle = low.add(Expr.of(1 << 30).shiftRight(bit));
            return select(offsets.clampedAt(middle).le(t), middle, low);
        });
        Stage owners = Stage.of("owners", List.of(t), kept ? bisected : Expr.of(0));
        Stage places = Stage.of("places", List.of(t), kept ? t.sub(offsets.at(owners.at(t))) : t);
        Expr from = Input.i32("from", s).at(s);
        Input rows = Input.f32("rows", Axis.dynamic("row"), e).strided(Source.ANY_STRIDE, 1);
        Expr zero = Expr.of(0f);
        return Algorithm.of(
                label(),
                owners,
                places,
                Stage.of("y", List.of(s, e), kept ? select(from.lt(0), zero, rows.at(from, e)) : zero));
    }

    @Override
    public List<String> checked() {
        return kept ? List.of("from", "offsets") : List.of();
    }

    @Override
    public Runnable check(Map<String, View> operands) {
        if (!kept) {
            return () -> {};
        }
        Runnable from = within(
                operands,
                "from",
                RecurrentState.ZEROS,
                operand(operands, "rows").shape(0),
                "start from the row");
        View offsets = operand(operands, "offsets");
        long bounds = offsets.shape(0);
        long tokens = operand(operands, "owners").shape(0);
        long[] seen = new long[2];
        Runnable rising = Contents.visitor(offsets, offset -> {
            long index = seen[0]++;
            if ((index == 0 ? offset != 0 : offset <= seen[1]) || (index == bounds - 1 && offset != tokens)) {
                throw invalid("the offsets of a recurrent state must rise from 0 to the step's " + tokens
                        + " tokens, but offset " + index + " is " + offset);
            }
            seen[1] = offset;
        });
        return () -> {
            from.run();
            seen[0] = 0;
            rising.run();
        };
    }

    static View operand(Map<String, View> operands, String name) {
        return Objects.requireNonNull(operands.get(name), name);
    }

    /** Returns what refuses an index outside {@code [least, count)}. A kernel clamps it, which keeps it safe but would hide the mistake. */
    static Runnable within(Map<String, View> operands, String name, int least, long count, String use) {
        return Contents.visitor(operand(operands, name), index -> {
            if (index < least || index >= count) {
                throw invalid("a recurrent state cannot " + use + " " + index + ": there are " + count);
            }
        });
    }
}
