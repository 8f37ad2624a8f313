package dev.isomer.compiler.jvm;

import java.lang.classfile.Attributes;
import java.lang.classfile.ClassFile;
import java.lang.classfile.CodeBuilder;
import java.lang.constant.ClassDesc;
import java.lang.constant.ConstantDescs;
import java.lang.constant.DynamicConstantDesc;
import java.lang.constant.MethodTypeDesc;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;
import java.util.function.BiConsumer;
import java.util.stream.Stream;

/**
 * One static method as a hidden class, which is unloaded with the last kernel that calls it. HotSpot takes up to a second
 * to compile a register tile, so kernels that differ only in their shapes share their equal pieces.
 */
final class Piece {
    private static final ClassDesc SELF = ClassDesc.of(Piece.class.getPackageName() + ".Kernel");
    private static final String NAME = "run";
    private static final Map<Key, WeakReference<Piece>> LOADED = new WeakHashMap<>();

    private record Key(ByteBuffer bytes, List<Piece> callees) {}

    private final Key key;
    private final MethodTypeDesc type;
    private final MethodHandle handle;

    private Piece(Key key, MethodTypeDesc type) {
        this.key = key;
        this.type = type;
        List<MethodHandle> callees = key.callees().stream().map(Piece::handle).toList();
        try {
            MethodHandles.Lookup lookup = MethodHandles.lookup()
                    .defineHiddenClassWithClassData(key.bytes().array(), callees, true);
            handle = lookup.findStatic(lookup.lookupClass(), NAME, type.resolveConstantDesc(lookup));
        } catch (ReflectiveOperationException failure) {
            throw new LinkageError("the class of a kernel did not load", failure);
        }
    }

    /** @param body writes the method, and passes the list that it is given to each {@link #call} */
    static Piece of(MethodTypeDesc type, BiConsumer<CodeBuilder, List<Piece>> body) {
        List<Piece> callees = new ArrayList<>();
        byte[] bytes = ClassFile.of()
                .build(
                        SELF,
                        self -> self.withMethodBody(
                                NAME, type, ClassFile.ACC_STATIC, code -> body.accept(code, callees)));
        Key key = new Key(ByteBuffer.wrap(bytes), List.copyOf(callees));
        synchronized (LOADED) {
            WeakReference<Piece> known = LOADED.get(key);
            Piece piece = known == null ? null : known.get();
            if (piece == null) {
                piece = new Piece(key, type);
                // An entry lasts as long as its own key, which must be the one that the piece holds.
                LOADED.remove(key);
                LOADED.put(key, new WeakReference<>(piece));
            }
            return piece;
        }
    }

    /** Returns a copy that no other kernel calls. An access that has met three classes of segment is ten times slower. */
    Piece unshared() {
        return new Piece(
                new Key(key.bytes(), key.callees().stream().map(Piece::unshared).toList()), type);
    }

    /** Writes a call of this piece into the method that has these callees. */
    void call(CodeBuilder code, List<Piece> callees, Runnable arguments) {
        if (!callees.contains(this)) {
            callees.add(this);
        }
        code.loadConstant(DynamicConstantDesc.ofNamed(
                ConstantDescs.BSM_CLASS_DATA_AT,
                ConstantDescs.DEFAULT_NAME,
                ConstantDescs.CD_MethodHandle,
                callees.indexOf(this)));
        arguments.run();
        code.invokevirtual(ConstantDescs.CD_MethodHandle, "invokeExact", type);
    }

    MethodHandle handle() {
        return handle;
    }

    /** Returns this piece and all that it calls. */
    Stream<Piece> all() {
        return Stream.concat(Stream.of(this), key.callees().stream().flatMap(Piece::all));
    }

    byte[] bytes() {
        return key.bytes().array().clone();
    }

    int codeLength() {
        return ClassFile.of()
                .parse(bytes())
                .methods()
                .getFirst()
                .findAttribute(Attributes.code())
                .orElseThrow()
                .codeLength();
    }
}
