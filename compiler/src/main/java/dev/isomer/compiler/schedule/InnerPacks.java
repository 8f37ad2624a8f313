package dev.isomer.compiler.schedule;

import dev.isomer.compiler.lang.AxisNode;
import dev.isomer.compiler.lang.Fold;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;

/**
 * Says when the packed copies at a fold's loops are made inside the register tile, so that its accumulators stay in
 * registers meanwhile. That is the only way to make one within a nested fold, and the way that a GPU's threads share one.
 */
public final class InnerPacks {
    private InnerPacks() {}

    /** Returns whether a stage has such copies. Every point of its tile, and every thread, then takes the same steps. */
    public static boolean of(Nests schedule, Nest nest, boolean threaded) {
        boolean inside = false;
        boolean wanted = false;
        for (Loop loop : nest.loops()) {
            List<Nest> guests = schedule.guests(loop);
            inside |= loop.fold();
            if (inside
                    && !loop.fold()
                    && (loop.parallel() || !guests.isEmpty() || !(loop.absorbed() || (threaded && loop.onThreads())))) {
                return false;
            } else if (loop.fold() && !guests.isEmpty()) {
                Fold fold = nest.foldsOver(loop.axis()).getFirst();
                if (!guests.stream().allMatch(guest -> !guest.layout().isEmpty() && follows(guest, fold))) {
                    return false;
                }
                wanted |=
                        threaded || !Fold.within(List.of(nest.stage().value())).contains(fold);
            }
        }
        return wanted && nest.stage().sweep() == null && nest.folds().stream().allMatch(fold -> uniform(nest, fold));
    }

    /** Returns whether a copy is read only within a fold. */
    private static boolean follows(Nest copy, Fold fold) {
        return copy.stage().axes().contains(fold.axis())
                || fold.nested().stream().anyMatch(inner -> follows(copy, inner));
    }

    private static boolean uniform(Nest nest, Fold fold) {
        List<AxisNode> own = nest.stage().axes();
        return fold.step() == 1
                && !own.contains(fold.axis())
                && nest.foldsOver(nest.axisName(fold)).size() == 1
                && Stream.of(fold.from(), fold.to())
                        .allMatch(bound -> bound.structural() && Collections.disjoint(bound.free(), own));
    }
}
