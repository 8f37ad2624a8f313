package dev.isomer.compiler.x86;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.isomer.compiler.Algorithm;
import dev.isomer.compiler.Axis;
import dev.isomer.compiler.ElementType;
import dev.isomer.compiler.Expr;
import dev.isomer.compiler.Input;
import dev.isomer.compiler.LoopSchedule;
import dev.isomer.compiler.call.CompiledKernel;
import dev.isomer.compiler.call.Launch;
import dev.isomer.compiler.gpu.Driver;
import dev.isomer.compiler.ir.Routine;
import dev.isomer.compiler.launch.Backend;
import dev.isomer.compiler.launch.Operand;
import dev.isomer.compiler.lower.Lowering;
import dev.isomer.compiler.schedule.Nests;
import dev.isomer.compiler.system.OperatingSystem;
import dev.isomer.compiler.system.OperatingSystem.CallingConvention;
import dev.isomer.compiler.testing.AwkwardValues;
import dev.isomer.compiler.testing.Targets;
import dev.isomer.runtime.Schedule;
import dev.isomer.runtime.TraceSink;
import java.io.File;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class WindowsCodeTest {
    private static final int LENGTH = 200;

    /** Bytes of vectors that are live at once: within a page, over several, and more than the stack may hold. */
    private static final List<Integer> LIVE_BYTES = List.of(128, 14 << 10, 40 << 10);

    /** A kernel that needs each of many values twice, and a copy of its input in the worker's scratch. */
    private record Spilling(Algorithm algorithm, LoopSchedule loops) {
        static Spilling of(Isa isa, int liveBytes) {
            Axis i = Axis.of("i", LENGTH);
            Expr x = Input.f32("x", i).at(i);
            List<Expr> values = IntStream.range(0, liveBytes / isa.vectorBytes())
                    .mapToObj(j -> x.mul(1.5f + j))
                    .toList();
            Expr total = sum(values);
            Algorithm y = Algorithm.of(
                    "y", List.of(i), sum(values.stream().map(total::mul).toList()));
            return new Spilling(
                    y,
                    LoopSchedule.of(y)
                            .tile("i", isa.lanes())
                            .parallel("i_tile")
                            .vectorize("i_lane", isa.lanes())
                            .pack("x", "i_tile", "i_lane")
                            .computeAt("x_packed", "i_tile"));
        }

        private static Expr sum(List<Expr> terms) {
            int half = terms.size() / 2;
            return half == 0
                    ? terms.getFirst()
                    : sum(terms.subList(0, half)).add(sum(terms.subList(half, terms.size())));
        }

        Routine routine(Isa isa) {
            return Lowering.lower((Nests) loops, isa);
        }

        Launch bind(Backend target, MemorySegment x, MemorySegment y) {
            return new CompiledKernel(algorithm, loops, target, TraceSink.none())
                    .bind(List.of(operand(x), operand(y)), Map.of());
        }

        private static Operand operand(MemorySegment memory) {
            return new Operand(memory, ElementType.F32, new long[] {LENGTH}, new long[] {1});
        }
    }

    @ParameterizedTest
    @EnumSource
    void aFrameIsProbedAndBoundedAndRestoresTheCallersRegisters(Isa isa) {
        for (int live : LIVE_BYTES) {
            Routine routine = Spilling.of(isa, live).routine(isa);
            MachineCode code = new MachineCode(routine, isa, CallingConvention.WINDOWS);
            boolean inScratch = live > WindowsImage.MAX_STACK_BYTES;
            assertThat(code.routine().workerBytes().low()
                            - routine.workerBytes().low())
                    .isBetween(inScratch ? live - 4096L : 0, inScratch ? live + 4096L : 0);
            for (int misalignment : List.of(0, 16, 288, 4080)) {
                assertThat(new StackWalk(misalignment).run(code.bytes(), 1L << 32, code.entry(0), _ -> {}))
                        .isBetween(inScratch ? 0 : live - 4096L, inScratch ? 1024 : live + 4096L);
            }
        }
    }

    /** What runs on Windows. */
    static final class Child {
        private static final Driver KERNEL32 = Driver.load("", "kernel32");

        private Child() {}

        static void main(String[] folder) throws IOException {
            for (Isa isa : Isa.values()) {
                Backend target = isa == Isa.AVX2 ? X86Backend.avx2() : X86Backend.avx512();
                for (int live : LIVE_BYTES) {
                    Spilling kernel = Spilling.of(isa, live);
                    unwinds(new MachineCode(kernel.routine(isa), isa, CallingConvention.WINDOWS));
                    if (isa == Isa.AVX2 || target.unavailable().isEmpty()) {
                        computes(kernel, target, Path.of(folder[0], isa + "-" + live));
                    }
                }
            }
            OperatingSystem system = OperatingSystem.host();
            assertThat(system.cacheBytes(1)).isBetween(16L << 10, system.cacheBytes(2));
            System.out.println("passed on " + system.name());
        }

        private static void computes(Spilling kernel, Backend target, Path file) throws IOException {
            float[] values = AwkwardValues.floats(1, LENGTH, 0);
            try (Arena arena = Arena.ofShared()) {
                MemorySegment x = arena.allocateFrom(JAVA_FLOAT, values);
                MemorySegment expected = arena.allocate(JAVA_FLOAT, LENGTH);
                kernel.bind(Targets.reference(), x, expected).run(Schedule.sequential(), TraceSink.none());
                for (boolean heap : List.of(false, true)) {
                    MemorySegment y =
                            heap ? MemorySegment.ofArray(new float[LENGTH]) : arena.allocate(JAVA_FLOAT, LENGTH);
                    kernel.bind(target, heap ? MemorySegment.ofArray(values) : x, y)
                            .run(Schedule.hardware(), TraceSink.none());
                    assertThat(y.mismatch(expected)).isEqualTo(-1);
                }
                try (FileChannel channel = FileChannel.open(Files.write(file, x.toArray(JAVA_BYTE)))) {
                    MemorySegment mapped = channel.map(FileChannel.MapMode.READ_ONLY, 0, x.byteSize(), arena);
                    assertThat(kernel.bind(target, mapped, expected).obstacle(0, 1))
                            .startsWith("it is a mapped file");
                }
            }
        }

        /** Has Windows unwind from every instruction to the caller. */
        private static void unwinds(MachineCode code) {
            MemorySegment base = Arena.ofAuto().allocate(JAVA_LONG);
            MemorySegment unused = Arena.ofAuto().allocate(JAVA_LONG);
            MemorySegment copy = Arena.ofAuto().allocate(StackWalk.CONTEXT_BYTES, 16);
            long address;
            try (Arena arena = Arena.ofConfined()) {
                address = OperatingSystem.host()
                        .executable(arena, code.bytes(), code.unwindEntries())
                        .address();
                StackWalk walk = new StackWalk(16);
                walk.run(code.bytes(), address, code.entry(0), context -> {
                    copy.copyFrom(context);
                    for (int frames = 0; frames < 2; frames++) {
                        long ip = copy.get(JAVA_LONG, StackWalk.RIP);
                        long entry = KERNEL32.handle("RtlLookupFunctionEntry", ip, base, 0L);
                        if (entry != 0) {
                            KERNEL32.handle(
                                    "RtlVirtualUnwind", 0, base.get(JAVA_LONG, 0), ip, entry, copy, unused, unused, 0L);
                        }
                    }
                    walk.assertIsCallers(copy);
                });
            }
            assertThat(KERNEL32.handle("RtlLookupFunctionEntry", address + code.entry(0), base, 0L))
                    .isZero();
        }
    }

    @Test
    void onWindowsKernelsUnwindFromEveryInstructionAndGiveTheInterpretersBits(@TempDir Path folder) throws Exception {
        assumeTrue(X86Backend.avx2().unavailable().isEmpty(), "this machine does not run avx2");
        if (OperatingSystem.host().convention() == CallingConvention.WINDOWS) {
            Child.main(new String[] {folder.toString()});
            return;
        }
        String caches = Objects.requireNonNullElse(System.getenv("XDG_CACHE_HOME"), System.getenv("HOME") + "/.cache");
        String platforms = Objects.requireNonNullElse(System.getenv("PLATFORM_CACHE"), caches + "/isomer-platforms");
        assumeTrue(Files.exists(Path.of(platforms, "windows", "ready")), "scripts/on-windows has not set up Wine");
        Path log = folder.resolve("log");
        Process child = new ProcessBuilder(
                        Path.of(System.getProperty("isomer.root", ".."), "scripts", "on-windows")
                                .toString(),
                        "--enable-native-access=ALL-UNNAMED",
                        "-XX:TieredStopAtLevel=1",
                        "-cp",
                        System.getProperty("java.class.path").replace(File.pathSeparatorChar, ';'),
                        Child.class.getName(),
                        folder.toString())
                .redirectErrorStream(true)
                .redirectOutput(log.toFile())
                .start();
        int status = child.waitFor();
        assertThat(new String(Files.readAllBytes(log), UTF_8)).contains("passed on Windows");
        assertThat(status).isZero();
    }
}
