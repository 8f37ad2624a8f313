package dev.isomer.compiler.plan;

import dev.isomer.compiler.lang.Definition;
import dev.isomer.compiler.lang.Inlining;
import dev.isomer.compiler.lang.InputArray;
import dev.isomer.compiler.lang.Node;
import dev.isomer.compiler.lang.StageArray;
import dev.isomer.compiler.launch.Binding;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.function.ToDoubleFunction;
import java.util.stream.Stream;

/**
 * The ways to group an algorithm's stages into phases. A group lists a stage that is computed whole, and then those that
 * are computed within its blocks, each before those that it reads.
 */
final class Groupings {
    private final Definition definition;

    /** From the last output backwards. */
    private final List<Profile> stages;

    Groupings(Definition definition, List<Profile> stages) {
        this.definition = definition;
        this.stages = stages;
    }

    /** Returns the grouping in which each stage is computed whole, but for those that a recurrence computes in its steps. */
    List<List<Profile>> apart() {
        List<List<Profile>> groups = new ArrayList<>();
        for (Profile stage : stages) {
            if (stage.nest.host() == null) {
                groups.add(new ArrayList<>());
            }
            groups.getLast().add(stage);
        }
        return groups;
    }

    /**
     * Returns the groupings, the likeliest first. {@link #apart} is always among them.
     *
     * @param price the seconds that a group takes
     */
    List<List<List<Profile>>> all(Binding binding, ToDoubleFunction<List<Profile>> price) {
        long outputs = stages.stream()
                .filter(stage -> stage.nest.stage().parts().stream().anyMatch(definition::isOutput))
                .count();
        if (stages.size() == 1 || outputs > 1 || !definition.recurrences().isEmpty()) {
            return List.of(apart());
        }
        Set<List<List<Profile>>> all = new LinkedHashSet<>();
        // A call may bring a far larger extent than was planned for, so no price bounds what its blocks would repeat.
        all.add(cutAt((stage, _) -> readFromAfar(stage, true)));
        Profile first = stages.getLast();
        if (inlines()) {
            List<StageArray> rest =
                    stages.stream().skip(1).map(stage -> stage.nest.stage()).toList();
            all.add(List.of(List.of(new Profile(stages.getFirst().nest, binding, rest, first.machine))));
        } else if (stages.size() > 2 && first.hottest == null) {
            // Blocks that overlap in a copy of an input would each make it again.
            all.add(cutAt((stage, _) -> stage.equals(first) || readFromAfar(stage, true)));
        }
        all.add(cutAt((stage, _) -> readFromAfar(stage, false)));
        if (isPipeline()) {
            all.add(cutWhereCheaper(price));
        }
        if (stages.stream().filter(Groupings::streamsInput).count() > 1) {
            // Each product is divided along its own axes, and the light stages between them need no phases of their
            // own.
            all.add(cutAt((stage, _) -> streamsInput(stage) || readFromAfar(stage, true)));
        }
        all.add(apart());
        return List.copyOf(all);
    }

    private static boolean streamsInput(Profile stage) {
        Profile.Scope hottest = stage.hottest;
        return hottest != null
                && hottest.trips() >= Search.LONG_FOLD
                && stage.loads.stream()
                        .anyMatch(load -> load.array instanceof InputArray && load.follows(stage.axisOf(hottest)));
    }

    /** Returns whether the stages are a chain of several filters. Their traffic then counts as much as their arithmetic. */
    boolean isPipeline() {
        return stages.size() > 2 && Search.filters(stages);
    }

    /** Goes from the output backwards, and lets each stage join its readers if that is faster than computing it whole. */
    private List<List<Profile>> cutWhereCheaper(ToDoubleFunction<List<Profile>> price) {
        Map<List<Profile>, Double> known = new HashMap<>();
        ToDoubleFunction<List<Profile>> seconds = group -> known.computeIfAbsent(group, price::applyAsDouble);
        return cutAt((stage, readers) -> readFromAfar(stage, true)
                || seconds.applyAsDouble(Stream.concat(readers.stream(), Stream.of(stage))
                                .toList())
                        > seconds.applyAsDouble(List.copyOf(readers)) + seconds.applyAsDouble(List.of(stage)));
    }

    /** Puts each stage in its readers' group, unless they are in several or it is to be computed {@code whole}. */
    private List<List<Profile>> cutAt(BiPredicate<Profile, List<Profile>> whole) {
        List<List<Profile>> groups = new ArrayList<>();
        for (Profile stage : stages) {
            List<List<Profile>> readers = groups.stream()
                    .filter(group -> group.stream()
                            .anyMatch(reader ->
                                    reader.nest.reads(stage.nest.stage().name())))
                    .toList();
            if (readers.size() == 1 && !stage.placed() && !whole.test(stage, readers.getFirst())) {
                readers.getFirst().add(stage);
            } else {
                groups.add(new ArrayList<>(List.of(stage)));
            }
        }
        return groups;
    }

    private boolean readFromAfar(Profile stage, boolean unknownOnly) {
        for (Profile reader : stages) {
            for (Traffic load : reader.loads) {
                if (load.array.equals(stage.nest.stage()) && load.reachesFar(reader.own, unknownOnly)) {
                    return true;
                }
            }
        }
        return false;
    }

    /** Returns whether the stages are a stencil's: small, with no fold, and read by the output alone. */
    private boolean inlines() {
        Profile root = stages.getFirst();
        boolean all = root.own > 0
                && root.hottest == null
                && root.nest.stage().value().depth() < Node.MAX_DEPTH / 4;
        for (Profile stage : stages.subList(1, stages.size())) {
            all &= stage.hottest == null
                    && !stage.placed()
                    && Inlining.fits(root.nest.stage(), stage.nest.stage())
                    // Such reads would make every point of the tile a border's, or a gather, several times over.
                    && !readFromAfar(stage, false)
                    && stage.loads.stream()
                            .allMatch(load -> load.array instanceof InputArray && !load.reachesFar(stage.own, false));
        }
        return all;
    }
}
