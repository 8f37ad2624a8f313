package dev.isomer.compiler.aarch64;

import static dev.isomer.compiler.aarch64.A64.ADD;
import static dev.isomer.compiler.aarch64.A64.B;
import static dev.isomer.compiler.aarch64.A64.B_LT;
import static dev.isomer.compiler.aarch64.A64.FCVTL2_4S;
import static dev.isomer.compiler.aarch64.A64.FCVTL_4S;
import static dev.isomer.compiler.aarch64.A64.FCVTN_4H;
import static dev.isomer.compiler.aarch64.A64.LD1_B;
import static dev.isomer.compiler.aarch64.A64.LD1_D;
import static dev.isomer.compiler.aarch64.A64.LD1_H;
import static dev.isomer.compiler.aarch64.A64.LD1_S;
import static dev.isomer.compiler.aarch64.A64.LDRB;
import static dev.isomer.compiler.aarch64.A64.LDRH;
import static dev.isomer.compiler.aarch64.A64.LDRSB;
import static dev.isomer.compiler.aarch64.A64.LDRSH;
import static dev.isomer.compiler.aarch64.A64.LDRSW;
import static dev.isomer.compiler.aarch64.A64.LDR_B;
import static dev.isomer.compiler.aarch64.A64.LDR_D;
import static dev.isomer.compiler.aarch64.A64.LDR_H;
import static dev.isomer.compiler.aarch64.A64.LDR_Q;
import static dev.isomer.compiler.aarch64.A64.LDR_S;
import static dev.isomer.compiler.aarch64.A64.MOVI_ZERO;
import static dev.isomer.compiler.aarch64.A64.SHLL2_4S;
import static dev.isomer.compiler.aarch64.A64.SHLL_4S;
import static dev.isomer.compiler.aarch64.A64.SMOV_S;
import static dev.isomer.compiler.aarch64.A64.ST1_B;
import static dev.isomer.compiler.aarch64.A64.ST1_H;
import static dev.isomer.compiler.aarch64.A64.ST1_S;
import static dev.isomer.compiler.aarch64.A64.STR_B;
import static dev.isomer.compiler.aarch64.A64.STR_D;
import static dev.isomer.compiler.aarch64.A64.STR_H;
import static dev.isomer.compiler.aarch64.A64.STR_Q;
import static dev.isomer.compiler.aarch64.A64.STR_S;
import static dev.isomer.compiler.aarch64.A64.SXTL2_4S;
import static dev.isomer.compiler.aarch64.A64.SXTL_4S;
import static dev.isomer.compiler.aarch64.A64.SXTL_8H;
import static dev.isomer.compiler.aarch64.A64.UXTL2_4S;
import static dev.isomer.compiler.aarch64.A64.UXTL_4S;
import static dev.isomer.compiler.aarch64.A64.UXTL_8H;
import static dev.isomer.compiler.aarch64.A64.UZP1_4S;
import static dev.isomer.compiler.aarch64.A64.UZP2_4S;
import static dev.isomer.compiler.aarch64.A64.XTN_4H;
import static dev.isomer.compiler.aarch64.A64.XTN_8B;
import static dev.isomer.compiler.aarch64.A64.ZIP1_2D;
import static dev.isomer.compiler.aarch64.A64.ZIP1_4S;
import static dev.isomer.compiler.aarch64.A64.ZIP2_2D;
import static dev.isomer.compiler.aarch64.A64.ZIP2_4S;
import static dev.isomer.compiler.aarch64.A64Function.at;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.aarch64.NeonValues.Lane;
import dev.isomer.compiler.ir.Access;
import dev.isomer.compiler.ir.Index;
import dev.isomer.compiler.ir.Stmt;
import dev.isomer.compiler.ir.Value;
import dev.isomer.compiler.machine.Insn.Label;
import dev.isomer.compiler.machine.Reg;
import java.util.List;
import java.util.Objects;
import java.util.function.IntFunction;

/** Selects the instructions that move values to and from memory. There are no masks, so part of a vector moves lane by lane. */
final class NeonTransfers {
    // By the logarithm of the bytes that they move.
    private static final List<A64> LOADS = List.of(LDR_B, LDR_H, LDR_S, LDR_D, LDR_Q);
    private static final List<A64> STORES = List.of(STR_B, STR_H, STR_S, STR_D, STR_Q);
    private static final List<A64> LANE_LOADS = List.of(LD1_B, LD1_H, LD1_S, LD1_D);
    private static final List<A64> LANE_STORES = List.of(ST1_B, ST1_H, ST1_S);

    /** Moves so many elements of a vector, from a lane on. Only from lane 0 are they more than one. */
    private interface Piece {
        void move(int lane, int count);
    }

    private final A64Function f;
    private final A64Integers integers;
    private final A64Addresses addresses;
    private final NeonValues values;

    NeonTransfers(A64Function function, A64Integers integers, A64Addresses addresses, NeonValues values) {
        this.f = function;
        this.integers = integers;
        this.addresses = addresses;
        this.values = values;
    }

    /** Returns the lanes of a register that holds such elements, widened. */
    static int lanes(ElementType type) {
        return type.scalarType().isWide() ? NeonMachine.LANES / 2 : NeonMachine.LANES;
    }

    private static A64 sized(List<A64> forms, int bytes) {
        return forms.get(Integer.numberOfTrailingZeros(bytes));
    }

    private static Access further(Access access, long elements) {
        return access.at(access.index().plus(elements));
    }

    private Reg read(Reg into, Access from, int elements) {
        A64 form = sized(LOADS, elements * from.type().bytes());
        f.writes(form, into, addresses.of(from, form));
        return into;
    }

    /** Does one of {@link LoadGroups}. */
    void load(List<Stmt.Load> group) {
        if (group.isEmpty()) {
            return;
        }
        Access from = group.getFirst().from();
        ElementType type = from.type();
        if (from.lanes() == null) {
            Reg scalars =
                    widen(type, read(new Reg(true), from, group.size()), 1).getFirst();
            for (int lane = 0; lane < group.size(); lane++) {
                values.define(group.get(lane).result(), new Lane(scalars, lane));
            }
        } else if (!from.fills(lanes(type))) {
            values.define(
                    group.getFirst().result(), widen(type, readPart(from), 1).getFirst());
        } else if (type.bytes() >= Integer.BYTES) {
            group.forEach(load -> values.define(load.result(), read(new Reg(true), load.from(), lanes(type))));
        } else {
            List<Reg> vectors = widen(type, read(new Reg(true), from, group.size() * lanes(type)), group.size());
            for (int i = 0; i < group.size(); i++) {
                values.define(group.get(i).result(), vectors.get(i));
            }
        }
    }

    /** Returns the one or two vectors that a register's elements make. */
    private List<Reg> widen(ElementType type, Reg elements, int vectors) {
        if (type.bytes() >= Integer.BYTES) {
            return List.of(elements);
        }
        Reg shorts = type.bytes() == 1 ? f.vector(type == ElementType.I8 ? SXTL_8H : UXTL_8H, elements) : elements;
        List<A64> halves = switch (type) {
            case F16 -> List.of(FCVTL_4S, FCVTL2_4S);
            case BF16 -> List.of(SHLL_4S, SHLL2_4S);
            case I8, I16 -> List.of(SXTL_4S, SXTL2_4S);
            default -> List.of(UXTL_4S, UXTL2_4S);
        };
        return halves.stream()
                .limit(vectors)
                .map(form -> f.vector(form, shorts))
                .toList();
    }

    private Reg readPart(Access from) {
        Reg elements = f.vector(MOVI_ZERO);
        inPieces(from, (lane, count) -> {
            if (lane == 0) {
                read(elements, from, count);
            } else {
                f.updates(
                        sized(LANE_LOADS, from.type().bytes()), elements, lane, addresses.pointer(further(from, lane)));
            }
        });
        return elements;
    }

    void store(Access to, Reg source) {
        Reg elements = switch (to.type()) {
            case F16 -> f.vector(FCVTN_4H, source);
            case I16, U16 -> to.lanes() == null ? source : f.vector(XTN_4H, source);
            case I8, U8 -> to.lanes() == null ? source : f.vector(XTN_8B, f.vector(XTN_4H, source));
            default -> source;
        };
        inPieces(to, (lane, count) -> {
            if (lane == 0) {
                A64 form = sized(STORES, count * to.type().bytes());
                f.reads(form, addresses.of(to, form), elements);
            } else {
                f.reads(sized(LANE_STORES, to.type().bytes()), elements, lane, addresses.pointer(further(to, lane)));
            }
        });
    }

    /** Moves the lanes that take part, and touches no memory for the others. */
    private void inPieces(Access access, Piece piece) {
        Index lanes = Objects.requireNonNullElse(access.lanes(), Index.ONE);
        int most = Math.clamp(lanes.high(), 0, lanes(access.type()));
        int least = Math.clamp(lanes.low(), 0, most);
        if (least == most) {
            inPieces(most, piece);
            return;
        }
        Reg count = integers.register(lanes);
        Label done = new Label();
        for (int taken = most; taken > least; taken--) {
            Label fewer = new Label();
            integers.compare(count, Index.of(taken));
            f.jump(B_LT, fewer);
            inPieces(taken, piece);
            f.jump(B, done);
            f.mark(fewer);
        }
        inPieces(least, piece);
        f.mark(done);
    }

    private static void inPieces(int count, Piece piece) {
        if (count > 0) {
            piece.move(0, Integer.highestOneBit(count));
        }
        if (count == 3) {
            piece.move(2, 1);
        }
    }

    void loadIndex(Stmt.LoadIndex load) {
        A64 form = switch (load.from().type()) {
            case U8 -> LDRB;
            case I8 -> LDRSB;
            case U16 -> LDRH;
            case I16 -> LDRSH;
            default -> LDRSW;
        };
        integers.define(load.result(), f.integer(form, addresses.of(load.from(), form)));
    }

    void gather(Stmt.Gather gather) {
        Reg start = addresses.pointer(gather.from());
        Reg offsets = values.register(gather.offsets());
        int shift = Integer.numberOfTrailingZeros(gather.from().type().bytes());
        IntFunction<Reg> place = lane -> f.integer(ADD, start, f.integer(SMOV_S, offsets, lane), shift);
        List<Value> results = gather.results();
        if (results.size() == 1) {
            Reg words = f.vector(LDR_S, at(place.apply(0), 0));
            for (int lane = 1; lane < NeonMachine.LANES; lane++) {
                f.updates(LD1_S, words, lane, place.apply(lane));
            }
            values.define(results.getFirst(), words);
            return;
        }
        Reg[] pairs = new Reg[2];
        for (int half = 0; half < 2; half++) {
            pairs[half] = f.vector(LDR_D, at(place.apply(2 * half), 0));
            f.updates(LD1_D, pairs[half], 1, place.apply(2 * half + 1));
        }
        values.define(results.getFirst(), f.vector(UZP1_4S, pairs[0], pairs[1]));
        values.define(results.getLast(), f.vector(UZP2_4S, pairs[0], pairs[1]));
    }

    void transpose(Stmt.Transpose transpose) {
        Access from = transpose.from();
        Index stride = transpose.stride();
        Reg[] rows = new Reg[NeonMachine.LANES];
        Reg pointer = stride.isConstant() ? null : addresses.pointer(from);
        Index step = stride.times(from.type().bytes());
        for (int lane = 0; lane < rows.length; lane++) {
            rows[lane] = f.vector(
                    LDR_Q,
                    pointer == null ? addresses.of(further(from, lane * stride.constant()), LDR_Q) : at(pointer, 0));
            pointer = pointer == null ? null : integers.plus(pointer, step);
        }
        for (int half = 0; half < 2; half++) {
            A64 zip = half == 0 ? ZIP1_4S : ZIP2_4S;
            Reg upper = f.vector(zip, rows[0], rows[1]);
            Reg lower = f.vector(zip, rows[2], rows[3]);
            values.define(transpose.results().get(2 * half), f.vector(ZIP1_2D, upper, lower));
            values.define(transpose.results().get(2 * half + 1), f.vector(ZIP2_2D, upper, lower));
        }
    }
}
