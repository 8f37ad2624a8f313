package dev.isomer.compiler.testing;

import dev.isomer.compiler.launch.Backend;
import dev.isomer.compiler.targets.Backends;
import java.util.ArrayList;
import java.util.List;

/** The targets that tests compare with the interpreter. */
public final class Targets {
    private Targets() {}

    /**
     * Returns every usable target but {@code reference}. Where the CPU lacks AVX-512, or {@code -Disomer.emulate=true}
     * is given, {@link EmulatedAvx512} stands in for {@code avx512} if it can run.
     */
    public static List<Backend> underTest() {
        List<Backend> targets = new ArrayList<>();
        for (Backend backend : Backends.ALL) {
            boolean emulated = backend.name().equals("avx512")
                    && (Boolean.getBoolean("isomer.emulate")
                            || backend.unavailable().isPresent());
            Backend target = emulated ? EmulatedAvx512.INSTANCE : backend;
            if (!target.name().equals("reference") && target.unavailable().isEmpty()) {
                targets.add(target);
            }
        }
        return List.copyOf(targets);
    }

    /** Returns the interpreter. */
    public static Backend reference() {
        return Backends.named("reference");
    }
}
