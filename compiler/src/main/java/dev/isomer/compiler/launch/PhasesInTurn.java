package dev.isomer.compiler.launch;

import java.util.List;
import java.util.function.BooleanSupplier;

/** Phases that are each worth one worker, as one part. A task for each would cost more than their work. */
record PhasesInTurn(List<Phase> phases) implements Part {
    @Override
    public String stage() {
        return phases.getLast().stage();
    }

    @Override
    public int members() {
        return 1;
    }

    /** They share a ticket, so each is reset when its turn comes. */
    @Override
    public void reset() {}

    @Override
    public void run(int member, int worker, BooleanSupplier cancelled) {
        for (int i = 0; i < phases.size(); i++) {
            phases.get(i).reset();
            phases.get(i).run(member, worker, cancelled);
        }
    }
}
