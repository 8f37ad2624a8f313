package dev.isomer.tensor.stablehlo;

import dev.isomer.compiler.ElementType;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.memory.View;
import java.nio.charset.StandardCharsets;
import java.util.HexFormat;

/** How MLIR spells names and types. */
final class HloSyntax {
    private HloSyntax() {}

    static String element(ElementType type) {
        return switch (type) {
            case F32 -> "f32";
            case F16 -> "f16";
            case BF16 -> "bf16";
            case I32 -> "i32";
            case I16 -> "i16";
            case U16 -> "ui16";
            case I8 -> "i8";
            case U8 -> "ui8";
            case F64, I64 ->
                throw new IsomerException(
                        Reason.UNSUPPORTED, "a graph with " + type + " elements cannot be exported to StableHLO");
        };
    }

    static String tensor(String element, long[] shape) {
        StringBuilder type = new StringBuilder("tensor<");
        for (long extent : shape) {
            type.append(extent).append('x');
        }
        return type.append(element).append('>').toString();
    }

    /** Returns a string literal in printable ASCII. MLIR reads a backslash and two hexadecimal digits as one byte. */
    static String quoted(String text) {
        StringBuilder literal = new StringBuilder("\"");
        for (byte unit : text.getBytes(StandardCharsets.UTF_8)) {
            if (unit >= ' ' && unit <= '~' && unit != '"' && unit != '\\') {
                literal.append((char) unit);
            } else {
                literal.append('\\').append(HexFormat.of().withUpperCase().toHexDigits(unit));
            }
        }
        return literal.append('"').toString();
    }

    /** Returns a name as the key of a dictionary. */
    static String key(String name) {
        if (name.isEmpty() || !StandardCharsets.UTF_8.newEncoder().canEncode(name)) {
            throw View.invalid("the name " + quoted(name)
                    + " cannot be exported: it must not be empty, or hold half of a surrogate pair");
        }
        return name.matches("[A-Za-z_][A-Za-z0-9_]*") ? name : quoted(name);
    }
}
