package dev.isomer.compiler.schedule;

import dev.isomer.compiler.lang.Array;
import dev.isomer.compiler.lang.Fold;
import dev.isomer.compiler.lang.Partials;
import dev.isomer.compiler.lang.Recurrence;
import dev.isomer.compiler.lang.StageArray;
import dev.isomer.compiler.lang.StateArray;
import dev.isomer.runtime.Reason;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The steps of an {@link Edit} that add, place or merge stages. A schedule of declared axes only records them. */
final class StageSteps {
    private final Edit edit;
    private final Nests before;
    private final List<Nest> nests;

    /** @param nests the edit's own, which these steps change */
    StageSteps(Edit edit, Nests before, List<Nest> nests) {
        this.edit = edit;
        this.before = before;
        this.nests = nests;
    }

    void pack(String operand, List<Loop> layout) {
        if (before.declared()) {
            return;
        }
        Nest reader = edit.nest(layout.getFirst());
        Packing packing = new Packing(edit, before, reader, operand, layout);
        insert(packing.copy(), reader);
        edit.update(packing.reader());
    }

    private Nest named(String stage) {
        for (Nest nest : before.nests()) {
            if (nest.stage().parts().stream().anyMatch(part -> part.name().equals(stage))) {
                return nest;
            }
        }
        throw edit.refusal(
                Reason.UNKNOWN_AXIS, null, "there is no stage named " + stage, "Name one of the stages above.");
    }

    /** Refuses a stage that has its place, from a step or from a state. */
    private void requireFree(Nest nest, @Nullable Loop at) {
        StageArray stage = nest.stage();
        if (stage.target() instanceof StateArray || before.definition().recurrence(stage) != null) {
            String why = stage + " belongs to the steps of a state";
            throw edit.refusal(Reason.ILLEGAL_STEP, at, why, "Only its own loops can be changed.");
        } else if (nest.host() != null) {
            String why = stage + " is already computed at " + nest.host();
            throw edit.refusal(Reason.ILLEGAL_STEP, at, why, "Place a stage once.");
        }
    }

    /** Returns the nest of a stage that this step may place. */
    private Nest unplaced(String stage, @Nullable Loop at) {
        Nest nest = named(stage);
        if (before.definition().isOutput(nest.stage())) {
            throw edit.refusal(Reason.ILLEGAL_STEP, at, stage + " is an output", "An output is computed whole.");
        } else if (nest.stage().parts().size() > 1) {
            String why = stage + " shares its loops with another stage";
            throw edit.refusal(Reason.ILLEGAL_STEP, at, why, "Such stages are computed whole.");
        }
        requireFree(nest, at);
        return nest;
    }

    void computeAt(String stage, Loop loop) {
        if (before.declared()) {
            return;
        }
        Nest nest = unplaced(stage, loop);
        if (before.nests().indexOf(edit.nest(loop)) <= before.nests().indexOf(nest)) {
            String why = loop.name() + " is a loop of " + edit.nest(loop).stage() + ", which does not read " + stage;
            throw edit.refusal(Reason.ILLEGAL_STEP, loop, why, "Name a loop around the stage's readers.");
        }
        edit.update(nest.computedAt(loop.name()));
    }

    /** Refuses a step that replaces a stage's loops if an earlier one has named any of them. */
    private void requireUntouched(Nest nest) {
        for (Directive earlier : before.stepList()) {
            List<String> names = earlier.names();
            for (String name : names.subList(earlier.kind().namesArray() ? 1 : 0, names.size())) {
                boolean own = nest.prefix().isEmpty() ? name.indexOf('.') < 0 : name.startsWith(nest.prefix());
                if (own
                        && earlier.kind() != Directive.Kind.DIVIDE
                        && earlier.kind() != Directive.Kind.COMPUTE_WITH
                        && !(earlier.kind() == Directive.Kind.BIND && name.equals(names.getLast()))) {
                    String why = "it would drop " + earlier;
                    throw edit.refusal(
                            Reason.ILLEGAL_STEP, null, why, "Take it before any step on " + nest.stage() + ".");
                }
            }
        }
    }

    void inline(String stage) {
        if (before.declared()) {
            return;
        }
        Nest nest = unplaced(stage, null);
        String wayOut = "computeAt places it within a loop of its readers.";
        if (!nest.folds().isEmpty()) {
            throw edit.refusal(Reason.ILLEGAL_STEP, null, stage + " has a fold", wayOut);
        } else if (!nest.layout().isEmpty()) {
            throw edit.refusal(Reason.ILLEGAL_STEP, null, stage + " is a packed copy", wayOut);
        } else if (nest.stage().type().bytes() < Integer.BYTES) {
            String why = stage + " is stored as " + nest.stage().type() + ", and only its store rounds it";
            throw edit.refusal(Reason.ILLEGAL_STEP, null, why, wayOut);
        }
        requireUntouched(nest);
        edit.update(new Nest(nest.stage(), nest.prefix(), List.of(), Nest.READERS, List.of(), Map.of(), List.of()));
    }

    void divide(Loop loop) {
        int size = edit.factor(loop, "size", Integer.MAX_VALUE);
        if (before.declared()) {
            return;
        }
        Nest nest = edit.nest(loop);
        if (!loop.fold()) {
            throw edit.refusal(
                    Reason.ILLEGAL_STEP, loop, loop.name() + " is not the axis of a fold", "Tile it instead.");
        }
        requireUntouched(nest);
        if (before.definition().recurrence(nest.stage()) != null) {
            requireFree(nest, loop);
        } else if (nest.host() != null) {
            String why = nest.stage() + " is already computed at " + nest.host();
            throw edit.refusal(Reason.ILLEGAL_STEP, loop, why, "Divide the fold first.");
        }
        List<Fold> folds = nest.foldsOver(loop.axis());
        Fold fold = folds.getFirst();
        String obstacle = folds.size() > 1 ? "several folds run over it" : Partials.obstacle(nest.stage(), fold);
        boolean blocks = size == 1 && Partials.hasBlocks(fold);
        if (!blocks && Partials.exactKind(fold) == null) {
            throw edit.wouldReorder(
                    loop,
                    "grouping its terms anew",
                    "The blocks of a sum or a dot can be divided one by one, as divide(\"k_block\", 1) does.");
        } else if (obstacle != null) {
            throw edit.refusal(
                    Reason.ILLEGAL_STEP, loop, obstacle, "Write the partial results as a stage of your own.");
        }
        String stem = nest.prefix().replace('.', '_') + loop.axis();
        Partials parts =
                blocks ? Partials.ofBlocks(stem, nest.stage(), fold) : Partials.ofLanes(stem, nest.stage(), fold, size);
        for (StageArray added : parts.added()) {
            String name = added.name();
            for (Nest other : before.nests()) {
                if (other.stage().parts().stream().anyMatch(part -> part.name().equals(name)) || other.reads(name)) {
                    String why = "there is already an array named " + name;
                    throw edit.refusal(Reason.ILLEGAL_STEP, loop, why, "Rename it.");
                }
            }
            insert(Nest.of(added, name + "."), nest);
        }
        edit.update(Nest.of(parts.rest(), nest.prefix()));
    }

    /** Adds a stage that another now reads. It is computed whole, and so before any step of a recurrence. */
    private void insert(Nest added, Nest reader) {
        Recurrence recurrence = before.definition().recurrence(reader.stage());
        if (recurrence != null && added.stage().nodes().stream().anyMatch(recurrence::isReadBy)) {
            String why = added.stage() + " would read what the steps along "
                    + recurrence.axis().name() + " compute";
            throw edit.refusal(Reason.ILLEGAL_STEP, null, why, "Write it as a stage of your own.");
        }
        nests.add(nests.indexOf(reader), added);
    }

    void computeWith(String stage, String other) {
        if (before.declared()) {
            return;
        }
        Nest guest = unmerged(stage);
        Nest host = unmerged(other);
        if (guest.equals(host) || !guest.stage().axes().equals(host.stage().axes())) {
            String why = guest.equals(host)
                    ? stage + " is already computed with " + other
                    : stage + " and " + other + " have different axes";
            throw edit.refusal(
                    Reason.ILLEGAL_STEP, null, why, "Name two stages over the same axes, in the same order.");
        }
        Fold sweep = guest.stage().sweep();
        if (sweep != null && !sweep.equals(host.stage().sweep()) && host.stage().sweep() != null) {
            String why = "each has a scan, a scatter or a ranking of its own";
            throw edit.refusal(Reason.ILLEGAL_STEP, null, why, "Scan several values at once, with scanAll.");
        }
        List<Nest> span = nests.subList(
                Math.min(nests.indexOf(guest), nests.indexOf(host)),
                Math.max(nests.indexOf(guest), nests.indexOf(host)) + 1);
        List<Nest> later = needing(span);
        if (later.contains(span.getLast())) {
            String why = span.getLast().stage() + " needs " + span.getFirst().stage();
            throw edit.refusal(Reason.ILLEGAL_STEP, null, why, "Build both from the same expression instead.");
        }
        span.removeAll(later);
        span.removeAll(List.of(guest, host));
        span.add(Nest.of(host.stage().computedWith(guest.stage()), host.prefix()));
        span.addAll(later);
    }

    /** Returns the nest of a stage whose loops can still give way to shared ones. */
    private Nest unmerged(String stage) {
        Nest nest = named(stage);
        requireFree(nest, null);
        if (!nest.layout().isEmpty()) {
            throw edit.refusal(
                    Reason.ILLEGAL_STEP, null, stage + " is a packed copy", "Name a stage of the algorithm.");
        }
        requireUntouched(nest);
        return nest;
    }

    /** Returns those of these nests that must come after the first, in their order. */
    private List<Nest> needing(List<Nest> span) {
        Set<Array> late = new HashSet<>(span.getFirst().stage().parts());
        for (int known = 0; known < late.size(); ) {
            known = late.size();
            for (Nest nest : span) {
                if (late.stream().anyMatch(array -> nest.reads(array.name()))
                        || late.contains(nest.stage().target())) {
                    Recurrence recurrence = before.definition().recurrence(nest.stage());
                    (recurrence == null ? nest.stage().parts() : recurrence.stages())
                            .forEach(each -> late.add(each.target()));
                }
            }
        }
        return span.stream()
                .skip(1)
                .filter(nest -> late.contains(nest.stage().target()))
                .toList();
    }
}
