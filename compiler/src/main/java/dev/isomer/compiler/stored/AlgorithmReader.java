package dev.isomer.compiler.stored;

import static dev.isomer.compiler.stored.StoredInput.malformed;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Range;
import dev.isomer.compiler.Reductions;
import dev.isomer.compiler.ScalarType;
import dev.isomer.compiler.Source;
import dev.isomer.compiler.Stage;
import dev.isomer.compiler.State;
import dev.isomer.compiler.lang.Array;
import dev.isomer.compiler.lang.AxisNode;
import dev.isomer.compiler.lang.Comparison;
import dev.isomer.compiler.lang.Definition;
import dev.isomer.compiler.lang.Form;
import dev.isomer.compiler.lang.Node;
import dev.isomer.compiler.lang.Nodes;
import dev.isomer.compiler.lang.Op;
import dev.isomer.compiler.lang.ParamNode;
import dev.isomer.compiler.lang.SearchFolds;
import dev.isomer.compiler.lang.Sweeps;
import java.util.ArrayList;
import java.util.List;

/** Makes the calls that an {@link AlgorithmWriter} has written. */
public final class AlgorithmReader {
    /** An algorithm's limit counts neither the carried values nor the results that nothing reads. */
    private static final int MAX_ITEMS = 4 * Definition.MAX_NODES;

    /** Above what {@link Node#MAX_DEPTH} lets folds reach. */
    private static final int MAX_NESTING = 100;

    private final StoredInput in;
    private final List<Object> items;
    private int nesting;
    private int arrays;

    private AlgorithmReader(StoredInput in, List<Expr> arguments) {
        this.in = in;
        this.items = new ArrayList<>(arguments);
    }

    public static Algorithm read(StoredInput in) {
        String name = in.text();
        return Definition.of(name, as(Stage.class, new AlgorithmReader(in, List.of()).block()));
    }

    /** Returns the value, for these arguments, of what {@link AlgorithmWriter#function} gave. */
    public static Expr apply(byte[] function, List<Expr> arguments) {
        StoredInput in = new StoredInput(function);
        Expr value = exactly(1, new AlgorithmReader(in, arguments).block()).getFirst();
        in.end();
        return value;
    }

    private List<Object> block() {
        if (++nesting > MAX_NESTING) {
            throw malformed("its folds are nested more than " + MAX_NESTING + " deep");
        }
        for (String tag = in.text(); !tag.equals("end"); tag = in.text()) {
            items.addAll(call(tag, list()));
            if (items.size() > MAX_ITEMS) {
                throw malformed("an algorithm has more than " + Definition.MAX_NODES + " operations");
            }
        }
        nesting--;
        return list();
    }

    private List<Object> list() {
        List<Object> list = new ArrayList<>();
        for (int left = in.count("operands", Definition.MAX_NODES); left > 0; left--) {
            list.add(in.among("an expression", items));
        }
        return list;
    }

    private <T> T next(Class<T> kind) {
        return as(kind, List.of(in.among("an expression", items))).getFirst();
    }

    private static <T> List<T> as(Class<T> kind, List<?> given) {
        List<T> list = new ArrayList<>();
        for (Object item : given) {
            if (!kind.isInstance(item)) {
                throw malformed("something else stands in the place of an algorithm's " + kind.getSimpleName());
            }
            list.add(kind.cast(item));
        }
        return list;
    }

    private static List<Expr> exactly(int count, List<?> given) {
        if (given.size() != count) {
            throw malformed("an expression has " + given.size() + " operands, and needs " + count);
        }
        return as(Expr.class, given);
    }

    private List<?> call(String tag, List<Object> given) {
        return switch (tag) {
            case "fold" -> fold(as(Expr.class, given));
            case "scan" -> Sweeps.scan(next(Axis.class), as(Expr.class, given), this::step);
            case "scatter" -> List.of(scatter(exactly(1, given).getFirst()));
            case "search" -> search(exactly(2, given));
            case "ranking" -> List.of(ranking(exactly(4, given)));
            case "input", "stage", "state" -> List.of(array(tag, as(Axis.class, given)));
            case "update" -> {
                Expr value = next(Expr.class);
                as(State.class, given).forEach(state -> state.update(value));
                yield List.of();
            }
            default -> List.of(expression(tag, as(Expr.class, given)));
        };
    }

    private Expr expression(String tag, List<Expr> operands) {
        return switch (tag) {
            case "constant" -> constant(in.choice(ScalarType.values()), in.number());
            case "param" -> ParamNode.given(in.text(), in.choice(ScalarType.values()));
            case "extent" -> AxisNode.dynamic(in.text()).extent();
            case "axis" -> AxisNode.over(in.text(), exactly(1, operands).getFirst());
            case "apply" -> {
                Op op = in.choice(Op.values());
                yield Nodes.apply(op, exactly(op.arity(), operands).toArray(new Expr[0]));
            }
            case "select" -> {
                List<Expr> parts = exactly(4, operands);
                Expr test = Nodes.compare(in.choice(Comparison.values()), parts.get(0), parts.get(1));
                yield Nodes.select(test, parts.get(2), parts.get(3));
            }
            case "dotBytes" -> dotBytes(exactly(operands.size() | 1, operands));
            case "load" -> load(notState(next(Source.class)), operands);
            case "before" -> load(next(State.class).before(), operands);
            case "after" -> load(next(State.class).after(), operands);
            case "last" -> load(next(State.class).last(), operands);
            default -> throw StoredInput.unknown("the expression", tag);
        };
    }

    private static Expr constant(ScalarType type, long bits) {
        if (!type.isWide() && bits != (int) bits) {
            throw malformed("a constant of 32 bits has more");
        }
        return Nodes.constant(type, bits);
    }

    private static Expr dotBytes(List<Expr> operands) {
        List<Expr> unsigned = new ArrayList<>();
        List<Expr> signed = new ArrayList<>();
        for (int i = 0; i + 1 < operands.size(); i += 2) {
            unsigned.add(operands.get(i));
            signed.add(operands.get(i + 1));
        }
        return Nodes.dot(unsigned, signed, operands.getLast());
    }

    private static Source notState(Source array) {
        if (array instanceof State) {
            throw malformed("the state " + array.name() + " is read at no moment");
        }
        return array;
    }

    private Expr load(Source array, List<Expr> index) {
        Expr[] at = index.toArray(new Expr[0]);
        return in.flag() ? array.clampedAt(at) : array.at(at);
    }

    private Object array(String tag, List<Axis> axes) {
        if (++arrays > Definition.MAX_ARRAYS) {
            throw malformed("an algorithm has more than " + Definition.MAX_ARRAYS + " inputs and stages");
        }
        String name = in.text();
        return switch (tag) {
            case "input" -> input(name, axes);
            case "stage" -> stage(name, axes);
            default -> State.of(name, next(Axis.class), axes, next(Expr.class));
        };
    }

    private Input input(String name, List<Axis> axes) {
        Input input = Input.of(name, in.choice(ElementType.values()), axes);
        int runs = in.number("the number of runs", 0, Integer.MAX_VALUE);
        input = runs == 0 ? input : input.inRuns(runs);
        long[] strides = in.numbers("strides", Array.MAX_RANK);
        return strides.length == 0 ? input : input.strided(strides);
    }

    private Stage stage(String name, List<Axis> axes) {
        Stage stage = Stage.of(name, axes, next(Expr.class)).storedAs(in.choice(ElementType.values()));
        int page = in.number("the size of a page", 0, Integer.MAX_VALUE);
        stage = page == 0 ? stage : stage.scattered(next(Axis.class), next(Input.class), next(Axis.class), page);
        long[] strides = in.numbers("strides", Array.MAX_RANK);
        return strides.length == 0 ? stage : stage.strided(strides);
    }

    private List<Expr> step(List<Expr> carried) {
        items.addAll(carried);
        return as(Expr.class, block());
    }

    private List<Expr> fold(List<Expr> initial) {
        return Range.of(next(Axis.class), next(Expr.class), next(Expr.class))
                .every(in.number("the step of a fold", 1, Integer.MAX_VALUE))
                .foldAll(initial, this::step);
    }

    private Expr scatter(Expr initial) {
        List<Axis> axes = as(Axis.class, list());
        if (axes.size() > MAX_NESTING) {
            throw malformed("its folds are nested more than " + MAX_NESTING + " deep");
        }
        return Sweeps.scatter(
                axes,
                as(Expr.class, list()),
                as(Axis.class, list()),
                initial,
                held -> exactly(1, step(List.of(held))).getFirst());
    }

    private List<Expr> search(List<Expr> given) {
        int places = in.number("the number of places in a search", 1, Reductions.MOST_PLACES);
        return SearchFolds.leaders(axis(given), key(given), places, in.flag());
    }

    private static Expr ranking(List<Expr> given) {
        Axis axis = axis(given);
        Expr count = given.get(2);
        Expr place = given.get(3);
        // The count sizes a table, so it must be one of the numbers that the launch check has seen.
        boolean known = (((Node) count).form() instanceof Form.Constant(long bits)
                        && count.type() == ScalarType.I32
                        && bits > 0)
                || count.equals(axis.extent())
                || (place instanceof Axis places && count.equals(places.extent()));
        if (!known) {
            throw malformed("the ranking along " + axis.name() + " counts neither a constant nor an axis");
        }
        return Sweeps.rank(axis, key(given), count, place);
    }

    private static Axis axis(List<Expr> given) {
        return as(Axis.class, given.subList(0, 1)).getFirst();
    }

    private static Expr key(List<Expr> given) {
        if (given.get(1).isFloat()) {
            throw malformed("the key of a search or a ranking is a float");
        }
        return given.get(1);
    }
}
