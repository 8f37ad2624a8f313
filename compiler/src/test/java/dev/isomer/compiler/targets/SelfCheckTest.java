package dev.isomer.compiler.targets;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.github.icedland.iced.x86.Instruction;
import com.github.icedland.iced.x86.Mnemonic;
import com.github.icedland.iced.x86.dec.ByteArrayCodeReader;
import com.github.icedland.iced.x86.dec.Decoder;
import dev.isomer.compiler.check.SelfCheck;
import dev.isomer.compiler.cuda.InterpretedCuda;
import dev.isomer.compiler.gpu.Device;
import dev.isomer.compiler.gpu.GpuBackend;
import dev.isomer.compiler.ir.Machine;
import dev.isomer.compiler.ir.Routine;
import dev.isomer.compiler.jvm.JvmBackend;
import dev.isomer.compiler.launch.Backend;
import dev.isomer.compiler.launch.BlockExecutable;
import dev.isomer.compiler.launch.Executable;
import dev.isomer.compiler.lower.Lowering;
import dev.isomer.compiler.machine.CriticalCall;
import dev.isomer.compiler.machine.NativeCode;
import dev.isomer.compiler.schedule.Nests;
import dev.isomer.compiler.testing.OpenClTarget;
import dev.isomer.compiler.testing.Targets;
import dev.isomer.compiler.x86.Isa;
import dev.isomer.compiler.x86.MachineCode;
import dev.isomer.compiler.x86.X86Backend;
import dev.isomer.runtime.TraceEvent;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class SelfCheckTest {
    static List<Backend> targets() {
        return Targets.underTest();
    }

    @ParameterizedTest
    @MethodSource("targets")
    void aSoundTargetPasses(Backend target) {
        assertThat(new SelfChecked(target).unavailable()).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 3})
    void anInterruptDoesNotFailTheCheckAndIsKept(int kernel) {
        Backend sound = Targets.chosen();
        AtomicInteger compiled = new AtomicInteger();
        Backend interrupting = (Backend) Proxy.newProxyInstance(
                Backend.class.getClassLoader(), new Class<?>[] {Backend.class}, (_, method, arguments) -> {
                    if (method.getName().equals("compile") && compiled.incrementAndGet() == kernel) {
                        Thread.currentThread().interrupt();
                    }
                    return method.invoke(sound, arguments);
                });

        Optional<String> reason = new SelfChecked(interrupting).unavailable();
        assertThat(Thread.interrupted()).isTrue();
        assertThat(reason).isEmpty();
        assertThat(compiled)
                .as("the six kernels, after those of the stopped check")
                .hasValue(kernel + 6);
    }

    @Test
    void theGpusSourcesPass() {
        assertThat(SelfCheck.quick(OpenClTarget.orSkip())).isEmpty();
        assertThat(SelfCheck.quick(new InterpretedCuda())).isEmpty();
    }

    static Stream<Arguments> damages() {
        return Stream.of(
                Arguments.of(Mnemonic.VSUBPS, 0x58, "32-bit arithmetic", "sub of F32"),
                Arguments.of(Mnemonic.VSUBPD, 0x58, "64-bit arithmetic", "sub of F64"),
                Arguments.of(Mnemonic.VPMOVSXBD, 0x31, "loads", "loads"),
                Arguments.of(Mnemonic.VPMADDUBSW, 0x01, "32-bit arithmetic", "products of bytes"));
    }

    @ParameterizedTest
    @MethodSource("damages")
    void aWrongOpcodeDowngradesToBytecode(int mnemonic, int opcode, String quickly, String fully) {
        assumeTrue(X86Backend.avx2().unavailable().isEmpty(), "the damaged code is for AVX2");
        Backend damaged = new SelfChecked(new Damaged(mnemonic, (byte) opcode));

        TraceEvent.Downgrade downgrade =
                Backends.failedCheck(List.of(damaged, JvmBackend.scalar())).orElseThrow();
        assertThat(downgrade.effective()).isEqualTo("jvm-scalar");
        assertThat(downgrade.reason())
                .startsWith("avx2 cannot be used: it failed its self-check (" + quickly + ": y[")
                .contains("isomer doctor --check");
        assertThatThrownBy(() -> Backends.usable(damaged)).hasMessageContaining("failed its self-check");
        assertThat(Backends.check(damaged).orElseThrow().differences()).anyMatch(line -> line.startsWith(fully));
    }

    @Test
    void aGpuThatRoundsAStoredProductOnceFails() {
        assertThat(SelfCheck.quick(new Fusing(OpenClTarget.orSkip())))
                .contains("narrowing stores: half[0] is 0x3f802000, and should be 0x3f800000");
    }

    @Test
    void aCheckedBackEndPassesOnEveryCall() {
        List<String> own = Arrays.stream(SelfChecked.class.getDeclaredMethods())
                .map(Method::getName)
                .toList();
        assertThat(Arrays.stream(Backend.class.getDeclaredMethods())
                        .filter(method -> !method.isSynthetic() && !Modifier.isStatic(method.getModifiers()))
                        .map(Method::getName)
                        .filter(name -> !own.contains(name)))
                .containsExactlyInAnyOrder(
                        "requireAvailable", "emitsCode", "dotsBytes", "dotsShorts", "dotsSignedBytes");
    }

    /** AVX2 with one instruction's opcode replaced, wherever it occurs. */
    private record Damaged(int mnemonic, byte opcode) implements Backend {
        @Override
        public Executable compile(Nests schedule) {
            Routine routine = Lowering.lower(schedule, machine());
            MachineCode code = new MachineCode(routine, Isa.AVX2);
            List<Integer> entries = IntStream.range(0, routine.phases().size())
                    .mapToObj(code::entry)
                    .toList();
            byte[] bytes = code.bytes();
            ByteArrayCodeReader reader = new ByteArrayCodeReader(code.bytes());
            reader.setPosition(entries.getFirst());
            Decoder decoder = new Decoder(64, reader);
            while (reader.canReadByte()) {
                int start = reader.getPosition();
                Instruction instruction = decoder.decode();
                if (instruction.getMnemonic() == mnemonic) {
                    // The opcode follows a VEX prefix of two or three bytes.
                    bytes[start + (bytes[start] == (byte) 0xc5 ? 2 : 3)] = opcode;
                }
            }
            return new BlockExecutable(
                    schedule, routine, new NativeCode(bytes, entries, new CriticalCall(() -> new byte[0]), null), this);
        }

        @Override
        public String name() {
            return "avx2";
        }

        @Override
        public String description() {
            return "damaged";
        }

        @Override
        public Optional<String> unavailable() {
            return Optional.empty();
        }

        @Override
        public Machine machine() {
            return Isa.AVX2;
        }
    }

    /** OpenCL that stores the exact product, as {@code v_fma_mixlo_f16} does. */
    private static final class Fusing extends GpuBackend {
        private static final Pattern STORED_PRODUCT =
                Pattern.compile("float (f\\d+) = (f\\d+) \\* (f\\d+);\\s+vstore_half_rte\\([^,]*\\b\\1\\b[^,]*,");

        private final GpuBackend sound;

        Fusing(GpuBackend sound) {
            this.sound = sound;
        }

        @Override
        public String source(Routine routine, int operands) {
            Matcher stores = STORED_PRODUCT.matcher(sound.source(routine, operands));
            return stores.replaceAll("vstore_half_rte((double) $2 * (double) $3,");
        }

        @Override
        protected Device open() {
            return sound.device();
        }

        @Override
        public List<Listing> devices() {
            return sound.devices();
        }

        @Override
        public String name() {
            return sound.name();
        }

        @Override
        public String description() {
            return sound.description();
        }
    }
}
