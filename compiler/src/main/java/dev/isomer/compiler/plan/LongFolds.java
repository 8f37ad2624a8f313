package dev.isomer.compiler.plan;

import dev.isomer.compiler.lang.AxisNode;
import dev.isomer.compiler.lang.Fold;
import dev.isomer.compiler.lang.Node;
import dev.isomer.compiler.lang.Partials;
import dev.isomer.compiler.lang.Sweeps;
import dev.isomer.compiler.launch.Binding;
import dev.isomer.compiler.launch.Work;
import dev.isomer.compiler.schedule.Nest;
import dev.isomer.compiler.schedule.Nests;
import dev.isomer.runtime.IsomerException;
import java.util.List;

/** Finds the folds that are long enough to be worth dividing. Their prices then decide. */
final class LongFolds {
    private static final long FEWEST_TERMS = 2048;

    /** A part's work outweighs combining its lanes, and a long fold still has parts for many workers. */
    private static final int PART = 1 << 16;

    private static final int TERMS_A_BIN = 16;

    private LongFolds() {}

    /** Returns a schedule with no steps but those that divide such folds. */
    static Nests divided(Nests plain, Binding binding, Settings settings) {
        Nests divided = plain;
        for (Nest nest : plain.nests()) {
            for (Fold fold : Fold.within(List.of(nest.stage().value()))) {
                int size = size(nest, fold, binding, settings);
                try {
                    divided = size == 0 ? divided : divided.divide(nest.prefix() + nest.axisName(fold), size);
                } catch (IsomerException _) {
                    // The fold stays whole, which is always legal.
                }
            }
        }
        return divided;
    }

    /** Each part fills bins of its own, so it takes many more terms than there are bins. */
    private static int scatterPart(Binding binding, Fold fold, double trips) {
        double bins = 1;
        for (AxisNode axis : fold.swept()) {
            bins *= (double) binding.extent(axis);
        }
        double terms = Math.max(PART, TERMS_A_BIN * bins);
        for (Fold inner : Sweeps.Term.of(fold).folds().stream().skip(1).toList()) {
            terms /= Math.max(1, Work.trips(binding, inner));
        }
        return trips > terms ? (int) Math.ceil(terms) : 0;
    }

    /** Returns the size to divide a fold by, or 0. */
    private static int size(Nest nest, Fold fold, Binding binding, Settings settings) {
        if (Partials.obstacle(nest.stage(), fold) != null) {
            return 0;
        }
        double trips = Work.trips(binding, fold);
        if (fold.scatters()) {
            return Partials.exactKind(fold) == null ? 0 : scatterPart(binding, fold, trips);
        } else if (!Partials.hasBlocks(fold)) {
            return trips >= FEWEST_TERMS && Partials.exactKind(fold) != null ? PART : 0;
        }
        // Vectors across the blocks must transpose, so they pay only where there are too few outputs to run across.
        double outputs = 1;
        for (Node variable : fold.free()) {
            outputs *= (double) binding.extent((AxisNode) variable);
        }
        return outputs < settings.lanes() * settings.workers()
                        && trips >= settings.lanes()
                        && trips * Work.trips(binding, fold.nested().getFirst()) >= FEWEST_TERMS
                ? 1
                : 0;
    }
}
