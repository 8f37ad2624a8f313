package dev.isomer.compiler.x86;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import org.jspecify.annotations.Nullable;

/** Runs Java code inside a native call: the JDK has no other way to keep an arena from being closed for a while. */
@SuppressWarnings("restricted")
final class Upcall {
    private static final ScopedValue<Upcall> CURRENT = ScopedValue.newInstance();
    private static final MemorySegment STUB = stub();

    private final Runnable work;
    private @Nullable Throwable thrown;

    private Upcall(Runnable work) {
        this.work = work;
    }

    private static MemorySegment stub() {
        try {
            return Linker.nativeLinker()
                    .upcallStub(
                            MethodHandles.lookup().findStatic(Upcall.class, "enter", MethodType.methodType(void.class)),
                            FunctionDescriptor.ofVoid(),
                            Arena.ofAuto());
        } catch (ReflectiveOperationException impossible) {
            throw new LinkageError("Upcall.enter is missing", impossible);
        }
    }

    /** Runs {@code work} on this thread, while no segment of {@code guards} can be closed. */
    static void run(MemorySegment[] guards, Runnable work) {
        Upcall call = new Upcall(work);
        ScopedValue.where(CURRENT, call).run(() -> Linux.call(STUB, 0, 0, 0, 0, 0, 0, guards));
        if (call.thrown instanceof Error error) {
            throw error;
        } else if (call.thrown != null) {
            throw call.thrown instanceof RuntimeException unchecked
                    ? unchecked
                    : new IllegalStateException(call.thrown);
        }
    }

    /** Anything that it threw would end the JVM. */
    @SuppressWarnings("UnusedMethod") // The stub calls it.
    private static void enter() {
        Upcall call = CURRENT.get();
        try {
            call.work.run();
        } catch (Throwable failure) {
            call.thrown = failure;
        }
    }
}
