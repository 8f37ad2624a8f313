package dev.isomer.compiler.cuda;

import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.cuda.PtxBody.Width;
import dev.isomer.compiler.ir.Access;
import dev.isomer.compiler.ir.Buffer;
import dev.isomer.compiler.ir.Routine;
import dev.isomer.compiler.ir.Stmt;
import dev.isomer.compiler.ir.Uses;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;

/** One kernel's addresses, loads and stores. An address in shared memory has 32 bits, and any other 64. */
final class PtxMemory {
    /** The name of a block's shared memory. */
    static final String CHIP = "chip";

    /** The register that holds the address of a slice of {@code root}. */
    private record Pointer(String register, Buffer root) {
        boolean onChip() {
            return root.scope() == Buffer.Scope.SHARED;
        }

        Width width() {
            return onChip() ? Width.WORD : Width.LONG;
        }
    }

    /** What tells one array's memory from another's. */
    private record Place(Buffer.Scope scope, int slot) {
        Place(Buffer root) {
            this(root.scope(), root.slot());
        }
    }

    private final PtxBody body;
    private final PtxIndices indices;
    private final Function<Buffer, String> starts;
    private final Map<Buffer, Pointer> pointers = new HashMap<>();
    private final Set<Place> written = new HashSet<>();

    /** {@code starts} gives a register with the address of a buffer in global memory. */
    PtxMemory(PtxBody body, PtxIndices indices, Routine.Phase phase, Function<Buffer, String> starts) {
        this.body = body;
        this.indices = indices;
        this.starts = starts;
        findStores(phase.body(), new HashMap<>());
    }

    private void findStores(List<Stmt> statements, Map<Buffer, Buffer> roots) {
        for (Stmt stmt : statements) {
            if (stmt instanceof Stmt.Slice slice) {
                roots.put(slice.result(), roots.getOrDefault(slice.parent(), slice.parent()));
            } else if (stmt instanceof Stmt.Store store) {
                written.add(
                        new Place(Objects.requireNonNull(roots.get(store.to().buffer()))));
            }
            Uses.bodies(stmt).forEach(inner -> findStores(inner, roots));
        }
    }

    void slice(Stmt.Slice slice) {
        Buffer parent = slice.parent();
        Pointer start = switch (parent.scope()) {
            case SLICE -> pointer(parent);
            case SHARED ->
                new Pointer(
                        body.compute(Width.WORD, "add.s32", body.compute(Width.WORD, "mov.u32", CHIP), parent.slot()),
                        parent);
            default -> new Pointer(starts.apply(parent), parent);
        };
        pointers.put(
                slice.result(),
                new Pointer(
                        indices.advance(start.register(), slice.offset(), parent.elementBytes(), start.width()),
                        start.root()));
    }

    private Pointer pointer(Buffer slice) {
        return Objects.requireNonNull(pointers.get(slice));
    }

    /** An instruction adds a constant of 32 bits to its address. */
    private String address(Access access) {
        Pointer pointer = pointer(access.buffer());
        int bytes = access.type().bytes();
        long constant = access.index().constant();
        long near = Math.abs(constant) <= Integer.MAX_VALUE / bytes ? constant : 0;
        return "[" + indices.advance(pointer.register(), access.index().plus(-near), bytes, pointer.width()) + "+"
                + near * bytes + "]";
    }

    /**
     * The non-coherent cache may serve what no thread writes during the kernel. That is any array that this phase does not
     * store to, since the launch check keeps outputs apart from all else.
     */
    void load(String result, Access from) {
        Pointer pointer = pointer(from.buffer());
        Place place = new Place(pointer.root());
        boolean constant = (place.scope() == Buffer.Scope.OPERAND || place.scope() == Buffer.Scope.LAUNCH)
                && !written.contains(place);
        String load = (pointer.onChip() ? "ld.shared" : constant ? "ld.global.nc" : "ld.global") + type(from.type());
        switch (from.type()) {
            case F16 -> body.emit("cvt.f32.f16", result, body.compute(Width.HALF, load, address(from)));
            case BF16 -> body.emit("shl.b32", result, body.compute(Width.WORD, load, address(from)), Short.SIZE);
            default -> body.emit(load, result, address(from));
        }
    }

    void store(Access to, String source) {
        String narrowed = to.type() == ElementType.F16 ? body.compute(Width.HALF, "cvt.rn.f16.f32", source) : source;
        body.emit((pointer(to.buffer()).onChip() ? "st.shared" : "st.global") + type(to.type()), address(to), narrowed);
    }

    /** A load extends to its register as its type says, and a store takes the low bits. */
    private static String type(ElementType type) {
        return switch (type) {
            case F32, I32 -> ".b32";
            case F64, I64 -> ".b64";
            case F16 -> ".b16";
            case I16 -> ".s16";
            case U16, BF16 -> ".u16";
            case I8 -> ".s8";
            case U8 -> ".u8";
        };
    }
}
