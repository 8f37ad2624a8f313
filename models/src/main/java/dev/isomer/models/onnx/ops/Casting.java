package dev.isomer.models.onnx.ops;

import static dev.isomer.compiler.Expr.select;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.ScalarType;
import dev.isomer.formats.onnx.DataType;
import dev.isomer.models.onnx.file.StorageTypes;
import dev.isomer.models.onnx.ops.OnnxValue.Basis;
import dev.isomer.tensor.Tensor;
import java.util.List;

/** The ops that change the type of elements. */
final class Casting extends OnnxNode {
    Casting(OnnxNode node) {
        super(node);
    }

    static void define(Section<Casting> table) {
        cast(table.add("Cast", 6, Casting::cast)).takes(ANY.onlyMoved()).reads("to");
        cast(table.add("CastLike", 15, Casting::cast)).takes(ANY.onlyMoved(), ANY.unread());
        table.add("BitCast", 26, Casting::reinterpret).takes(ANY).reads("to").gives(Casting::target);
    }

    private static Operator<?> cast(Operator<Casting> cast) {
        return cast.gives(Casting::target)
                .reads("saturate")
                .choice("round_mode", "up", "down", "nearest")
                .onSizes(List::getFirst);
    }

    private DataType target() {
        return has(1) ? type(1) : type("to");
    }

    /** Returns the low bits of an integer, as a type of under 8 bits holds them. */
    private static Expr wrapped(Expr x, DataType type) {
        int spare = Integer.SIZE - type.bits();
        Expr top = x.toInt().shiftLeft(spare);
        return type.isSignedInteger() ? top.shiftRight(spare) : top.shiftRightUnsigned(spare);
    }

    /** Returns the input as plain floats or signed integers, from which a cast to {@code to} loses nothing more. */
    private Tensor numbers(DataType to) {
        if (type(0).isMinifloat()) {
            return map(input(0), code -> Minifloats.decode(code, type(0)));
        }
        ScalarType wide =
                to.isMinifloat() ? ScalarType.F64 : StorageTypes.of(to).scalarType();
        return type(0).isWideUnsigned() ? map(input(0), x -> Unsigned.widened(x, wide)) : input(0);
    }

    private Tensor cast() {
        DataType to = target();
        if (to == type(0)) {
            return input(0);
        }
        Tensor x = numbers(to);
        boolean floats = x.type().isFloat();
        boolean saturate = flag("saturate", true);
        if (to == DataType.BOOL) {
            return map(x, v -> v.ne(0));
        } else if (to == DataType.FLOAT8E8M0) {
            return map(x, v -> Minifloats.encodeScale(v, choice("round_mode"), saturate));
        } else if (to.isNarrow()) {
            return map(x, v -> to.isMinifloat() ? Minifloats.encode(v.toDouble(), to, saturate) : wrapped(v, to));
        } else if (to.isWideUnsigned() && floats) {
            return map(x, Unsigned::ofFloat);
        } else if (to == DataType.INT64 && floats) {
            // ONNX gives an infinity no integer. MPNet casts the logarithm of 0, and then discards the result.
            return map(
                    x, v -> select(v.abs().lt(Double.POSITIVE_INFINITY), v, 0).toLong());
        } else if (!to.isFloat() || to == DataType.FLOAT64 || value(0).basis() != Basis.ELEMENTS) {
            return convert(x, StorageTypes.of(to));
        }
        // A node of its own keeps a pattern from being matched across the cast.
        Tensor wide = map(x, Expr::toFloat);
        Tensor rounded = convert(wide, StorageTypes.of(to));
        return give(new OnnxValue(to, rounded, Basis.ELEMENTS, List.of(), to == DataType.FLOAT16 ? wide : null, null));
    }

    private Tensor reinterpret() {
        DataType from = type(0);
        DataType to = target();
        require(from.bits() == to.bits(), from + " and " + to + " differ in width");
        ElementType stored = StorageTypes.of(to);
        Tensor x = convert(input(0), StorageTypes.of(from));
        return from == to ? x : convert(map(x, v -> fromBits(toBits(v, from), to)), stored);
    }

    /** A float16 has the bits of an f32 that is 2¹¹² times smaller, subnormals included, but for its sign. */
    private static Expr toBits(Expr x, DataType type) {
        return switch (type) {
            case FLOAT32, FLOAT64 -> x.toBits();
            case BFLOAT16 -> x.toBits().shiftRight(Short.SIZE);
            case FLOAT16 -> {
                Expr bits = x.mul(0x1p-112f).toBits();
                yield bits.shiftRight(13)
                        .and(0x7FFF)
                        .or(bits.shiftRight(Short.SIZE).and(0x8000));
            }
            default -> x;
        };
    }

    private static Expr fromBits(Expr bits, DataType type) {
        return switch (type) {
            case FLOAT32, FLOAT64 -> bits.fromBits();
            case BFLOAT16 -> bits.shiftLeft(Short.SIZE).fromBits();
            case FLOAT16 -> {
                Expr wide = bits.and(0x7FFF).shiftLeft(13).or(bits.and(0x8000).shiftLeft(Short.SIZE));
                Expr special = bits.and(0x7C00).eq(0x7C00);
                yield select(special, wide.or(0x7F80_0000), wide).fromBits().mul(0x1p112f);
            }
            case BOOL -> bits.ne(0);
            default -> type.bits() < Byte.SIZE ? wrapped(bits, type) : bits;
        };
    }
}
