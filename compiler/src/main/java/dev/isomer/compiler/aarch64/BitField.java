package dev.isomer.compiler.aarch64;

import java.util.ArrayList;
import java.util.List;

/**
 * Where an operand lies in an instruction's word. The fields of registers have the architecture's letters: {@code d}, {@code n},
 * {@code m} and {@code a}. In {@code D} and {@code N}, register 31 is the stack pointer, and elsewhere it is zero. A number is
 * written as {@code s7@15*16}: a kind, 7 bits from bit 15 on, in units of 16. Several pieces have commas between them, the highest first.
 *
 * @param kind {@code u} for unsigned, {@code s} for signed, {@code r} for a right shift, which counts down from the lane's
 *     size; {@code x} for a register, and {@code p} for one that may be the stack pointer
 */
record BitField(char kind, List<Piece> pieces, int width, int unit) {
    record Piece(int width, int position) {}

    static List<BitField> allIn(String syntax) {
        List<BitField> fields = new ArrayList<>();
        for (int open = syntax.indexOf('{'); open >= 0; open = syntax.indexOf('{', open + 1)) {
            fields.add(parse(syntax.substring(open + 1, syntax.indexOf('}', open))));
        }
        return List.copyOf(fields);
    }

    private static BitField parse(String text) {
        return switch (text) {
            case "d" -> parse("x5@0");
            case "n" -> parse("x5@5");
            case "a" -> parse("x5@10");
            case "m" -> parse("x5@16");
            case "D" -> parse("p5@0");
            case "N" -> parse("p5@5");
            default -> {
                String[] scaled = text.substring(1).split("\\*", -1);
                List<Piece> pieces = new ArrayList<>();
                int width = 0;
                for (String piece : scaled[0].split(",", -1)) {
                    String[] numbers = piece.split("@", -1);
                    pieces.add(new Piece(Integer.parseInt(numbers[0]), Integer.parseInt(numbers[1])));
                    width += pieces.getLast().width();
                }
                yield new BitField(text.charAt(0), pieces, width, scaled.length > 1 ? Integer.parseInt(scaled[1]) : 1);
            }
        };
    }

    long least() {
        return kind == 's' ? (-1L << (width - 1)) * unit : kind == 'r' ? 1 : 0;
    }

    long most() {
        return least() + ((1L << width) - 1) * unit;
    }

    boolean holds(long value) {
        return value >= least() && value <= most() && value % unit == 0;
    }

    /** Returns a value's bits in their places. One that does not fit would be another instruction, so it is a fault. */
    int encode(long value) {
        if (!holds(value)) {
            throw new AssertionError(value + " does not fit " + this);
        }
        long rest = kind == 'r' ? -value : value / unit;
        int bits = 0;
        for (int i = pieces.size() - 1; i >= 0; i--) {
            Piece piece = pieces.get(i);
            bits |= (int) (rest & ((1L << piece.width()) - 1)) << piece.position();
            rest >>= piece.width();
        }
        return bits;
    }
}
