package dev.isomer.compiler.jvm;

import dev.isomer.compiler.ir.Routine;
import dev.isomer.compiler.launch.Code;
import dev.isomer.compiler.launch.Frame;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.lang.classfile.Attributes;
import java.lang.classfile.ClassFile;
import java.lang.classfile.MethodModel;
import java.lang.constant.ClassDesc;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.Optional;

/** A routine as a hidden class, which is unloaded with its kernel. */
final class KernelClass implements Code {
    static final ClassDesc SELF = ClassDesc.of(KernelClass.class.getPackageName() + ".Kernel");

    /** HotSpot compiles no method that is longer. */
    private static final int HUGE_METHOD = 8000;

    private static final MethodType PHASE =
            MethodType.methodType(void.class, MemorySegment[].class, long[].class, long.class);

    private final byte[] bytes;
    private final List<MethodHandle> phases = new ArrayList<>();

    KernelClass(Routine routine, int lanes) {
        Deque<Method> pending = new ArrayDeque<>();
        for (Routine.Phase phase : routine.phases()) {
            pending.add(new Method("phase" + pending.size(), List.of(phase.block()), phase.body()));
        }
        try {
            bytes = ClassFile.of().build(SELF, type -> {
                while (!pending.isEmpty()) {
                    Method method = pending.remove();
                    type.withMethodBody(
                            method.name(),
                            method.type(),
                            ClassFile.ACC_STATIC,
                            code -> new MethodWriter(code, method, lanes, pending).write());
                }
            });
        } catch (IllegalArgumentException tooLong) {
            throw new IsomerException(
                    Reason.TOO_LONG,
                    "a register tile of " + routine.name() + " is too large for the JVM: unroll less",
                    tooLong);
        }
        try {
            MethodHandles.Lookup lookup = MethodHandles.lookup().defineHiddenClass(bytes, true);
            for (int phase = 0; phase < routine.phases().size(); phase++) {
                phases.add(lookup.findStatic(lookup.lookupClass(), "phase" + phase, PHASE));
            }
        } catch (ReflectiveOperationException failure) {
            throw new LinkageError("the class of " + routine.name() + " did not load", failure);
        }
    }

    @Override
    public void run(int phase, Frame frame, int worker, int range, long end) {
        MemorySegment[] memory = Arrays.copyOf(frame.operands(), frame.operands().length + 2);
        memory[memory.length - 2] = frame.launchScratch();
        memory[memory.length - 1] = frame.workerScratch(worker);
        try {
            for (long block = frame.ticket(range); block < end; block = frame.ticket(range)) {
                if (frame.claim(range, block)) {
                    phases.get(phase).invokeExact(memory, frame.arguments(), block);
                }
            }
        } catch (RuntimeException | Error unchecked) {
            throw unchecked;
        } catch (Throwable impossible) {
            throw new AssertionError(impossible);
        }
    }

    @Override
    public byte[] bytes() {
        return bytes.clone();
    }

    @Override
    public Optional<String> handicap() {
        for (MethodModel method : ClassFile.of().parse(bytes).methods()) {
            int length = method.findAttribute(Attributes.code()).orElseThrow().codeLength();
            if (length > HUGE_METHOD) {
                return Optional.of("a register tile takes " + length
                        + " bytes of bytecode, and HotSpot compiles at most " + HUGE_METHOD);
            }
        }
        return Optional.empty();
    }
}
