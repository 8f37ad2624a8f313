package dev.isomer.compiler.fuzz;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.ScalarType;
import dev.isomer.compiler.Source;
import dev.isomer.compiler.lang.Array;
import dev.isomer.compiler.lang.AxisNode;
import dev.isomer.compiler.lang.Comparison;
import dev.isomer.compiler.lang.Definition;
import dev.isomer.compiler.lang.Fold;
import dev.isomer.compiler.lang.Form;
import dev.isomer.compiler.lang.Node;
import dev.isomer.compiler.lang.Op;
import dev.isomer.compiler.lang.ParamNode;
import dev.isomer.compiler.schedule.Directive;
import dev.isomer.compiler.schedule.InnerPacks;
import dev.isomer.compiler.schedule.Loop;
import dev.isomer.compiler.schedule.Nest;
import dev.isomer.compiler.schedule.Nests;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Counts what the cases that ran were made of. */
final class Census {
    static final String REFUSED = "calls refused";
    static final String TOO_LONG = "kernels too long";

    private enum Feature {
        SEVERAL_OUTPUTS,
        PARAMETER,
        CONSTANT_EXTENT,
        DYNAMIC_EXTENT,
        DERIVED_EXTENT,
        EMPTY_AXIS,
        INDEX_ARITHMETIC,
        BORDER,
        GATHER,
        DOT_OF_BYTES,
        STRIDED_INPUT,
        STRIDED_OUTPUT,
        STRIDE_AT_CALL,
        SCATTER,
        NESTED_FOLD,
        MULTI_VALUE_FOLD,
        STRIDED_FOLD,
        SHADOWING_FOLD,
        BOUND_FROM_AXIS,
        LOADED_BOUND,
        FOLD_OUTSIDE_TILE,
        PACK_INSIDE_TILE,
        PACK_SHARED_BY_THREADS,
        NESTED_COMPUTE_AT,
        TRANSPOSING_PACK,
        SCAN,
        PAUSED_SCAN,
        SCATTER_INTO_A_TABLE,
        SCATTER_IN_VECTORS,
        DIVIDED_SCATTER,
        RANKING,
        RECURRENCE,
        PARALLEL_RECURRENCE,
        RECURRENCE_ON_THREADS
    }

    private final Map<String, Integer> counts = new TreeMap<>();

    void count(String what) {
        counts.merge(what, 1, Integer::sum);
    }

    int of(String what) {
        return counts.getOrDefault(what, 0);
    }

    private void count(Feature feature, boolean present) {
        if (present) {
            count(feature.name());
        }
    }

    void count(Nests loops, Sizes sizes) {
        Definition definition = loops.definition();
        count(Feature.SEVERAL_OUTPUTS, definition.outputs().size() > 1);
        for (AxisNode axis : definition.axes()) {
            boolean dynamic = axis.extent() instanceof ParamNode;
            count(Feature.CONSTANT_EXTENT, axis.knownExtent() >= 0);
            count(Feature.DYNAMIC_EXTENT, dynamic);
            count(Feature.DERIVED_EXTENT, !dynamic && axis.knownExtent() < 0);
            count(Feature.EMPTY_AXIS, sizes.extent(axis) == 0);
        }
        for (Array array : definition.operands()) {
            count(
                    definition.isOutput(array) ? Feature.STRIDED_OUTPUT : Feature.STRIDED_INPUT,
                    !array.strides().isEmpty());
            count(Feature.STRIDE_AT_CALL, array.strides().contains(Source.ANY_STRIDE));
        }
        loops.stepList().forEach(step -> count("step " + step.kind()));
        for (Nest nest : loops.nests()) {
            count("store " + nest.stage().type());
            count(Feature.SCATTER, nest.stage().scatter() != null);
            count(Feature.PACK_INSIDE_TILE, InnerPacks.of(loops, nest, false));
            count(
                    Feature.PACK_SHARED_BY_THREADS,
                    InnerPacks.of(loops, nest, true) && nest.loops().stream().anyMatch(Loop::onThreads));
            count(
                    Feature.FOLD_OUTSIDE_TILE,
                    loops.outerLoops(nest, false).stream().anyMatch(Loop::fold));
            count(
                    Feature.NESTED_COMPUTE_AT,
                    nest.host() != null
                            && !nest.inlined()
                            && loops.owner(nest.host()).host() != null);
            count(
                    Feature.TRANSPOSING_PACK,
                    !nest.layout().isEmpty() && nest.loops().getLast().width() == 0);
            countSweep(loops, nest);
            nest.stage().nodes().forEach(this::countNode);
            nest.folds().forEach(fold -> countFold(fold, nest));
        }
    }

    private void countSweep(Nests loops, Nest nest) {
        boolean recurs = loops.definition().recurrence(nest.stage()) != null;
        count(Feature.RECURRENCE, recurs);
        count(Feature.PARALLEL_RECURRENCE, recurs && nest.blockLoops() > 0);
        count(
                Feature.RECURRENCE_ON_THREADS,
                recurs && nest.host() == null && nest.loops().stream().anyMatch(Loop::onThreads));
        Fold sweep = nest.stage().sweep();
        if (sweep != null) {
            boolean scan = sweep.role() == Fold.Role.SCAN;
            boolean table = sweep.scatters() && loops.tabulates(nest);
            count(Feature.SCAN, scan);
            count(
                    Feature.PAUSED_SCAN,
                    scan && loops.outerLoops(nest, false).stream().anyMatch(Loop::fold));
            count(Feature.SCATTER_INTO_A_TABLE, table);
            count(Feature.SCATTER_IN_VECTORS, table && nest.loops().stream().anyMatch(loop -> loop.width() > 1));
            count(Feature.DIVIDED_SCATTER, table && sweep.role() == Fold.Role.PART);
            count(Feature.RANKING, sweep.role() == Fold.Role.RANKING);
        }
    }

    private void countNode(Node node) {
        count(Feature.PARAMETER, node instanceof ParamNode param && !param.inferred());
        switch (node.form()) {
            case Form.Apply apply ->
                count(typed(apply.op(), apply.operands().getFirst().type()));
            case Form.Select select -> count(typed(select.test(), select.left().type()));
            case Form.Dot _ -> count(Feature.DOT_OF_BYTES, true);
            case Form.Load load -> {
                count("load " + load.array().type());
                count(Feature.BORDER, load.clampAll());
                for (Node index : load.operands()) {
                    count(Feature.GATHER, !index.structural());
                    count(Feature.INDEX_ARITHMETIC, index.structural() && index.form() instanceof Form.Apply);
                }
            }
            case Form.Constant _, Form.Variable _, Form.Tuple _, Form.Result _ -> {}
        }
    }

    private void countFold(Fold fold, Nest nest) {
        count(Feature.NESTED_FOLD, !fold.nested().isEmpty());
        count(Feature.MULTI_VALUE_FOLD, fold.carried().size() > 1);
        count(Feature.STRIDED_FOLD, fold.step() > 1);
        count(Feature.SHADOWING_FOLD, nest.stage().axes().contains(fold.axis()));
        for (Node bound : List.of(fold.from(), fold.to())) {
            count(Feature.LOADED_BOUND, !bound.structural());
            count(Feature.BOUND_FROM_AXIS, bound.structural() && !bound.free().isEmpty());
        }
    }

    private static String typed(Enum<?> operation, ScalarType type) {
        return type + " " + operation;
    }

    /** Returns the first cases that have each kind of scan, scatter, ranking, recurrence and shared loop. */
    static Stream<Case> sequentialKinds(Supplier<Stream<Case>> cases, int each) {
        Stream<String> kinds = EnumSet.range(Feature.SCAN, Feature.RECURRENCE_ON_THREADS).stream()
                .map(Feature::name);
        return Stream.concat(kinds, Stream.of("step " + Directive.Kind.COMPUTE_WITH))
                .flatMap(kind -> cases.get()
                        .filter(one -> {
                            Census own = new Census();
                            own.count(one.loops(), one.sizes());
                            return own.of(kind) > 0;
                        })
                        .limit(each));
    }

    /** Returns whether a case has a kind that none so far had. */
    boolean lacksAnyOf(Case other) {
        Census own = new Census();
        own.count(other.loops(), other.sizes());
        return !own.missing().containsAll(missing());
    }

    /** Returns every kind of node, step and feature that no case had. */
    List<String> missing() {
        List<String> kinds = new ArrayList<>(List.of("workers 1", "workers 2", "workers 3"));
        for (ScalarType type : ScalarType.values()) {
            for (Op op : Op.values()) {
                if (op.accepts(type)) {
                    kinds.add(typed(op, type));
                }
            }
            for (Comparison test : Comparison.values()) {
                kinds.add(typed(test, type));
            }
        }
        for (ElementType type : ElementType.values()) {
            kinds.addAll(List.of("load " + type, "store " + type));
        }
        for (Directive.Kind kind : Directive.Kind.values()) {
            kinds.add("step " + kind);
        }
        for (Feature feature : Feature.values()) {
            kinds.add(feature.name());
        }
        kinds.removeAll(counts.keySet());
        return kinds;
    }

    @Override
    public String toString() {
        return counts.toString();
    }
}
