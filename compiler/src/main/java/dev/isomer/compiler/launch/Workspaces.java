package dev.isomer.compiler.launch;

import dev.isomer.compiler.ir.Routine;
import dev.isomer.compiler.lang.Definition;
import dev.isomer.compiler.lower.Lowering;
import dev.isomer.compiler.schedule.Nests;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;

/** Finds how much scratch a schedule needs, by lowering it. The few lines that stage a vector's lanes are not counted. */
public final class Workspaces {
    private Workspaces() {}

    /** Returns the bytes that all {@code workers} need together. */
    public static long bytes(Nests loops, Backend target, Binding binding, int workers) {
        Routine routine = Lowering.lower(loops, target.machine());
        long[] arguments = new long[routine.arguments()];
        Definition definition = loops.definition();
        for (int i = 0; i < definition.params().size(); i++) {
            arguments[definition.operands().size() + i] =
                    binding.param(definition.params().get(i));
        }
        try {
            long own = 0;
            for (Routine.Derived derived : routine.derived()) {
                // The last is where the staged vectors start, which is where the stages end.
                own = derived.value().evaluate(arguments);
                arguments[derived.slot()] = own;
            }
            return Math.addExact(routine.launchBytes().evaluate(arguments), Math.multiplyExact(own, (long) workers));
        } catch (ArithmeticException overflow) {
            throw new IsomerException(
                    Reason.TOO_LONG,
                    definition.name() + ": with these extents, its workspace is past what memory can address",
                    overflow);
        }
    }
}
