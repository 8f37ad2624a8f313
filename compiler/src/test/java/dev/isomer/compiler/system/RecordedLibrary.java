package dev.isomer.compiler.system;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;

/** A system's library that has only the functions that a test gives it, and records their calls. */
@SuppressWarnings("restricted")
final class RecordedLibrary implements SystemLibrary {
    /** What a test's allocator returns. An address in it is recorded as {@code page+OFFSET}, and any other as {@code &}. */
    final MemorySegment page = Arena.ofAuto().allocate(4096);

    final List<String> calls = new ArrayList<>();
    private final Map<String, ToLongFunction<long[]>> functions = new HashMap<>();

    static MemorySegment at(long address) {
        return MemorySegment.ofAddress(address).reinterpret(1 << 16);
    }

    RecordedLibrary with(String function, ToLongFunction<long[]> body) {
        functions.put(function, body);
        return this;
    }

    RecordedLibrary with(String function, long result) {
        return with(function, _ -> result);
    }

    RecordedLibrary withMmap() {
        return with("mmap", page.address()).with("mprotect", 0).with("munmap", 0);
    }

    @Override
    public boolean has(String function) {
        return functions.containsKey(function);
    }

    @Override
    public long callHolding(MemorySegment held, String function, long... arguments) {
        calls.add(
                Arrays.stream(arguments).mapToObj(this::shown).collect(Collectors.joining(", ", function + "(", ")")));
        return functions
                .getOrDefault(function, _ -> {
                    throw new AssertionError("there is no " + function);
                })
                .applyAsLong(arguments);
    }

    private String shown(long argument) {
        long offset = argument - page.address();
        if (offset >= 0 && offset < page.byteSize()) {
            return offset == 0 ? "page" : "page+" + offset;
        }
        return argument > 1 << 20
                ? "&"
                : argument > 0xfff ? "0x" + Long.toHexString(argument) : Long.toString(argument);
    }
}
