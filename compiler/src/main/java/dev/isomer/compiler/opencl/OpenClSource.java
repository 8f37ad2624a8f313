package dev.isomer.compiler.opencl;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.ScalarType;
import dev.isomer.compiler.gpu.Signature;
import dev.isomer.compiler.ir.Access;
import dev.isomer.compiler.ir.Atom;
import dev.isomer.compiler.ir.Buffer;
import dev.isomer.compiler.ir.Compound;
import dev.isomer.compiler.ir.Index;
import dev.isomer.compiler.ir.Intrinsic;
import dev.isomer.compiler.ir.Routine;
import dev.isomer.compiler.ir.Stmt;
import dev.isomer.compiler.ir.Uses;
import dev.isomer.compiler.ir.Value;
import dev.isomer.compiler.ir.Var;
import dev.isomer.compiler.lang.Op;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.StringJoiner;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Writes a routine as OpenCL C 1.2, a kernel for each phase. Every name in it is generated, so no text of a user's is.
 * Integers are unsigned, as signed ones may not wrap.
 */
public final class OpenClSource {
    /** Without it, a quotient or a square root may be off by a few units in the last place. */
    public static final String OPTIONS = "-cl-std=CL1.2 -cl-fp32-correctly-rounded-divide-sqrt";

    private static final String PRELUDE = """
   #pragma OPENCL FP_CONTRACT OFF
   #define LEAST(a, b) (a < b ? a : b < a ? b : a == b ? as_float(as_uint(a) | as_uint(b)) : NAN)
   #define GREATEST(a, b) (a < b ? b : b < a ? a : a == b ? as_float(as_uint(a) & as_uint(b)) : NAN)
   #define WHOLE(x) (x != x ? 0 : x >= 0x1p31f ? INT_MAX : x <= -0x1p31f ? INT_MIN : (int) x)
   #define BELOW(a, b) ((a) % (b) != 0 && ((a) < 0) != ((b) < 0))
   #define QUOTIENT(a, b) ((b) == 0 ? 0 : (a) / (b) - BELOW(a, b))
   #define REMAINDER(a, b) ((b) == 0 ? 0 : (a) % (b) + (BELOW(a, b) ? (b) : 0))
   """;

    /** OpenCL 1.2 leaves doubles to the device, but asks of one that has them all that the arithmetic rules do. */
    private static final String DOUBLES = """
            #ifndef cl_khr_fp64
            #error this device has no 64-bit floats, which f64 values and the division of i64 values need
            #endif
            #pragma OPENCL EXTENSION cl_khr_fp64 : enable
            #define LEAST64(a, b) (a < b ? a : b < a ? b : a == b ? as_double(as_ulong(a) | as_ulong(b)) : NAN)
            #define GREATEST64(a, b) (a < b ? b : b < a ? a : a == b ? as_double(as_ulong(a) & as_ulong(b)) : NAN)
            """;

    private final StringBuilder text = new StringBuilder(PRELUDE);
    private final Set<Value> declared = new HashSet<>();
    private final Set<Buffer> onChip = new HashSet<>();
    private int depth;
    private boolean doubles;

    private OpenClSource() {}

    /** Returns the program for a routine with so many operands. */
    public static String of(Routine routine, int operands) {
        OpenClSource source = new OpenClSource();
        for (int i = 0; i < routine.phases().size(); i++) {
            source.kernel(i, routine.phases().get(i), operands);
        }
        return (source.doubles ? DOUBLES : "") + source.text;
    }

    private void line(String line) {
        text.repeat("  ", depth).append(line).append('\n');
    }

    private void braces(String head, Runnable inside) {
        Set<Value> outer = Set.copyOf(declared);
        line(head + "{");
        depth++;
        inside.run();
        depth--;
        line("}");
        declared.retainAll(outer);
    }

    private void kernel(int number, Routine.Phase phase, int operands) {
        List<String> parameters = new ArrayList<>();
        IntStream.range(0, operands).forEach(i -> parameters.add("global uchar *operand" + i));
        parameters.add("global uchar *scratch");
        Arrays.stream(Signature.Extra.values())
                .forEach(extra -> parameters.add("long " + extra.name().toLowerCase(Locale.ROOT)));
        Signature.of(phase, operands).slots().forEach(slot -> parameters.add("long a" + slot));
        braces("\nkernel void " + Signature.entry(number) + "(" + String.join(", ", parameters) + ") ", () -> {
            line("local uint4 chip[" + Math.max(1, Math.ceilDiv(phase.sharedBytes(), 16)) + "];");
            line("long group = get_group_id(0);");
            line("long worker = ((group * get_local_size(2) + get_local_id(2)) * get_local_size(1) + get_local_id(1))"
                    + " * get_local_size(0) + get_local_id(0);");
            define(phase.block(), "first_block + group");
            phase.body().forEach(this::statement);
        });
    }

    private static String type(ScalarType type) {
        return switch (type) {
            case F32 -> "float";
            case I32 -> "uint";
            case F64 -> "double";
            case I64 -> "ulong";
        };
    }

    private static String name(Value value) {
        return (value.type().isFloat() ? "f" : "u") + value.id();
    }

    private static String signed(Value value) {
        return value.type().isFloat()
                ? name(value)
                : (value.type().isWide() ? "as_long(" : "as_int(") + name(value) + ")";
    }

    private static String constant(ScalarType type, long bits) {
        String literal = type.isWide() ? "0x%xul".formatted(bits) : "0x%xu".formatted((int) bits);
        return type.isFloat() ? "as_" + type(type) + "(" + literal + ")" : literal;
    }

    private void define(Value value, String expression) {
        boolean fresh = !value.mutable() || declared.add(value);
        doubles |= value.type() == ScalarType.F64;
        line((fresh ? type(value.type()) + " " : "") + name(value) + " = " + expression + ";");
    }

    private void define(Var variable, String expression) {
        line("long i" + variable.id() + " = " + expression + ";");
    }

    private static boolean waits(Stmt stmt) {
        return stmt instanceof Stmt.Barrier
                || Uses.bodies(stmt).stream().flatMap(List::stream).anyMatch(OpenClSource::waits);
    }

    /** PoCL runs what follows a skipped barrier for the first thread alone, unless all threads meet where the paths join. */
    private void statement(Stmt stmt) {
        plain(stmt);
        if ((stmt instanceof Stmt.Loop || stmt instanceof Stmt.If) && waits(stmt)) {
            plain(new Stmt.Barrier());
        }
    }

    private void plain(Stmt stmt) {
        switch (stmt) {
            case Stmt.Constant s -> define(s.result(), constant(s.result().type(), s.bits()));
            case Stmt.FromIndex s -> define(s.result(), "(" + type(s.result().type()) + ") (" + index(s.index()) + ")");
            case Stmt.Apply s -> define(s.result(), apply(s.op(), s.operands()));
            case Stmt.Special s ->
                define(
                        s.result(),
                        s.kind() == Intrinsic.COUNT_BITS
                                ? "popcount(" + name(s.operands().getFirst()) + ")"
                                : dot(s.operands()));
            case Stmt.Select s ->
                define(
                        s.result(),
                        signed(s.left()) + " " + s.test().symbol() + " " + signed(s.right()) + " ? " + name(s.then())
                                + " : " + name(s.otherwise()));
            case Stmt.Assign s -> define(s.target(), name(s.source()));
            case Stmt.Load s -> define(s.result(), load(s.from()));
            case Stmt.Store s ->
                line(
                        s.to().type() == ElementType.F16
                                ? "vstore_half_rte(" + opaque(s.source()) + ", " + index(s.to().index()) + ", "
                                        + pointer(s.to()) + ");"
                                : element(s.to()) + " = " + name(s.source()) + ";");
            case Stmt.Let s -> define(s.result(), index(s.index()));
            case Stmt.ToIndex s -> define(s.result(), signed(s.source()));
            case Stmt.LoadIndex s ->
                define(s.result(), (s.from().type() == ElementType.I32 ? "as_int(" : "(") + element(s.from()) + ")");
            case Stmt.Slice s -> slice(s);
            case Stmt.Loop s -> {
                String counter = "i" + s.counter().id();
                braces("if (" + index(s.from()) + " < " + index(s.to()) + ") ", () -> {
                    s.setup().forEach(this::statement);
                    braces(
                            "for (long " + counter + " = " + index(s.from()) + "; " + counter + " < " + index(s.to())
                                    + "; " + counter + "++) ",
                            () -> s.body().forEach(this::statement));
                });
            }
            case Stmt.If s -> {
                braces(
                        "if (" + index(s.left()) + " <= " + index(s.right()) + ") ",
                        () -> s.then().forEach(this::statement));
                if (!s.otherwise().isEmpty()) {
                    braces("else ", () -> s.otherwise().forEach(this::statement));
                }
            }
            case Stmt.Block s -> braces("", () -> s.body().forEach(this::statement));
            case Stmt.Barrier _ -> line("barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);");
            case Stmt.LaneNumbers _, Stmt.Transpose _, Stmt.Gather _, Stmt.Prefetch _ ->
                throw new AssertionError("a thread has no lanes: " + stmt);
        }
    }

    private static String apply(Op op, List<Value> operands) {
        ScalarType type = operands.getFirst().type();
        String width = type.isWide() ? "64(" : "(";
        String a = name(operands.getFirst());
        String b = name(operands.getLast());
        String both = signed(operands.getFirst()) + ", " + signed(operands.getLast());
        return switch (op) {
            case ADD -> a + " + " + b;
            case SUB -> a + " - " + b;
            case MUL -> a + " * " + b;
            case DIV -> a + " / " + b;
            case MIN -> (type.isFloat() ? "LEAST" + width : "min(") + both + ")";
            case MAX -> (type.isFloat() ? "GREATEST" + width : "max(") + both + ")";
            case FMA -> "fma(" + a + ", " + name(operands.get(1)) + ", " + b + ")";
            case NEG -> "-" + a;
            case ABS -> "fabs(" + a + ")";
            case SQRT -> "sqrt(" + a + ")";
            case AND -> a + " & " + b;
            case OR -> a + " | " + b;
            case XOR -> a + " ^ " + b;
            // OpenCL takes the low five or six bits of a count, as Java does.
            case SHL -> a + " << " + b;
            case SHR -> signed(operands.getFirst()) + " >> " + b;
            case USHR -> a + " >> " + b;
            case FLOOR -> "floor(" + a + ")";
            case ROUND -> "rint(" + a + ")";
            case TO_FLOAT, TO_DOUBLE -> "convert_" + type(op.result(type)) + "(" + signed(operands.getFirst()) + ")";
            case TO_INT -> type.isFloat() ? "WHOLE(" + a + ")" : a;
            case TO_LONG ->
                type.isFloat()
                        ? "%1$s != %1$s ? 0 : %1$s >= 0x1p63f ? LONG_MAX : %1$s <= -0x1p63f ? LONG_MIN : (long) %1$s"
                                .formatted(a)
                        : signed(operands.getFirst());
            case TO_BITS, FROM_BITS -> "as_" + type(op.result(type)) + "(" + a + ")";
            case MOD, POPCOUNT, LOOKUP -> throw new AssertionError(op);
        };
    }

    /**
     * Returns a float whose origin the compiler cannot see. For AMD's GPUs, LLVM otherwise fuses a product with its conversion to
     * f16, despite the pragma, and that rounds once in place of twice. No block's number is negative.
     */
    private static String opaque(Value value) {
        return "as_float(as_uint(" + name(value) + ") ^ (uint) (first_block >> 63))";
    }

    /** Spells out {@link Intrinsic#DOT_BYTES}, in the form in which compilers know a dot of bytes. */
    private static String dot(List<Value> operands) {
        StringBuilder sum = new StringBuilder(name(operands.getFirst()));
        for (int i = 0; i < Integer.BYTES; i++) {
            sum.append(" + (uint) (as_uchar4(" + name(operands.get(1)) + ").s" + i + " * as_char4("
                    + name(operands.get(2)) + ").s" + i + ")");
        }
        return sum.toString();
    }

    private void slice(Stmt.Slice slice) {
        Buffer parent = slice.parent();
        String start = switch (parent.scope()) {
            case OPERAND -> "operand" + parent.slot() + " + a" + parent.slot();
            case LAUNCH -> "scratch + a" + parent.slot();
            case BLOCK -> "scratch + block_start + group * block_bytes + a" + parent.slot();
            case WORKER -> "scratch + worker_start + worker * worker_bytes + a" + parent.slot();
            case SHARED -> "(local uchar *) chip + " + parent.slot();
            case SLICE -> "p" + parent.id();
        };
        if (parent.scope() == Buffer.Scope.SHARED || onChip.contains(parent)) {
            onChip.add(slice.result());
        }
        line(space(slice.result()) + " uchar *p" + slice.result().id() + " = " + start + " + (" + index(slice.offset())
                + ") * " + parent.elementBytes() + ";");
    }

    private String space(Buffer buffer) {
        return onChip.contains(buffer) ? "local" : "global";
    }

    private String pointer(Access access) {
        String type = switch (access.type()) {
            case F32, I32, F64, I64 -> type(access.type().scalarType());
            case F16 -> "half";
            case I16 -> "short";
            case U16, BF16 -> "ushort";
            case I8 -> "char";
            case U8 -> "uchar";
        };
        return "(" + space(access.buffer()) + " " + type + " *) p"
                + access.buffer().id();
    }

    private String element(Access access) {
        return "(" + pointer(access) + ")[" + index(access.index()) + "]";
    }

    private String load(Access from) {
        return switch (from.type()) {
            case F16 -> "vload_half(" + index(from.index()) + ", " + pointer(from) + ")";
            case BF16 -> "as_float((uint) " + element(from) + " << 16)";
            default -> element(from);
        };
    }

    private static String index(Index index) {
        StringJoiner sum = new StringJoiner(" + ").setEmptyValue("0L");
        for (int i = 0; i < index.terms(); i++) {
            sum.add(atom(index.atom(i)) + (index.factor(i) == 1 ? "" : " * " + index.factor(i) + "L"));
        }
        return (index.constant() == 0 ? sum : sum.add(index.constant() + "L")).toString();
    }

    private static String atom(Atom atom) {
        if (atom instanceof Var variable) {
            return switch (variable.kind()) {
                case ARGUMENT -> "a" + variable.slot();
                case THREAD -> "(long) get_local_id(" + variable.slot() + ")";
                default -> "i" + variable.id();
            };
        }
        Compound compound = (Compound) atom;
        String a = "(" + index(compound.left()) + ")";
        String b = "(" + index(compound.right()) + ")";
        // A GPU divides 32 bits several times faster than 64.
        boolean narrow = Stream.of(compound.left(), compound.right())
                .allMatch(side -> side.low() >= 0 && side.high() <= Integer.MAX_VALUE);
        // Index arithmetic may be hoisted out of the test that bounds its variables.
        boolean safe = compound.right().isConstant() && compound.right().constant() > 0;
        String divisor = safe ? "(uint) " + b : "max((uint) " + b + ", 1u)";
        String guard = safe ? "" : b + " == 0 ? 0 : ";
        return switch (compound.kind()) {
            case PRODUCT -> "(long) ((ulong) " + a + " * (ulong) " + b + ")";
            case DIV ->
                narrow ? "(long) (" + guard + "(uint) " + a + " / " + divisor + ")" : "QUOTIENT(" + a + ", " + b + ")";
            case MOD ->
                narrow ? "(long) (" + guard + "(uint) " + a + " % " + divisor + ")" : "REMAINDER(" + a + ", " + b + ")";
            case MIN -> "min(" + a + ", " + b + ")";
            case MAX -> "max(" + a + ", " + b + ")";
            case WRAP -> "(long) as_int((uint) " + a + ")";
        };
    }
}
