package dev.isomer.compiler.fuzz;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.Param;
import dev.isomer.compiler.Range;
import dev.isomer.compiler.Reductions;
import dev.isomer.compiler.ScalarType;
import dev.isomer.compiler.Source;
import dev.isomer.compiler.Stage;
import dev.isomer.compiler.State;
import dev.isomer.compiler.lang.Array;
import dev.isomer.compiler.lang.Comparison;
import dev.isomer.compiler.lang.Intervals.Interval;
import dev.isomer.compiler.lang.Node;
import dev.isomer.compiler.lang.Nodes;
import dev.isomer.compiler.lang.Op;
import dev.isomer.compiler.lang.StageArray;
import dev.isomer.compiler.lang.StateArray;
import dev.isomer.compiler.testing.AwkwardValues;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.Stream;

/** Builds an algorithm whose call, at the sizes that it records, nearly always passes the launch check. */
final class RandomAlgorithm {
    private static final int[] EXTENTS = {
        3, 1, 2, 4, 5, 7, 8, 9, 13, 16, 16, 17, 23, 24, 31, 32, 32, 33, 37, 48, 64, 65, 67, 96, 129, 260
    };
    private static final int MOST_ELEMENTS = 40_000;
    private static final int MOST_INPUTS = 12;
    private static final List<Op> INDEX_OPS = List.of(Op.ADD, Op.SUB, Op.MUL, Op.DIV, Op.MOD, Op.MIN, Op.MAX);

    /** What an expression may use, and how many times it is evaluated. */
    private record Scope(List<Axis> axes, List<Expr> carried, long points) {
        boolean has(Node node) {
            return node.free().stream()
                    .allMatch(free -> carried.contains(free) || (free instanceof Axis axis && axes.contains(axis)));
        }

        Scope with(Axis axis, Sizes sizes) {
            List<Axis> more =
                    Stream.concat(axes.stream(), Stream.of(axis)).distinct().toList();
            return new Scope(more, carried, points * Math.max(1, sizes.extent(axis)));
        }

        Scope without(List<Axis> some) {
            return new Scope(axes.stream().filter(axis -> !some.contains(axis)).toList(), carried, points);
        }
    }

    private final Choices choices;
    private final Sizes sizes;
    private final long budget;
    private final List<Axis> axes = new ArrayList<>();
    private final List<Axis> dynamic = new ArrayList<>();
    private final List<Source> inputs = new ArrayList<>();
    private final List<Stage> stages = new ArrayList<>();
    private final List<Stage> outputs = new ArrayList<>();
    private final List<Node> built = new ArrayList<>();

    /** Whether it may have 64-bit values. */
    private final boolean wide;

    private int names;

    RandomAlgorithm(Choices choices, Sizes sizes) {
        this.choices = choices;
        this.sizes = sizes;
        this.budget = choices.among(3000, 3000, 10_000, 10_000, 80_000);
        this.wide = choices.oneIn(2);
    }

    Algorithm build() {
        for (int count = 3 + choices.below(3); count > 0; count--) {
            axes.add(newAxis());
        }
        for (int left = choices.among(0, 0, 1, 1, 2, 3); left >= 0; left--) {
            if (choices.oneIn(6)) {
                recurrence();
            }
            Stage stage = stage();
            if (choices.oneIn(6)) {
                outputs.add(asOutput(twin((StageArray) stage)));
            }
            if (left == 0 || choices.oneIn(5)) {
                stage = asOutput(stage);
                outputs.add(stage);
            }
            if (((StageArray) stage).scatter() == null) {
                stages.add(stage);
            }
        }
        // A call reads each dynamic extent from an operand's shape.
        for (Axis axis : dynamic) {
            if (outputs.stream().noneMatch(output -> shape(output).contains(axis))) {
                outputs.addFirst(Stage.of(name("shape"), List.of(axis), axis));
            }
        }
        return Algorithm.of("fuzzed", outputs.toArray(new Stage[0]));
    }

    private String name(String kind) {
        return kind + names++;
    }

    private static List<Axis> shape(Source array) {
        return array instanceof StateArray.Slot slot
                ? List.copyOf(
                        slot.state().shape().subList(1, slot.state().shape().size()))
                : List.copyOf(((Array) array).shape());
    }

    private Axis newAxis() {
        int extent = choices.oneIn(30) ? 0 : choices.among(EXTENTS);
        String name = name("a");
        return switch (choices.below(6)) {
            case 0, 1, 2 -> Axis.of(name, extent);
            case 3, 4 -> {
                Axis axis = Axis.dynamic(name);
                sizes.set(axis.extent(), extent);
                dynamic.add(axis);
                yield axis;
            }
            default -> {
                Expr from = axes.isEmpty() || choices.oneIn(2)
                        ? param(extent)
                        : choices.pick(axes).extent();
                yield Axis.of(name, from.div(choices.among(1, 1, 2, 3)).add(choices.among(0, 1, -2, 5)));
            }
        };
    }

    private Param param(Number value) {
        Param param = switch (value) {
            case Float _ -> Param.f32(name("p"));
            case Double _ -> Param.f64(name("p"));
            case Long _ -> Param.i64(name("p"));
            default -> Param.i32(name("p"));
        };
        sizes.set(param, value);
        return param;
    }

    private ScalarType floatOrInteger(boolean floats) {
        if (wide && !choices.oneIn(3)) {
            return floats ? ScalarType.F64 : ScalarType.I64;
        }
        return floats ? ScalarType.F32 : ScalarType.I32;
    }

    private ElementType stored(ScalarType type) {
        if (!choices.oneIn(2)) {
            return type.elementType();
        }
        return choices.pick(Stream.of(ElementType.values())
                .filter(any -> any.scalarType() == type)
                .toList());
    }

    private Stage stage() {
        List<Axis> own = new ArrayList<>();
        long points = 1;
        int rank = choices.oneIn(25) ? 0 : choices.among(1, 2, 2, 2, 2, 3);
        for (Axis axis : choices.shuffled(axes)) {
            if (own.size() < rank && points * sizes.extent(axis) <= budget / 4) {
                own.add(axis);
                points *= Math.max(1, sizes.extent(axis));
            }
        }
        Scope scope = new Scope(own, List.of(), points);
        ScalarType type = floatOrInteger(!choices.oneIn(3));
        Expr value = switch (choices.below(6)) {
            case 0, 1 -> value(scope, type, choices.below(5));
            case 2, 3, 4 -> fold(scope, type, 3);
            default -> swept(scope, type);
        };
        if (!stages.isEmpty() && !choices.oneIn(4)) {
            value = value.add(as(type, read(stages.getLast(), scope)));
        }
        return Stage.of(name("s"), own, value).storedAs(stored(type));
    }

    /** Returns a stage that has the axes of another, and some of its expression. */
    private Stage twin(StageArray stage) {
        Scope scope = new Scope(List.copyOf(stage.axes()), List.of(), budget / 4);
        Expr common = choices.pick(
                stage.nodes().reversed().stream().filter(scope::has).toList());
        Expr value = common.add(load(scope, common.type()));
        return Stage.of(name("s"), scope.axes(), value).storedAs(stored(value.type()));
    }

    /** Returns a scan, a scatter or a ranking. None is kept among the expressions that others may use, as a stage has only one. */
    private Expr swept(Scope scope, ScalarType type) {
        List<Axis> own = choices.shuffled(scope.axes());
        List<Axis> terms = choices.shuffled(axes).stream()
                .filter(axis -> scope.points() * sizes.extent(axis) <= 4 * budget)
                .toList();
        int kind = choices.below(3);
        Expr value;
        if (!own.isEmpty() && kind == 0) {
            value = scan(scope, own.getFirst(), type);
        } else if (terms.isEmpty()) {
            return load(scope, type);
        } else if (!own.isEmpty() && kind == 1) {
            value = scatter(
                    scope,
                    own.subList(0, Math.min(own.size(), choices.among(1, 1, 2))),
                    terms,
                    floatOrInteger(choices.oneIn(2)));
        } else {
            value = ranking(scope, terms.getFirst());
        }
        return choices.oneIn(2) ? as(type, value) : as(type, value).sub(value(scope, type, 2));
    }

    private Expr scan(Scope scope, Axis along, ScalarType type) {
        Scope outside = scope.without(List.of(along));
        List<Expr> initial = new ArrayList<>(List.of(value(outside, type, choices.among(0, 2))));
        if (choices.oneIn(3)) {
            initial.add(leaf(outside, floatOrInteger(choices.oneIn(2))));
        }
        Range range = choices.oneIn(5)
                ? Range.of(along, bound(outside), bound(outside)).every(2)
                : Range.of(along);
        List<Expr> values = range.scanAll(
                initial,
                carried -> carried.stream()
                        .map(before -> update(new Scope(scope.axes(), carried, scope.points()), before, 2))
                        .toList());
        return as(type, values.getLast()).add(values.getFirst());
    }

    private Expr scatter(Scope scope, List<Axis> bins, List<Axis> candidates, ScalarType type) {
        List<Axis> over = new ArrayList<>();
        Scope inner = scope.without(bins);
        for (Axis axis : candidates) {
            if (!bins.contains(axis)
                    && (over.isEmpty() || (choices.oneIn(3) && inner.points() * sizes.extent(axis) <= 4 * budget))) {
                over.add(axis);
                inner = inner.with(axis, sizes);
            }
        }
        if (over.isEmpty()) {
            return load(scope, type);
        }
        Scope terms = inner;
        List<Expr> indices = bins.stream()
                .map(_ -> choices.oneIn(4) ? index(terms, 2) : loaded(terms))
                .toList();
        return Reductions.scatter(
                over,
                indices,
                bins,
                value(scope, type, choices.among(0, 2)),
                held -> choices.oneIn(2)
                        ? held.add(load(terms, type))
                        : update(new Scope(terms.axes(), List.of(held), terms.points()), held, 1));
    }

    private Expr ranking(Scope scope, Axis along) {
        Expr place = index(scope, choices.among(0, 0, 1));
        List<Axis> places =
                scope.axes().stream().filter(((Node) place).free()::contains).toList();
        Scope terms = (choices.oneIn(6) ? scope : scope.without(places)).with(along, sizes);
        Expr term = value(terms, floatOrInteger(choices.oneIn(2)), choices.among(0, 2));
        if (choices.oneIn(3)) {
            return Reductions.argsort(along, term, place);
        }
        return place instanceof Axis all && choices.oneIn(2)
                ? Reductions.topK(along, term, all)
                : Reductions.topK(along, term, choices.among(17, 20, 40), place);
    }

    /** Adds the stages of a recurrence of one or two states: one with every step, and one made from the last. */
    private void recurrence() {
        List<Axis> all = new ArrayList<>();
        long points = 1;
        for (Axis axis : choices.shuffled(axes)) {
            if (all.size() < 3 && points * sizes.extent(axis) <= budget / 2 && !choices.oneIn(5)) {
                all.add(axis);
                points *= Math.max(1, sizes.extent(axis));
            }
        }
        if (all.isEmpty()) {
            return;
        }
        Axis along = choices.pick(all);
        Scope step = new Scope(all, List.of(), points);
        Scope outside = step.without(List.of(along));
        ScalarType type = floatOrInteger(!choices.oneIn(3));
        List<State> states = new ArrayList<>();
        for (int count = choices.among(1, 1, 2); count > 0; count--) {
            states.add(State.of(name("state"), along, outside.axes(), value(outside, type, 1)));
        }
        List<Stage> later = new ArrayList<>();
        Expr mixed = mixed(choices.pick(states).before(), step, along).sub(load(step, type));
        if (choices.oneIn(2)) {
            Stage between = Stage.of(name("s"), choices.shuffled(all), mixed).storedAs(stored(type));
            mixed = mixed(between, step, along);
            if (choices.oneIn(3)) {
                later.add(between);
            }
        }
        for (State state : states) {
            state.update(mixed.add(mixed(state.before(), step, along)));
            mixed = mixed(state.after(), step, along);
        }
        Expr last = as(type, read(choices.pick(states).last(), outside));
        later.add(Stage.of(name("s"), outside.axes(), last));
        later.add(Stage.of(name("s"), all, mixed));
        stages.addAll(choices.shuffled(later));
        if (choices.oneIn(3)) {
            outputs.add(choices.pick(later));
        }
    }

    /** Reads the present step of an array: at the reader's own place, beside it, or summed along an axis. */
    private Expr mixed(Source array, Scope step, Axis along) {
        List<Axis> shape = shape(array);
        Expr[] indices = shape.toArray(Expr[]::new);
        int d = shape.isEmpty() ? -1 : choices.below(shape.size());
        if (d < 0 || shape.get(d).equals(along) || choices.oneIn(3)) {
            return array.at(indices);
        } else if (choices.oneIn(2) || step.points() * sizes.extent(shape.get(d)) > 4 * budget) {
            indices[d] = choices.oneIn(3) ? loaded(step) : indices[d].add(choices.among(1, -1, 9));
            return choices.oneIn(2) ? array.clampedAt(indices) : array.atOr(-7, (Object[]) indices);
        }
        Axis other = Axis.of(name("k"), shape.get(d).extent());
        indices[d] = other;
        return Reductions.dot(
                other,
                array.at(indices),
                load(step.with(other, sizes), array.type().scalarType()));
    }

    private Stage asOutput(Stage stage) {
        Stage output = stage;
        if (!shape(stage).isEmpty() && choices.oneIn(7)) {
            Axis axis = choices.pick(shape(stage));
            int pageSize = choices.among(1, 3, 4, 16);
            Axis pages = Axis.of(name("pages"), axis.extent().div(pageSize).add(2));
            output = stage.scattered(axis, Input.i32(name("slots"), axis), pages, pageSize);
        }
        return choices.oneIn(3) ? output.strided(strides(shape(output), false)) : output;
    }

    /** Returns strides in any order of dimensions, with gaps; each is declared, or left to the call. */
    private long[] strides(List<Axis> shape, boolean mayRepeat) {
        long[] strides = new long[shape.size()];
        Arrays.fill(strides, Source.ANY_STRIDE);
        long next = choices.among(1, 1, 1, 2);
        for (int d : choices.shuffled(
                Stream.iterate(shape.size() - 1, d -> d >= 0, d -> d - 1).toList())) {
            if (choices.oneIn(3)) {
                break;
            }
            strides[d] = mayRepeat && choices.oneIn(8) ? 0 : next;
            next = next * Math.max(1, sizes.extent(shape.get(d))) + choices.among(0, 0, 3);
        }
        return strides;
    }

    private static Expr as(ScalarType type, Expr value) {
        return value.to(type);
    }

    private Expr value(Scope scope, ScalarType type, int depth) {
        Expr value = switch (depth <= 0 ? 0 : choices.below(10)) {
            case 0, 1 -> leaf(scope, type);
            case 2 -> load(scope, type);
            case 3 -> {
                ScalarType tested = floatOrInteger(choices.oneIn(2));
                Expr left = value(scope, tested, depth - 1);
                Expr right = value(scope, tested, depth - 2);
                Expr test = Nodes.compare(choices.pick(List.of(Comparison.values())), left, right);
                if (tested == type && choices.oneIn(3)) {
                    yield choices.oneIn(2) ? Expr.select(test, left, right) : Expr.select(test, right, left);
                }
                yield Expr.select(test, value(scope, type, depth - 1), value(scope, type, depth - 2));
            }
            case 4 -> fold(scope, type, depth);
            default -> type == ScalarType.I32 && choices.oneIn(8) ? dot(scope, depth) : apply(scope, type, depth);
        };
        built.add((Node) value);
        return value;
    }

    private Expr apply(Scope scope, ScalarType type, int depth) {
        Op op = choices.pick(Stream.of(Op.values())
                .filter(any -> !operandTypes(any, type).isEmpty())
                .toList());
        ScalarType taken = choices.pick(operandTypes(op, type));
        Expr[] operands = new Expr[op.arity()];
        for (int i = 0; i < operands.length; i++) {
            operands[i] = op == Op.LOOKUP && i > 0 && (!wide || choices.oneIn(2))
                    ? Expr.ofLong(new SplittableRandom(choices.below(1000)).nextLong())
                    : value(scope, op.operand(i, taken), depth - 1);
        }
        return Nodes.apply(op, operands);
    }

    private List<ScalarType> operandTypes(Op op, ScalarType result) {
        return Stream.of(ScalarType.values())
                .filter(type -> op.accepts(type) && op.result(type) == result && (wide || !type.isWide()))
                .toList();
    }

    private Expr dot(Scope scope, int depth) {
        int mask = choices.among(-1, 0x0f0f0f0f, 0x1f1f1f1f, 0x3f3f3f3f, 0x7f7f7f7f, 0x0f0f800f);
        List<Expr> unsigned = new ArrayList<>();
        List<Expr> signed = new ArrayList<>();
        for (int words = choices.among(1, 2, 3, 9); words > 0; words--) {
            unsigned.add(value(scope, ScalarType.I32, depth - 2).and(mask));
            signed.add(leaf(scope, ScalarType.I32));
        }
        return Expr.dotBytes(unsigned, signed, choices.oneIn(2) ? Expr.of(1) : leaf(scope, ScalarType.I32));
    }

    private Expr leaf(Scope scope, ScalarType type) {
        return switch (choices.below(10)) {
            case 0 ->
                type.isFloat()
                        ? Nodes.literal(type, awkward(type).doubleValue())
                        : Nodes.literal(type, awkward(type).longValue());
            case 1 -> as(type, index(scope, 1));
            case 2 -> param(awkward(type));
            case 3 -> scope.carried().isEmpty() ? load(scope, type) : as(type, choices.pick(scope.carried()));
            case 4, 5 -> {
                List<Node> usable = built.stream().filter(scope::has).toList();
                yield usable.isEmpty() ? load(scope, type) : as(type, choices.pick(usable));
            }
            default -> load(scope, type);
        };
    }

    private Number awkward(ScalarType type) {
        SplittableRandom random = new SplittableRandom(choices.below(1000));
        return switch (type) {
            case F32 -> Float.valueOf(AwkwardValues.next(random, 0.3));
            case I32 -> Integer.valueOf(awkwardInt());
            case F64 -> Double.valueOf(AwkwardValues.nextDouble(random, 0.3));
            case I64 -> Long.valueOf(choices.oneIn(2) ? awkwardInt() : AwkwardValues.nextLong(random));
        };
    }

    private int awkwardInt() {
        return choices.among(1, 0, -1, 2, 3, 7, 8, -5, 31, 33, 1000, 1 << 30, Integer.MAX_VALUE, Integer.MIN_VALUE);
    }

    /** Returns index arithmetic, which the launch check can bound. */
    private Expr index(Scope scope, int depth) {
        if (depth == 0 || !choices.oneIn(2)) {
            return scope.axes().isEmpty() ? Expr.of(choices.below(3)) : choices.pick(scope.axes());
        }
        Expr left = index(scope, depth - 1);
        Expr right = switch (choices.below(7)) {
            case 0, 1, 2 -> Expr.of(choices.among(1, 2, 2, 3, 4, 5, 8, 16, -1, -3, 0));
            case 3 -> param(choices.among(1, 2, 3, 7, 0, -2));
            case 4 -> choices.pick(axes).extent();
            default -> index(scope, depth - 1);
        };
        Op op = choices.oneIn(4) ? Op.ADD : choices.pick(INDEX_OPS);
        return choices.oneIn(5) ? Nodes.apply(op, right, left) : Nodes.apply(op, left, right);
    }

    /** Returns an integer that depends on data. */
    private Expr loaded(Scope scope) {
        Expr value = !scope.carried().isEmpty() && choices.oneIn(4)
                ? choices.pick(scope.carried()).toInt()
                : load(scope, ScalarType.I32);
        return choices.oneIn(3) ? Nodes.apply(choices.pick(INDEX_OPS), value, index(scope, 1)) : value;
    }

    private Expr load(Scope scope, ScalarType type) {
        if (!stages.isEmpty() && choices.oneIn(3)) {
            return as(type, read(choices.pick(stages), scope));
        } else if (inputs.size() >= MOST_INPUTS || (!inputs.isEmpty() && choices.oneIn(4))) {
            return as(type, read(choices.pick(inputs), scope));
        }
        List<Axis> shape = new ArrayList<>();
        List<Expr> indices = new ArrayList<>();
        long elements = 1;
        List<Axis> candidates = choices.shuffled(scope.axes().reversed());
        for (Axis axis : candidates.subList(0, Math.min(candidates.size(), choices.among(1, 2, 2, 2, 3, 0)))) {
            Expr index = choices.oneIn(3) ? index(scope, 2) : axis;
            Interval<Long> range = sizes.range(index);
            long length = Math.max(1, range.high() - range.low() + 1);
            if (elements * length <= MOST_ELEMENTS) {
                shape.add(index instanceof Axis same ? same : Axis.of(name("d"), length));
                indices.add(range.low() == 0 ? index : index.sub(range.low().intValue()));
                elements *= length;
            }
        }
        Input input = Input.of(name("in"), stored(type), shape);
        inputs.add(choices.oneIn(4) ? input.strided(strides(shape, true)) : input);
        return choices.oneIn(5)
                ? read(inputs.getLast(), scope)
                : inputs.getLast().at(indices.toArray(new Expr[0]));
    }

    /** Reads an array of any shape: in place, wrapped around, across its border, or as a gather. */
    private Expr read(Source array, Scope scope) {
        List<Axis> shape = shape(array);
        int border = choices.among(0, 0, 0, 0, 1, 2, 3);
        Expr[] indices = new Expr[shape.size()];
        for (int d = 0; d < indices.length; d++) {
            Axis axis = shape.get(d);
            boolean own = scope.axes().contains(axis);
            if (sizes.extent(axis) == 0 && !own) {
                return Expr.of(1);
            } else if (own && (sizes.extent(axis) == 0 || !choices.oneIn(4))) {
                indices[d] = border == 0 ? axis : axis.add(choices.among(0, 1, -1, -2, 9));
            } else if (choices.oneIn(6)) {
                indices[d] = loaded(scope);
            } else {
                indices[d] = index(scope, 2);
            }
            if (border == 0 && ((Node) indices[d]).knownAtLaunch() && !indices[d].equals(axis)) {
                indices[d] = inside(indices[d], axis);
            }
        }
        return switch (border) {
            case 0 -> array.at(indices);
            case 1 -> array.clampedAt(indices);
            case 2 -> array.atOr(as(array.type().scalarType(), Expr.of(-7)), indices);
            default -> guarded(array, indices);
        };
    }

    /** Reads with {@code at}, and uses the element only where it is inside the array. */
    private Expr guarded(Source array, Expr[] indices) {
        Expr inside = Expr.of(1);
        for (int d = 0; d < indices.length; d++) {
            inside = inside.and(indices[d].ge(Expr.of(0)))
                    .and(indices[d].lt(shape(array).get(d).extent()));
        }
        return Expr.select(inside, array.at(indices), as(array.type().scalarType(), Expr.of(-7)));
    }

    private Expr inside(Expr index, Axis axis) {
        Interval<Long> range = sizes.range(index);
        if (((Node) index).structural() && range.low() >= 0 && range.high() < sizes.extent(axis)) {
            return index;
        }
        return choices.oneIn(2)
                ? index.mod(axis.extent())
                : index.max(Expr.of(0)).min(axis.extent().sub(1));
    }

    private Expr fold(Scope scope, ScalarType type, int depth) {
        List<Axis> affordable = axes.stream()
                .filter(axis -> scope.points() * sizes.extent(axis) <= budget)
                .toList();
        List<Axis> unused =
                affordable.stream().filter(axis -> !scope.axes().contains(axis)).toList();
        if (affordable.isEmpty()) {
            return load(scope, type);
        }
        Axis axis = choices.pick(unused.isEmpty() || choices.oneIn(5) ? affordable : unused);
        if (choices.oneIn(10)) {
            Expr term = load(scope.with(axis, sizes), choices.oneIn(2) ? ScalarType.F32 : ScalarType.I32);
            return as(type, Reductions.topK(axis, term, choices.among(1, 2, 3), index(scope, 1)));
        }
        if (choices.oneIn(5)) {
            int size = choices.among(4, 5, 16);
            Axis block = Reductions.blocks(axis, size);
            Range range = Range.of(axis, block.mul(size), block.mul(size).add(size));
            Expr partial = over(range, axis, scope, type, depth);
            return Range.of(block).fold(as(type, Expr.of(0)), total -> total.add(partial));
        }
        Range range = Range.of(
                axis, choices.oneIn(3) ? bound(scope) : Expr.of(0), choices.oneIn(3) ? bound(scope) : axis.extent());
        return over(choices.oneIn(6) ? range.every(choices.among(2, 3, 16)) : range, axis, scope, type, depth);
    }

    private Expr bound(Scope scope) {
        return choices.oneIn(3) ? loaded(scope) : index(scope, 2).add(choices.among(0, 1, -3));
    }

    private Expr over(Range range, Axis axis, Scope scope, ScalarType type, int depth) {
        List<Expr> initial = new ArrayList<>();
        for (int count = choices.among(1, 1, 1, 2, 3); count > 0; count--) {
            initial.add(
                    value(scope, initial.isEmpty() ? type : floatOrInteger(choices.oneIn(2)), choices.among(0, 0, 2)));
        }
        List<Expr> results = range.foldAll(initial, carried -> {
            Scope inner = new Scope(
                    Stream.concat(scope.axes().stream(), Stream.of(axis))
                            .distinct()
                            .toList(),
                    Stream.concat(scope.carried().stream(), carried.stream()).toList(),
                    scope.points() * Math.max(1, sizes.extent(axis)));
            return carried.stream()
                    .map(before -> update(inner, before, depth - 1))
                    .toList();
        });
        Expr all = results.getFirst();
        for (Expr other : results.subList(1, results.size())) {
            all = all.add(as(type, other));
        }
        return all;
    }

    private Expr update(Scope scope, Expr before, int depth) {
        ScalarType type = before.type();
        return switch (choices.below(8)) {
            case 0, 1 -> before.add(value(scope, type, depth));
            case 2, 3, 4 ->
                type.isFloat()
                        ? Expr.fma(load(scope, type), load(scope, type), before)
                        : before.mul(3).add(load(scope, type));
            case 5 -> before.sub(depth > 0 ? fold(scope, type, depth) : load(scope, type));
            case 6 -> as(type, choices.pick(scope.carried()));
            default -> value(scope, type, depth);
        };
    }
}
