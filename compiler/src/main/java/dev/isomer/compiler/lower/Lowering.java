package dev.isomer.compiler.lower;

import dev.isomer.compiler.ir.Machine;
import dev.isomer.compiler.ir.Routine;
import dev.isomer.compiler.ir.Routine.Phase;
import dev.isomer.compiler.ir.Verifier;
import dev.isomer.compiler.schedule.Nest;
import dev.isomer.compiler.schedule.Nests;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.util.ArrayList;
import java.util.List;

/** The passes, in order. With assertions enabled, each one's result is verified. */
public final class Lowering {
    private static final boolean VERIFY = Lowering.class.desiredAssertionStatus();

    private Lowering() {}

    /** Lowers a scheduled algorithm for one machine. */
    public static Routine lower(Nests schedule, Machine machine) {
        try {
            return lower(new Unit(schedule, machine, true));
        } catch (IsomerException refusal) {
            if (refusal.reason() != Reason.TOO_LONG) {
                throw refusal;
            }
            // Peeling makes up to three copies of a tile, so the code may fit without it.
            return lower(new Unit(schedule, machine, false));
        }
    }

    private static Routine lower(Unit unit) {
        Nests schedule = unit.schedule();
        try {
            List<Phase> phases = new ArrayList<>();
            Lifetimes lifetimes = new Lifetimes(schedule);
            for (Nest nest : schedule.nests()) {
                if (nest.host() == null) {
                    phases.add(lower(unit, nest));
                    lifetimes.endingWith(nest).forEach(unit.memory()::release);
                }
            }
            return unit.memory().routine(phases);
        } catch (ArithmeticException overflow) {
            throw new IsomerException(
                    Reason.TOO_LONG,
                    "the index arithmetic of " + schedule.definition().name() + " is too large to compile",
                    overflow);
        }
    }

    private static Phase lower(Unit unit, Nest nest) {
        Phase phase = verified("nests", true, NestLowering.phase(unit, nest));
        phase = verified("partitioning", true, new Partitioning(unit).run(phase));
        phase = verified("transposes", true, new Transposes(unit).run(phase));
        phase = verified("halves", true, new Halves(unit).run(phase));
        phase = verified("lane loops", false, new LaneLoops(unit).run(phase));
        phase = verified("wide vectors", false, new WideVectors(unit).run(phase));
        return verified("addressing", false, new Addressing(unit.names(), unit.threaded()).run(phase));
    }

    private static Phase verified(String pass, boolean lanesAllowed, Phase phase) {
        if (VERIFY) {
            Verifier.check(phase, pass, lanesAllowed);
        }
        return phase;
    }
}
