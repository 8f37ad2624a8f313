package dev.isomer.compiler.system;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.lang.foreign.Arena;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/** The C library and some others. It asks for native access only when it is used. */
@SuppressWarnings("restricted")
final class LinkedLibrary implements SystemLibrary {
    private final List<String> others;
    private final Map<String, Optional<MemorySegment>> functions = new ConcurrentHashMap<>();

    LinkedLibrary(String... others) {
        this.others = List.of(others);
    }

    static void requireNativeAccess() {
        try {
            var _ = MemorySegment.NULL.reinterpret(0);
        } catch (IllegalCallerException denied) {
            Module module = LinkedLibrary.class.getModule();
            throw new IsomerException(
                    Reason.UNSUPPORTED,
                    "native access is denied, which --enable-native-access="
                            + (module.isNamed() ? module.getName() : "ALL-UNNAMED") + " would allow");
        }
    }

    private Optional<MemorySegment> find(String function) {
        Optional<MemorySegment> found = functions.get(function);
        if (found != null) {
            return found;
        }
        requireNativeAccess();
        found = Linker.nativeLinker().defaultLookup().find(function);
        for (int i = 0; found.isEmpty() && i < others.size(); i++) {
            try {
                found = SymbolLookup.libraryLookup(others.get(i), Arena.global())
                        .find(function);
            } catch (IllegalArgumentException _) {
                // A library that is not installed has no functions.
            }
        }
        functions.put(function, found);
        return found;
    }

    @Override
    public boolean has(String function) {
        return find(function).isPresent();
    }

    @Override
    public long callHolding(MemorySegment held, String function, long... arguments) {
        Optional<MemorySegment> address = find(function);
        if (address.isEmpty()) {
            throw new IsomerException(Reason.UNSUPPORTED, "the system has no function " + function);
        }
        long[] a = Arrays.copyOf(arguments, 6);
        return NativeCall.call(address.get(), a[0], a[1], a[2], a[3], a[4], a[5], new MemorySegment[] {held});
    }
}
