package dev.isomer.tensor.stablehlo;

import dev.isomer.compiler.ElementType;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.memory.Contents;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.memory.Views;
import java.io.IOException;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;

/** The text of a module, with the values that its one function has defined so far. */
public final class HloFunction {
    private static final int BUFFER_CHARS = 1 << 16;
    private static final HexFormat HEX = HexFormat.of().withUpperCase();

    private final Appendable out;
    private final StringBuilder buffer = new StringBuilder();
    private final Map<String, String> names = new HashMap<>();
    private int count;
    private String location = "";

    HloFunction(Appendable out) {
        this.out = out;
    }

    void write(String text) {
        buffer.append(text);
        flushIfFull();
    }

    private void flushIfFull() {
        if (buffer.length() >= BUFFER_CHARS) {
            flush();
        }
    }

    void flush() {
        try {
            out.append(buffer.toString());
        } catch (IOException failure) {
            throw new IsomerException(Reason.IO, "the export could not be written: " + failure.getMessage(), failure);
        }
        buffer.setLength(0);
    }

    /** Gives the operations that follow this name as their location. */
    void locate(String name) {
        location = " loc(" + HloSyntax.quoted(name) + ")";
    }

    /** Returns the result of an operation, which is written unless the same one has been. */
    HloValue define(String operation, String element, long[] shape) {
        String name = names.computeIfAbsent(operation, _ -> {
            write("    %" + count + " = " + operation + location + "\n");
            return "%" + count++;
        });
        return new HloValue(this, name, element, shape);
    }

    /** Returns a constant with one number in every place. */
    public HloValue filled(Number number, String element, long... shape) {
        float real = number.floatValue();
        // MLIR reads a decimal as a double, and has no word for an infinity.
        String literal = !element.equals("f32")
                ? Integer.toString(number.intValue())
                : Float.isFinite(real) ? Double.toString(real) : "0x" + HEX.toHexDigits(Float.floatToIntBits(real));
        return define(
                "stablehlo.constant dense<" + literal + "> : " + HloSyntax.tensor(element, shape), element, shape);
    }

    /** Returns each element's index along one dimension. */
    public HloValue iota(int dimension, long... shape) {
        return define("stablehlo.iota dim = " + dimension + " : " + HloSyntax.tensor("i32", shape), "i32", shape);
    }

    /** Returns a constant with the bits of {@code parts}, one after another and each row-major. */
    HloValue constant(List<View> parts, ElementType type, long[] shape) {
        String element = HloSyntax.element(type);
        if (HloValue.count(shape) == 0) {
            return define("stablehlo.constant dense<> : " + HloSyntax.tensor(element, shape), element, shape);
        }
        write("    %" + count + " = stablehlo.constant dense<\"0x");
        // Integers are read with no widening that would move their bits.
        ElementType raw = !type.isFloat() ? type : type.bytes() == Integer.BYTES ? ElementType.I32 : ElementType.U16;
        for (View part : parts) {
            Contents.forEach(Views.over(part.segment(), raw, part.shape(), part.strides()), bits -> {
                for (int shift = 0; shift < raw.bytes() * Byte.SIZE; shift += Byte.SIZE) {
                    buffer.append(HEX.toHighHexDigit((int) (bits >> shift)))
                            .append(HEX.toLowHexDigit((int) (bits >> shift)));
                }
                flushIfFull();
            });
        }
        write("\"> : " + HloSyntax.tensor(element, shape) + location + "\n");
        return new HloValue(this, "%" + count++, element, shape);
    }
}
