package dev.isomer.models.onnx.file;

import dev.isomer.compiler.ElementType;
import dev.isomer.formats.onnx.DataType;
import dev.isomer.formats.onnx.ModelProto;
import dev.isomer.formats.onnx.TensorProto;
import dev.isomer.formats.onnx.ValueInfo;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The inputs that a run must be given and the outputs that it gives, as a file declares them.
 *
 * @param source what messages call the file
 * @param strings those that the codes in its tensors of strings stand for
 */
public record Ports(String source, List<ValueInfo> inputs, List<ValueInfo> outputs, List<String> strings) {
    /** The input that a graph with random ops is given at import. As a matrix it is not taken for a size, which a plan could depend on. */
    public static final ValueInfo SEED =
            new ValueInfo("(seed)", DataType.INT64, List.of("1", "1"), ValueInfo.Kind.TENSOR, false);

    /** An input that has an initializer is a constant, and an output that is listed twice counts once. */
    public static Ports of(ModelProto file) {
        Set<String> stored = file.initializers().stream().map(TensorProto::name).collect(Collectors.toSet());
        Set<String> named = new HashSet<>();
        return new Ports(
                file.source(),
                file.inputs().stream()
                        .filter(input -> !stored.contains(input.name()))
                        .toList(),
                file.outputs().stream()
                        .filter(output -> named.add(output.name()))
                        .toList(),
                file.strings());
    }

    /** Returns the ports that the file has. */
    public Ports withoutSeed() {
        return new Ports(
                source, inputs.stream().filter(input -> !input.equals(SEED)).toList(), outputs, strings);
    }

    /** Does work, and names the file in any refusal. */
    public <T> T naming(Supplier<T> work) {
        try {
            return work.get();
        } catch (IsomerException refusal) {
            String message = String.valueOf(refusal.getMessage()).replaceFirst("\\.?$", ".");
            throw message.startsWith(source)
                    ? refusal
                    : new IsomerException(refusal.reason(), source + ": " + message, refusal);
        }
    }

    /** Returns the name that a program has for an input, which in a file may be an output too. */
    public String nameOf(ValueInfo input) {
        boolean both = outputs.stream().anyMatch(output -> output.name().equals(input.name()));
        return both ? "input " + input.name() : input.name();
    }

    private static void requireDeclared(String kind, Set<String> names, List<ValueInfo> declared) {
        Set<String> unknown = new TreeSet<>(names);
        declared.forEach(port -> unknown.remove(port.name()));
        if (!unknown.isEmpty()) {
            String problem = "there is no " + kind + " called " + String.join(" or ", unknown);
            throw new IsomerException(
                    Reason.INVALID_INPUT,
                    problem + ". The " + kind + "s are "
                            + declared.stream()
                                    .filter(port -> !port.equals(SEED))
                                    .toList());
        }
    }

    /** Returns whether a tensor gives an int64 in 32 bits, as token ids usually come. */
    private static boolean isNarrow(ValueInfo port, @Nullable Tensor tensor) {
        return tensor != null && port.type() == DataType.INT64 && tensor.type() == ElementType.I32;
    }

    /** Checks a run's inputs and the names of the outputs that it is to write, and returns the inputs as the graph takes them. */
    public Map<String, Object> arguments(Map<String, ?> given, Set<String> into) {
        requireDeclared("input", given.keySet(), inputs);
        requireDeclared("output", into, outputs);
        Map<String, Object> values = new HashMap<>();
        for (ValueInfo input : inputs) {
            Object x = given.get(input.name());
            x = input.optional() && x instanceof Optional<?> optional ? optional.orElse(null) : x;
            if (x == null && input.optional()) {
                values.put(input.name(), Optional.empty());
            } else if (input.kind() == ValueInfo.Kind.SEQUENCE && x instanceof List<?> list) {
                values.put(
                        input.name(),
                        list.stream().map(item -> argument(input, item, true)).toList());
            } else {
                values.put(input.name(), argument(input, x, input.kind() == ValueInfo.Kind.TENSOR));
            }
        }
        return values;
    }

    /** ONNX's own tests give sequences tensors of other shapes than those declared. */
    private static Tensor argument(ValueInfo input, @Nullable Object given, boolean expected) {
        if (expected && given instanceof Tensor x && (input.isContainer() || input.admits(x.shape()))) {
            if (isNarrow(input, x)) {
                return Tensor.wrap(x.toLongArray(), x.shape());
            } else if (x.type() == StorageTypes.of(input.type())) {
                requireInRange(input, x);
                return x;
            }
        }
        String shown = given instanceof Tensor
                ? given.toString()
                : given == null ? "" : "a " + given.getClass().getName();
        String problem = given == null ? " was not given" : " was given as " + shown;
        throw new IsomerException(Reason.INVALID_INPUT, "the input " + input + problem);
    }

    /** An element of under 8 bits is given in a byte, which could hold more. */
    private static void requireInRange(ValueInfo input, Tensor x) {
        int bits = input.type().bits();
        for (int element : bits < Byte.SIZE ? x.toIntArray() : new int[0]) {
            if ((element + (input.type().isSignedInteger() ? 1 << (bits - 1) : 0)) >> bits != 0) {
                String problem = " holds " + element + ", which does not fit in " + bits + " bits";
                throw new IsomerException(Reason.INVALID_INPUT, "the input " + input + problem);
            }
        }
    }

    /** Returns those of the caller's tensors that a program can write: all but the 32-bit ones for int64 outputs. */
    public Map<String, Tensor> inPlace(Map<String, Tensor> into) {
        Map<String, Tensor> tensors = new HashMap<>(into);
        outputs.stream()
                .filter(output -> isNarrow(output, into.get(output.name())))
                .map(ValueInfo::name)
                .forEach(tensors::remove);
        return tensors;
    }

    /** Returns an output that must be a tensor. */
    public static Tensor tensor(String name, @Nullable Object result) {
        if (result instanceof Tensor y) {
            return y;
        }
        throw new IsomerException(
                Reason.INVALID_INPUT,
                "the output " + name + " is a sequence or an optional, which only evaluate returns");
    }

    /** Returns a result in the type of the caller's tensor, which may have fewer bits. A shape or a value that does not fit is refused. */
    public static Tensor fitted(String name, @Nullable Object result, Tensor target) {
        Tensor y = tensor(name, result);
        y = y.type() == ElementType.I64 && target.type() == ElementType.I32
                ? Tensor.wrap(y.toIntArray(), y.shape())
                : y;
        if (y.type() != target.type() || !Arrays.equals(y.shape(), target.shape())) {
            throw new IsomerException(
                    Reason.INVALID_INPUT,
                    "the output " + name + " is " + result + ", but the tensor given for it is " + target);
        }
        return y;
    }

    /** Returns the dimensions of the tensors among checked inputs. Files often give one name to extents that differ, and those become two. */
    public Map<String, List<Dim>> dims(Map<String, Object> given) {
        Map<String, Long> sizes = new HashMap<>();
        Map<String, List<Dim>> shapes = new HashMap<>();
        for (ValueInfo input : inputs) {
            if (input.isContainer() || !(given.get(input.name()) instanceof Tensor x)) {
                continue;
            }
            List<Dim> dims = new ArrayList<>();
            for (long extent : x.shape()) {
                String declared = input.shape() == null
                        ? ValueInfo.UNKNOWN
                        : input.shape().get(dims.size());
                String name = declared.equals(ValueInfo.UNKNOWN) ? input.name() + "." + dims.size() : declared;
                while (sizes.computeIfAbsent(name, _ -> extent) != extent) {
                    name += "'";
                }
                dims.add(declared.equals(Long.toString(extent)) ? Dim.of(extent) : Dim.named(name));
            }
            shapes.put(input.name(), dims);
        }
        return shapes;
    }
}
