package dev.isomer.cli;

import dev.isomer.compiler.ElementType;
import dev.isomer.formats.npy.NpyArray;
import dev.isomer.formats.npy.NpyType;
import dev.isomer.models.OnnxModel.Port;
import dev.isomer.models.onnx.file.TensorFile;
import dev.isomer.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;

/** Turns the {@code --input} flags into the tensors that an ONNX model takes. */
final class InputFiles {
    static final String LABEL = "NAME=FILE";
    static final String HELP =
            "An ONNX model's input, as a .npy file or a tensor's .pb. With none, the inputs are listed.";

    private InputFiles() {}

    /** Windows allows fewer characters in a name than a shell passes on. */
    private static Path path(String flag, String file) {
        try {
            return Path.of(file);
        } catch (InvalidPathException e) {
            throw Flags.invalid("--input " + flag + " names no file: " + e.getReason() + ".");
        }
    }

    static boolean isSequence(Port port) {
        return port.type().contains("sequence of ");
    }

    /** Returns the port of one tensor in a sequence, an optional or maps. */
    static Port element(Port port, String name) {
        return new Port(
                name, port.type().substring(port.type().lastIndexOf(' ') + 1), port.elementType(), port.shape());
    }

    /** Returns the values as {@code OnnxModel.evaluate} takes them. */
    static Map<String, Object> read(List<String> flags, List<Port> ports, Terminal terminal) {
        Map<Port, List<Path>> files = new LinkedHashMap<>();
        for (String given : flags) {
            String flag =
                    ports.size() == 1 && !given.contains("=") ? ports.getFirst().name() + "=" + given : given;
            // Both a port's name and a file's may hold an equals sign.
            Port port = ports.stream()
                    .filter(candidate -> flag.startsWith(candidate.name() + "="))
                    .max(Comparator.comparingInt(candidate -> candidate.name().length()))
                    .orElseThrow(() -> Flags.invalid(
                            "--input " + flag + " does not start with an input's name and '='. " + listed(ports)));
            String file = flag.substring(port.name().length() + 1);
            if (file.isEmpty()) {
                throw Flags.invalid("--input " + flag + " names no file.");
            } else if (files.containsKey(port) && !isSequence(port)) {
                throw Flags.invalid("--input gives " + port.name() + " twice.");
            }
            files.computeIfAbsent(port, _ -> new ArrayList<>()).add(path(flag, file));
        }
        String missing = ports.stream()
                .filter(port -> !files.containsKey(port) && !port.type().startsWith("optional"))
                .map(port -> "--input " + port.name() + "=FILE")
                .collect(Collectors.joining(" "));
        if (!missing.isEmpty()) {
            throw Flags.invalid("Missing " + missing + ". " + listed(ports));
        }
        Map<String, Object> values = new LinkedHashMap<>();
        files.forEach((port, given) -> values.put(port.name(), value(given, port, terminal)));
        return values;
    }

    private static boolean isProto(Path file) {
        return file.toString().toLowerCase(Locale.ROOT).endsWith(".pb");
    }

    /** One {@code .pb} file holds a whole value. Otherwise each file holds a tensor. */
    private static Object value(List<Path> files, Port port, Terminal terminal) {
        Port element = element(port, port.name());
        boolean strings = port.type().equals("string");
        if (files.size() == 1 && isProto(files.getFirst()) && (strings || !element.equals(port))) {
            return TensorFile.read(files.getFirst(), port.type());
        } else if (strings) {
            throw Flags.invalid("The input " + port.name() + " holds strings, which only a .pb file can give.");
        }
        List<Tensor> tensors =
                files.stream().map(file -> read(file, element, terminal)).toList();
        return isSequence(port) ? tensors : tensors.getFirst();
    }

    private static String listed(List<Port> ports) {
        return ports.isEmpty()
                ? "The model takes no inputs."
                : ports.stream()
                        .map(port -> port.name() + " (" + port.type() + " " + port.shape() + ")")
                        .collect(Collectors.joining(", ", "The model takes ", "."));
    }

    private static Tensor read(Path file, Port port, Terminal terminal) {
        Tensor tensor;
        String type;
        String advice = "";
        if (isProto(file)) {
            TensorFile proto = TensorFile.read(file);
            tensor = proto.tensor();
            type = proto.type().toString();
        } else {
            NpyType wanted = NpyTensor.typeOf(port);
            NpyTensor array = NpyTensor.read(file);
            tensor = array.tensor();
            type = array.type().toString();
            advice = wanted == array.type() ? "" : " To convert it anyway: " + NpyArray.conversion(file, wanted);
        }
        boolean patterns = NpyTensor.holdsPatterns(port.type(), port.elementType());
        if (type.equals(port.type()) || (patterns && type.equals("uint8"))) {
            return tensor;
        } else if (patterns || NpyTensor.holdsPatterns(type, tensor.type())) {
            throw Flags.invalid(file + " holds " + type + ", and the input " + port.name() + " is " + port.type()
                    + ". Floats of 8 or 4 bits are not converted: give their bit patterns as uint8.");
        }
        Tensor result = converted(tensor, type, port, file, advice);
        terminal.notice("Converted " + file + " from " + type + " to " + port.type() + ", which changes no value.");
        return result;
    }

    /** Returns a tensor in the port's type, if that changes no value. */
    private static Tensor converted(Tensor given, String type, Port port, Path file, String advice) {
        Tensor result = Tensor.zeros(port.elementType(), given.shape());
        MemorySegment memory = result.segment();
        double[] floats = given.type().isFloat() ? given.toDoubleArray() : null;
        long[] integers = floats == null ? given.toLongArray() : new long[0];
        for (int i = 0; i < given.size(); i++) {
            long whole = floats != null ? 0 : type.equals("uint32") ? integers[i] & 0xFFFF_FFFFL : integers[i];
            double value = floats == null ? (double) whole : floats[i];
            double held = store(value, port, memory, i);
            boolean kept = held == value || (Double.isNaN(held) && Double.isNaN(value));
            // A double holds every float, but not every int64.
            boolean exact = floats == null
                    ? (long) value == whole && value < 0x1p63 && !(whole < 0 && type.equals("uint64"))
                    : value != 0x1p63 || result.type().isFloat();
            if (!kept || !exact || (port.type().equals("bool") && held > 1)) {
                String shown = floats == null
                        ? NpyTensor.text(whole, type)
                        : type.equals("float64") ? "" + value : "" + (float) value;
                throw Flags.invalid(file + " holds " + type + ", and the input " + port.name() + " is " + port.type()
                        + ", which would change the " + shown + " at "
                        + NpyTensor.index(i, given.shape()) + "." + advice);
            }
        }
        return result;
    }

    /** Stores a value, and returns what the element then holds. */
    private static double store(double value, Port port, MemorySegment memory, long index) {
        ElementType type = port.elementType();
        int bits = switch (type) {
            case F32 -> Float.floatToRawIntBits((float) value);
            case F16 -> Float.floatToFloat16((float) value);
            case BF16 -> Float.floatToIntBits((float) value) >> Short.SIZE;
            default -> (int) (long) value;
        };
        switch (type.bytes()) {
            case Byte.BYTES -> memory.setAtIndex(ValueLayout.JAVA_BYTE, index, (byte) bits);
            case Short.BYTES -> memory.setAtIndex(ValueLayout.JAVA_SHORT, index, (short) bits);
            case Long.BYTES ->
                memory.setAtIndex(
                        ValueLayout.JAVA_LONG,
                        index,
                        type.isFloat() ? Double.doubleToRawLongBits(value) : (long) value);
            default -> memory.setAtIndex(ValueLayout.JAVA_INT, index, bits);
        }
        return switch (type) {
            case F32 -> (double) Float.intBitsToFloat(bits);
            case F16 -> (double) Float.float16ToFloat((short) bits);
            case BF16 -> (double) Float.intBitsToFloat(bits << Short.SIZE);
            case I32 -> (double) (port.type().equals("uint32") ? Integer.toUnsignedLong(bits) : bits);
            case I16 -> (double) (short) bits;
            case U16 -> (double) (char) bits;
            case I8 -> (double) (byte) bits;
            case U8 -> (double) (bits & 0xFF);
            case I64 -> (double) (long) (port.type().equals("uint64") ? Math.max(value, 0) : value);
            case F64 -> value;
        };
    }
}
