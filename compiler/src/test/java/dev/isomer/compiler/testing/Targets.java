package dev.isomer.compiler.testing;

import dev.isomer.compiler.launch.Backend;
import dev.isomer.compiler.targets.Backends;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** The targets that tests compare with the interpreter. */
public final class Targets {
    private static final String NAMED = System.getProperty("isomer.target");

    /** With {@code -Disomer.neon=NEOVERSE_N1}, or another {@link EmulatedNeon.Core}, every test runs on that too. */
    private static final List<EmulatedNeon> NEON = Stream.ofNullable(System.getProperty("isomer.neon"))
            .map(core -> EmulatedNeon.orSkip(EmulatedNeon.Core.valueOf(core)))
            .toList();

    static {
        NEON.forEach(neon -> Runtime.getRuntime().addShutdownHook(new Thread(neon::close)));
    }

    private Targets() {}

    /** Returns the target that {@code -Disomer.target} names, or else the default one. */
    public static Backend chosen() {
        return NAMED == null ? Backends.best() : Backends.named(NAMED);
    }

    /**
     * Returns every usable target but {@code reference}. Where the CPU lacks AVX-512, or {@code -Disomer.emulate=true}
     * is given, {@link EmulatedAvx512} stands in for {@code avx512} if it can run. With {@code -Disomer.target=NAME} it
     * returns that target alone, and fails if it is not usable.
     */
    public static List<Backend> underTest() {
        if (NAMED != null) {
            return List.of(Backends.named(NAMED));
        }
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
        targets.addAll(NEON);
        return List.copyOf(targets);
    }

    /** Returns the interpreter. */
    public static Backend reference() {
        return Backends.named("reference");
    }
}
