package dev.isomer.models.onnx.file;

import dev.isomer.compiler.ElementType;
import dev.isomer.formats.onnx.DataType;
import dev.isomer.formats.onnx.ModelProto;
import dev.isomer.formats.onnx.TensorProto;
import dev.isomer.formats.onnx.ValueInfo;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.Context;
import dev.isomer.tensor.Dim;
import dev.isomer.tensor.Tensor;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The inputs that a run must be given and the outputs that it gives, as a file declares them.
 *
 * @param source what messages call the file
 */
public record Ports(String source, List<ValueInfo> inputs, List<ValueInfo> outputs) {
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
                        .toList());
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
            throw new IsomerException(Reason.INVALID_INPUT, problem + ". The " + kind + "s are " + declared);
        }
    }

    /** Returns whether a tensor gives an int64 in 32 bits, as token ids usually come. */
    private static boolean isNarrow(ValueInfo port, @Nullable Tensor tensor) {
        return tensor != null && port.type() == DataType.INT64 && tensor.type() == ElementType.I32;
    }

    /** Checks a run's tensors, and returns them as a program takes them. A 32-bit tensor for an int64 output is left out. */
    public Map<String, Tensor> arguments(Map<String, Tensor> given, Map<String, Tensor> into) {
        requireDeclared("input", given.keySet(), inputs);
        requireDeclared("output", into.keySet(), outputs);
        Map<String, Tensor> tensors = new HashMap<>(into);
        outputs.stream()
                .filter(output -> isNarrow(output, into.get(output.name())))
                .map(ValueInfo::name)
                .forEach(tensors::remove);
        for (ValueInfo input : inputs) {
            Tensor x = given.get(input.name());
            boolean narrow = isNarrow(input, x);
            if (x == null || !(narrow || x.type() == StorageTypes.of(input.type())) || !input.admits(x.shape())) {
                String problem = x == null ? " was not given" : " was given as " + x;
                throw new IsomerException(Reason.INVALID_INPUT, "the input " + input + problem);
            }
            requireInRange(input, x);
            tensors.put(nameOf(input), narrow ? Tensor.wrap(x.toLongArray(), x.shape()) : x);
        }
        return tensors;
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

    /** Returns a result, after writing it to the caller's tensor if that has fewer bits. A value that does not fit is refused. */
    public static Tensor narrowed(Context context, Tensor result, Tensor target) {
        if (target.type() == result.type()) {
            return result;
        }
        return context.into(target).convert(Tensor.wrap(result.toIntArray(), result.shape()), target.type());
    }

    /** Returns the dimensions of inputs that have been checked. Files often give one name to extents that differ, and those become two. */
    public List<List<Dim>> dims(Map<String, Tensor> given) {
        Map<String, Long> sizes = new HashMap<>();
        List<List<Dim>> shapes = new ArrayList<>();
        for (ValueInfo input : inputs) {
            List<Dim> dims = new ArrayList<>();
            for (long extent : Objects.requireNonNull(given.get(input.name())).shape()) {
                String declared = input.shape() == null
                        ? ValueInfo.UNKNOWN
                        : input.shape().get(dims.size());
                String name = declared.equals(ValueInfo.UNKNOWN) ? input.name() + "." + dims.size() : declared;
                while (sizes.computeIfAbsent(name, _ -> extent) != extent) {
                    name += "'";
                }
                dims.add(declared.equals(Long.toString(extent)) ? Dim.of(extent) : Dim.named(name));
            }
            shapes.add(dims);
        }
        return shapes;
    }
}
