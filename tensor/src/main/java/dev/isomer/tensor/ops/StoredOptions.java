package dev.isomer.tensor.ops;

import static dev.isomer.compiler.stored.StoredInput.malformed;

import dev.isomer.compiler.Axis;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.ScalarType;
import dev.isomer.compiler.lang.Definition;
import dev.isomer.compiler.lang.ParamNode;
import dev.isomer.compiler.stored.AlgorithmReader;
import dev.isomer.compiler.stored.AlgorithmWriter;
import dev.isomer.compiler.stored.StoredInput;
import dev.isomer.compiler.stored.StoredSteps;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Averaging;
import dev.isomer.tensor.Resampling;
import dev.isomer.tensor.Window;
import dev.isomer.tensor.ir.GraphNode;
import dev.isomer.tensor.ir.GraphValue;
import dev.isomer.tensor.kernel.Pointwise;
import dev.isomer.tensor.sizes.Size;
import java.lang.reflect.RecordComponent;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.function.ToIntFunction;
import org.jspecify.annotations.Nullable;

/** Takes ops and their options apart into {@link StoredAttributes}, and puts the options together again. {@link StoredOps} does the ops. */
public final class StoredOptions {
    private StoredOptions() {}

    /** Returns the parts of a node's op, or of an option of it. Those may have parts in turn. */
    public static StoredAttributes parts(Object whole, GraphNode node) {
        return new StoredAttributes(whole.getClass().getSimpleName(), values(whole, node));
    }

    /** Returns whether a constant needs the name of its enum, because constants of others may stand in its place. */
    public static boolean hasParts(Enum<?> constant) {
        return constant instanceof Pointwise || constant instanceof Reducer;
    }

    private static List<@Nullable Object> values(Object whole, GraphNode node) {
        return switch (whole) {
            case JavaCall _ ->
                throw new IsomerException(
                        Reason.UNSUPPORTED,
                        "its node " + node.name()
                                + " calls Java code, which a file cannot hold: write it as an Algorithm");
            case AlgorithmOp op -> algorithm(op);
            case Pointwise.Written written ->
                list(written.op(), AlgorithmWriter.function(written.variables(), written.value()));
            case Reducer.UserFold user -> list(user.op(), traced(user, node));
            case Enum<?> constant -> list(constant.name());
            case Averaging mean -> list(mean.countsPadding(), mean.runningSum());
            case Window window -> list(window.spans(), window.ceilMode());
            case Resampling how ->
                list(
                        how.interpolation(),
                        how.extents(),
                        how.coordinates(),
                        how.nearestMode(),
                        how.antialias(),
                        how.excludesOutside(),
                        how.cubicCoefficient(),
                        how.fill());
            default -> components((Record) whole);
        };
    }

    private static List<@Nullable Object> list(@Nullable Object... values) {
        return Arrays.asList(values);
    }

    private static List<@Nullable Object> components(Record whole) {
        List<@Nullable Object> values = new ArrayList<>();
        for (RecordComponent component : whole.getClass().getRecordComponents()) {
            try {
                values.add(component.getAccessor().invoke(whole));
            } catch (ReflectiveOperationException fault) {
                throw new IllegalStateException("an op must be a record that this package can read", fault);
            }
        }
        return values;
    }

    private static List<@Nullable Object> algorithm(AlgorithmOp op) {
        List<String> names = new ArrayList<>();
        List<Object> values = new ArrayList<>();
        for (ParamNode param : ((Definition) op.algorithm()).params()) {
            if (!param.inferred()) {
                Number value = Objects.requireNonNull(op.params().get(param.name()));
                names.add(param.name());
                values.add(plain(value, param.type()));
            }
        }
        return list(op.algorithm(), op.loops() == null ? null : StoredSteps.of(op.loops()), names, values);
    }

    /** A parameter may be any kind of number. One that is not an integer is stored as the kernel would take it. */
    private static Number plain(Number value, ScalarType type) {
        if (value instanceof Integer || value instanceof Long || !type.isFloat()) {
            return value.longValue();
        } else if (type.isWide()) {
            return value.doubleValue();
        }
        return value.floatValue();
    }

    private static byte[] traced(Reducer.UserFold user, GraphNode node) {
        Axis axis = Axis.dynamic("k");
        Expr element =
                Input.of("x", node.inputs().getFirst().type(), List.of(axis)).at(axis);
        return AlgorithmWriter.function(
                List.of(axis, axis.extent(), element), user.fold().apply(axis, element));
    }

    /** Returns an option of a node that has these inputs. */
    public static Object read(StoredAttributes a, List<GraphValue> inputs) {
        Object option = switch (a.name()) {
            case "Averaging" -> Averaging.plain().withPaddingCounted(a.flag()).withRunningSum(a.flag());
            case "Condition" -> a.choice(Condition.values());
            case "Extent" ->
                new Resampling.Extent(
                        a.integer(),
                        size(a.next(Object.class)),
                        a.next(Double.class),
                        a.next(Double.class),
                        a.next(Double.class));
            case "Formula" -> a.choice(Formula.values());
            case "Indexing" -> new Indexing(a.choice(Indexing.Style.values()), a.integer());
            case "PagedAttention" -> reading(a);
            case "Resampling" -> resampling(a);
            case "Span" -> new Window.Span(a.integer(), a.integer(), a.integer(), a.integer(), a.integer());
            case "Statistic" -> a.choice(Reducer.Statistic.values());
            case "UnaryFunction" -> a.choice(UnaryFunction.values());
            case "UserFold" -> userFold(a.next(String.class), a.next(byte[].class));
            case "Window" -> window(a.list(Window.Span.class)).withCeilMode(a.flag());
            case "Written" -> written(a.next(String.class), a.next(byte[].class), inputs);
            default -> throw StoredInput.unknown("the option", a.name());
        };
        a.end();
        return option;
    }

    static PagedAttention reading(StoredAttributes a) {
        PagedAttention op = new PagedAttention(a.optional(Float.class), a.integer(), a.flag());
        if (op.window() < 0) {
            throw malformed("attention has the window " + op.window());
        }
        return op;
    }

    private static Reducer userFold(String name, byte[] function) {
        return new Reducer.UserFold(
                name, (axis, element) -> AlgorithmReader.apply(function, List.of(axis, axis.extent(), element)));
    }

    private static Pointwise written(String name, byte[] function, List<GraphValue> inputs) {
        return Pointwise.written(
                name,
                inputs.stream().map(GraphValue::type).toList(),
                values -> AlgorithmReader.apply(function, values));
    }

    private static Window window(List<Window.Span> spans) {
        return Window.of(each(spans, Window.Span::size))
                .withStride(each(spans, Window.Span::stride))
                .withDilation(each(spans, Window.Span::dilation))
                .withPadding(each(spans, Window.Span::paddingBefore))
                .withPaddingAfter(each(spans, Window.Span::paddingAfter));
    }

    private static int[] each(List<Window.Span> spans, ToIntFunction<Window.Span> part) {
        return spans.stream().mapToInt(part).toArray();
    }

    /** A size that is stored may be a plain number. */
    private static Size size(Object stored) {
        return switch (stored) {
            case Size size -> size;
            case Long number -> Size.constant(number);
            default -> throw malformed("a size is " + stored);
        };
    }

    private static Resampling resampling(StoredAttributes a) {
        Resampling how = Resampling.of(a.choice(Resampling.Interpolation.values()));
        for (Resampling.Extent extent : a.list(Resampling.Extent.class)) {
            how = extent.scale() == 0
                    ? how.withSize(extent.dimension(), extent.size().value())
                    : how.withSize(extent.dimension(), extent.size(), extent.scale());
            how = how.withCrop(extent.dimension(), extent.from(), extent.to());
        }
        return how.withCoordinates(a.choice(Resampling.Coordinates.values()))
                .withNearestMode(a.choice(Resampling.NearestMode.values()))
                .withAntialias(a.flag())
                .withOutsideExcluded(a.flag())
                .withCubicCoefficient(a.next(Float.class))
                .withFill(a.next(Float.class));
    }
}
