package dev.isomer.compiler.lang;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;

/**
 * Stages that take each step along an axis together, because they read or update the same states.
 *
 * @param stages each after those whose present step it reads
 * @param independent the axes that they all have, and whose indices never read each other: a batch, or heads
 */
public record Recurrence(AxisNode axis, List<StageArray> stages, List<AxisNode> independent) {
    /** Returns the stage in whose loop along the axis the others are computed. */
    public StageArray host() {
        return stages.getLast();
    }

    /** Returns whether a node loads an element that the steps compute. */
    public boolean isReadBy(Node node) {
        return reads(node, stages);
    }

    private static boolean reads(Node node, List<StageArray> stages) {
        return node.form() instanceof Form.Load load
                && stages.stream().anyMatch(stage -> stage.target().equals(load.array()));
    }

    /** Returns the recurrences among stages, and puts the stages of each side by side, after all that they need. */
    static List<Recurrence> gather(List<StageArray> stages) {
        List<BitSet> needs = needs(stages);
        List<StageArray> order = new ArrayList<>();
        List<Recurrence> found = new ArrayList<>();
        for (int i = 0; i < stages.size(); i++) {
            place(i, stages, needs, order, found);
        }
        stages.clear();
        stages.addAll(order);
        return found;
    }

    /** Returns all that each stage needs, directly or not. An update needs the readers of its step, as they share a loop. */
    private static List<BitSet> needs(List<StageArray> stages) {
        List<BitSet> needs = stages.stream().map(_ -> new BitSet()).toList();
        for (int i = 0; i < stages.size(); i++) {
            needs.get(i).set(i);
            if (stages.get(i).target() instanceof StateArray state) {
                needs.get(i).set(stages.indexOf(state.initial()));
            }
            for (Form.Load load : loads(stages.get(i))) {
                if (load.array() instanceof StageArray stage) {
                    needs.get(i).set(stages.indexOf(stage));
                } else if (load.array() instanceof StateArray state) {
                    int update = stages.indexOf(state.next());
                    needs.get(i).set(update);
                    if (!state.isLast(load)) {
                        needs.get(update).set(i);
                    }
                }
            }
        }
        for (int through = 0; through < stages.size(); through++) {
            for (BitSet own : needs) {
                if (own.get(through)) {
                    own.or(needs.get(through));
                }
            }
        }
        return needs;
    }

    private static List<Form.Load> loads(StageArray stage) {
        return stage.nodes().stream()
                .map(Node::form)
                .filter(Form.Load.class::isInstance)
                .map(Form.Load.class::cast)
                .toList();
    }

    private static void place(
            int position, List<StageArray> stages, List<BitSet> needs, List<StageArray> order, List<Recurrence> found) {
        if (order.contains(stages.get(position))) {
            return;
        }
        List<StageArray> together = new ArrayList<>();
        needs.get(position).stream().forEach(other -> {
            if (needs.get(other).get(position)) {
                together.add(stages.get(other));
            } else {
                place(other, stages, needs, order, found);
            }
        });
        order.addAll(together);
        together.stream()
                .filter(stage -> stage.target() instanceof StateArray state
                        && state.next().equals(stage))
                .findFirst()
                .ifPresent(update -> found.add(of((StateArray) update.target(), together)));
    }

    private static Recurrence of(StateArray state, List<StageArray> stages) {
        List<AxisNode> independent = new ArrayList<>(stages.getLast().axes());
        independent.remove(state.axis());
        for (StageArray stage : stages) {
            check(state, stage, stages);
            independent.retainAll(stage.axes());
            independent.removeAll(stage.swept());
            Fold.all(stage.value()).forEach(fold -> independent.remove(fold.axis()));
            for (Node node : stage.nodes()) {
                if (reads(node, stages)) {
                    independent.removeIf(axis -> !readsAt((Form.Load) node.form(), axis));
                }
            }
        }
        return new Recurrence(state.axis(), List.copyOf(stages), List.copyOf(independent));
    }

    private static boolean readsAt(Form.Load load, AxisNode axis) {
        int dimension = load.array().shape().indexOf(axis);
        return dimension >= 0 && load.operands().get(dimension).equals(axis);
    }

    private static void check(StateArray state, StageArray stage, List<StageArray> stages) {
        AxisNode axis = state.axis();
        String step = stage + " is computed within each step of the state " + state + ", so it ";
        Nodes.require(
                stage.axes().contains(axis),
                step + "must have the axis " + axis.name() + ": read last(), or a stage that holds every step");
        Nodes.require(
                !stage.swept().contains(axis)
                        && Fold.all(stage.value()).stream()
                                .noneMatch(fold -> fold.axis().equals(axis)),
                step + "cannot fold over " + axis.name() + ": give that fold a stage of its own");
        if (stage.target() instanceof StateArray other) {
            Nodes.require(
                    other.axis().equals(axis),
                    step + "cannot take steps along " + other.axis().name());
        }
        for (Node node : stage.nodes()) {
            if (!(node.form() instanceof Form.Load load) || !reads(node, stages)) {
                continue;
            }
            if (load.array() instanceof StateArray other) {
                Nodes.require(!other.isLast(load), step + "cannot read the last() of " + other);
            } else {
                Nodes.require(
                        readsAt(load, axis),
                        step + "can read " + load.array() + " only at " + axis.name()
                                + ": keep what later steps need in a state");
            }
        }
    }
}
