package dev.isomer.compiler.stored;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.lang.Array;
import dev.isomer.compiler.lang.AxisNode;
import dev.isomer.compiler.lang.Fold;
import dev.isomer.compiler.lang.Form;
import dev.isomer.compiler.lang.InputArray;
import dev.isomer.compiler.lang.Node;
import dev.isomer.compiler.lang.ParamNode;
import dev.isomer.compiler.lang.SearchFolds;
import dev.isomer.compiler.lang.StageArray;
import dev.isomer.compiler.lang.StateArray;
import dev.isomer.compiler.lang.Sweeps;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Writes an algorithm as the calls that build it. Each is a tag and its arguments, and what it makes gets the next number, by which
 * later calls refer to it. A <em>block</em> is calls, the tag {@code end}, and the numbers of its results. The update of a fold is a
 * block within another.
 */
public final class AlgorithmWriter {
    private final StoredOutput out;

    /** By node or array. The results of a fold are known by their {@link Form}, as each may have several nodes. */
    private final Map<Object, Integer> numbers = new HashMap<>();

    private final List<StateArray> states = new ArrayList<>();
    private final Set<StateArray> updated = new HashSet<>();
    private int count;

    private AlgorithmWriter(StoredOutput out) {
        this.out = out;
    }

    public static void write(Algorithm algorithm, StoredOutput out) {
        out.text(algorithm.name());
        new AlgorithmWriter(out).whole(algorithm.outputs());
    }

    /** Returns {@code value} as a function of some of its nodes, for {@link AlgorithmReader#apply} to give others in their place. */
    public static byte[] function(List<Expr> arguments, Expr value) {
        AlgorithmWriter writer = new AlgorithmWriter(new StoredOutput());
        arguments.forEach(writer::define);
        writer.whole(List.of(value));
        return writer.out.toByteArray();
    }

    private void whole(List<?> results) {
        List<Integer> made = all(results);
        // An update may read further states.
        for (int i = 0; i < states.size(); i++) {
            update(states.get(i));
        }
        out.text("end").numbers(made);
    }

    private void define(Object key) {
        numbers.put(key, count++);
    }

    private List<Integer> all(List<?> items) {
        List<Integer> made = new ArrayList<>();
        for (Object item : items) {
            made.add(one(item));
        }
        return made;
    }

    /** Writes a node or an array after all that it needs, unless it has been written, and returns its number. */
    private int one(Object item) {
        Object key = item instanceof Node node && node.form() instanceof Form.Result result ? result : item;
        if (!numbers.containsKey(key)) {
            switch (key) {
                case Form.Result result -> fold(result.fold());
                case Array array -> array(array);
                default -> node((Node) key);
            }
        }
        return numbers.getOrDefault(key, -1);
    }

    /** Starts a call whose first arguments are these nodes and arrays. */
    private StoredOutput call(String tag, List<?> arguments) {
        List<Integer> made = all(arguments);
        return out.text(tag).numbers(made);
    }

    private void node(Node node) {
        switch (node.form()) {
            case Form.Constant(long bits) ->
                call("constant", List.of()).choice(node.type()).number(bits);
            case Form.Apply apply -> call("apply", apply.operands()).choice(apply.op());
            case Form.Select select -> call("select", select.operands()).choice(select.test());
            case Form.Dot dot -> call("dotBytes", dot.operands());
            case Form.Load load -> load(load);
            case Form.Variable _
            when node instanceof AxisNode axis ->
                call("axis", List.of(axis.extent())).text(axis.name());
            case Form.Variable _
            when node instanceof ParamNode param && param.inferred() ->
                call("extent", List.of()).text(param.name());
            case Form.Variable _
            when node instanceof ParamNode param ->
                call("param", List.of()).text(param.name()).choice(param.type());
            case Form.Variable _, Form.Result _, Form.Tuple _ ->
                throw new IllegalStateException("no algorithm has this by itself: " + node);
        }
        define(node);
    }

    private void load(Form.Load load) {
        int array = source(load);
        List<Node> index = load.operands();
        if (load.array() instanceof StateArray state) {
            String moment = state.isLast(load) ? "last" : state.followsUpdate(load) ? "after" : "before";
            call(moment, index.subList(1, index.size()));
        } else {
            call("load", index);
        }
        out.number(array).flag(load.clampAll());
    }

    private int source(Form.Load load) {
        int array = one(load.array());
        if (load.array() instanceof StateArray state && state.followsUpdate(load)) {
            update(state);
        }
        return array;
    }

    private void array(Array array) {
        switch (array) {
            case InputArray input ->
                call("input", input.shape())
                        .text(input.name())
                        .choice(input.type())
                        .number(input.runValues())
                        .numbers(input.strides());
            case StageArray stage -> stage(stage);
            case StateArray state -> {
                List<Integer> parts = List.of(one(state.axis()), value(state.initial()));
                call("state", state.initial().axes()).text(state.name());
                parts.forEach(out::number);
                states.add(state);
            }
        }
        define(array);
    }

    private void stage(StageArray stage) {
        int value = value(stage);
        StageArray.Scatter scatter = stage.scatter();
        List<Integer> paging = scatter == null
                ? List.of()
                : all(List.of(stage.axes().get(scatter.position()), scatter.slots(), scatter.pages()));
        call("stage", stage.axes())
                .text(stage.name())
                .number(value)
                .choice(stage.type())
                .number(scatter == null ? 0 : scatter.pageSize());
        paging.forEach(out::number);
        out.numbers(stage.strides());
    }

    /** The arrays that a stage reads come first, so that the depths of stages' expressions do not add up on the stack. */
    private int value(StageArray stage) {
        for (Node node : stage.nodes()) {
            if (node.form() instanceof Form.Load load) {
                var _ = source(load);
            }
        }
        return one(stage.value());
    }

    private void update(StateArray state) {
        if (updated.add(state)) {
            int value = value(state.next());
            call("update", List.of(state)).number(value);
        }
    }

    private void fold(Fold fold) {
        if (fold.role() == Fold.Role.SEARCH) {
            call("search", List.of(fold.axis(), SearchFolds.key(fold)))
                    .number(fold.carried().size() / 2)
                    .flag(SearchFolds.hasAnyKey(fold));
        } else if (fold.role() == Fold.Role.RANKING) {
            List<Node> placeAndCount = fold.initial();
            call(
                    "ranking",
                    List.of(fold.axis(), fold.updates().getFirst(), placeAndCount.get(1), placeAndCount.get(0)));
        } else if (fold.scatters()) {
            scatter(fold);
        } else if (fold.role() == Fold.Role.SCAN) {
            int axis = one(fold.axis());
            call("scan", fold.initial()).number(axis);
            step(fold.carried(), fold.updates());
        } else {
            List<Integer> range = all(List.of(fold.axis(), fold.from(), fold.to()));
            call("fold", fold.initial());
            range.forEach(out::number);
            out.number(fold.step());
            step(fold.carried(), fold.updates());
        }
        for (int position = 0; position < fold.carried().size(); position++) {
            define(new Form.Result(fold, position));
        }
    }

    private void scatter(Fold fold) {
        Sweeps.Term term = Sweeps.Term.of(fold);
        List<Integer> axes = all(term.folds().stream().map(Fold::axis).toList());
        List<Integer> indices = all(term.indices());
        List<Integer> bins = all(fold.swept());
        call("scatter", fold.initial()).numbers(axes).numbers(indices).numbers(bins);
        step(term.folds().getLast().carried(), List.of(term.update()));
    }

    /** Writes a fold's update. What depends on the carried values is then forgotten, as another fold may share them. */
    private void step(List<Node> carried, List<Node> updates) {
        carried.forEach(this::define);
        List<Integer> made = all(updates);
        out.text("end").numbers(made);
        numbers.keySet().removeIf(key -> !Collections.disjoint(carried, free(key)));
    }

    private static List<Node> free(Object key) {
        return switch (key) {
            case Node node -> node.free();
            case Form.Result result -> result.fold().free();
            default -> List.of();
        };
    }
}
