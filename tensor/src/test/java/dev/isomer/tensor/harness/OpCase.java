package dev.isomer.tensor.harness;

import dev.isomer.tensor.Context;
import dev.isomer.tensor.Ops;
import dev.isomer.tensor.Tensor;
import java.lang.foreign.Arena;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Function;

/**
 * One call of an op.
 *
 * @param formula the result in double precision, for operands that hold nothing awkward
 * @param terms how many elements of an operand reach one result; the more, the fewer of them can be awkward
 * @param tolerance the error allowed against the formula, as a share of one plus the result's magnitude
 */
record OpCase(
        String name,
        List<Given> operands,
        Body body,
        Function<List<Doubles>, Doubles> formula,
        Placement output,
        long terms,
        double tolerance) {

    interface Body {
        /** Makes its last call on {@code ops}, and any that prepare for it on {@code context}. */
        Tensor apply(Context context, Ops ops, List<Tensor> operands);
    }

    static OpCase of(String name, Body body, Function<List<Doubles>, Doubles> formula, Given... operands) {
        return new OpCase(name, List.of(operands), body, formula, Placement.DENSE, 1, 1e-6);
    }

    OpCase into(Placement where) {
        return new OpCase(name, operands, body, formula, where, terms, tolerance);
    }

    OpCase summing(long count) {
        return new OpCase(name, operands, body, formula, output, count, tolerance);
    }

    OpCase within(double error) {
        return new OpCase(name, operands, body, formula, output, terms, error);
    }

    /** Returns ordinary operands that end at guard pages, or awkward ones that start at them. */
    List<Tensor> make(Arena arena, boolean awkward) {
        SplittableRandom random = new SplittableRandom(toString().hashCode());
        double share = awkward ? Math.min(0.25, 2.0 / (double) terms) : 0;
        return operands.stream()
                .map(given -> given.make(arena, random, share, !awkward))
                .toList();
    }

    @Override
    public String toString() {
        return name + " " + operands + (output == Placement.DENSE ? "" : " into " + output);
    }
}
