package dev.isomer.compiler.lower;

import dev.isomer.compiler.lang.Fold;
import dev.isomer.compiler.lang.Sweeps;

/** Says when a vector of a scatter's terms is offered to every bin in turn. The planner prices what lowering does. */
public final class FewBins {
    /** Masked updates of more bins take longer than a load and a store for each lane. */
    private static final int MOST = 24;

    private FewBins() {}

    /** Returns the number of a scatter's bins if they are few, and otherwise 0. */
    public static int of(Fold scatter) {
        long bins = scatter.swept().getFirst().knownExtent();
        boolean plain = scatter.swept().size() == 1
                && Sweeps.Term.of(scatter).folds().getLast().nested().isEmpty();
        return plain && bins > 0 && bins <= MOST ? (int) bins : 0;
    }
}
