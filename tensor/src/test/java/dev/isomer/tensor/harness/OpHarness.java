package dev.isomer.tensor.harness;

import dev.isomer.compiler.Target;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Tensor;
import java.lang.foreign.Arena;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** Runs the cases of every op beside the interpreter. It needs no test framework, so that a command can run it too. */
public final class OpHarness implements AutoCloseable {
    private final Context reference =
            Context.builder().target(Target.named("reference")).build();

    /** Sees a case's operands and the interpreter's result, while they are alive. */
    interface Trial {
        void run(List<Tensor> operands, Tensor expected, Arena arena);
    }

    static List<OpCase> cases() {
        return Stream.of(
                        ElementwiseCases.all(),
                        RowCases.all(),
                        ReductionCases.all(),
                        ArrayCases.all(),
                        ProductCases.all(),
                        QuantizedCases.all(),
                        ExpertCases.all(),
                        AttentionCases.all(),
                        RecurrentCases.all(),
                        WindowCases.all())
                .flatMap(List::stream)
                .toList();
    }

    /** Returns how many cases there are. */
    public static int size() {
        return cases().size();
    }

    /** Runs every case on a target, gives {@code report} a line for each, and returns the lines of those that failed. */
    public static List<String> run(Target target, Consumer<String> report) {
        List<String> failures = new ArrayList<>();
        try (OpHarness harness = new OpHarness();
                Context context = Context.builder().target(target).build()) {
            for (OpCase op : cases()) {
                long start = System.nanoTime();
                try {
                    harness.check(op, context);
                    report.accept("same bits: " + op + " (" + (System.nanoTime() - start) / 1_000_000 + " ms)");
                } catch (RuntimeException | AssertionError failure) {
                    failures.add("FAILED: " + op + ": " + failure);
                    report.accept(failures.getLast());
                }
            }
        }
        return failures;
    }

    /** Throws an AssertionError unless the context gives the interpreter's bits, for ordinary and for awkward values. */
    void check(OpCase op, Context context) {
        for (boolean awkward : new boolean[] {false, true}) {
            with(op, awkward, (operands, expected, arena) -> compare(op, awkward, context, operands, expected, arena));
        }
    }

    void with(OpCase op, boolean awkward, Trial trial) {
        try (Arena arena = Arena.ofShared()) {
            List<Tensor> operands = op.make(arena, awkward);
            trial.run(operands, op.body().apply(reference, reference, operands), arena);
        }
    }

    static void compare(
            OpCase op, boolean awkward, Context context, List<Tensor> operands, Tensor expected, Arena arena) {
        Tensor output = op.output().allocate(arena, expected.type(), expected.shape(), !awkward);
        String where = op + (awkward ? ", awkward values, " : ", ") + context + " of "
                + context.schedule().parallelism();
        op.body().apply(context, context.into(output), operands);
        // Widening to double loses nothing, and its comparison tells the zeros apart but not the NaNs.
        double[] actual = Doubles.of(output).values;
        double[] wanted = Doubles.of(expected).values;
        int at = Arrays.mismatch(actual, wanted);
        if (at >= 0) {
            throw new AssertionError(
                    where + ": element " + at + " is " + actual[at] + ", but the interpreter gives " + wanted[at]);
        } else if (!Placement.gapsAreIntact(output)) {
            throw new AssertionError(where + ": a gap between the output's elements was written");
        }
    }

    @Override
    public void close() {
        reference.close();
    }
}
