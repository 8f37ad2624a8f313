import dev.isomer.compiler.cuda.CudaBackend;
import dev.isomer.compiler.gpu.GpuBackend;
import dev.isomer.compiler.ir.Machine;
import dev.isomer.compiler.jvm.JvmBackend;
import dev.isomer.compiler.launch.Backend;
import dev.isomer.compiler.launch.Binding;
import dev.isomer.compiler.launch.Executable;
import dev.isomer.compiler.lower.Lowering;
import dev.isomer.compiler.opencl.OpenClBackend;
import dev.isomer.compiler.schedule.Nests;
import dev.isomer.compiler.x86.Isa;
import dev.isomer.compiler.x86.MachineCode;
import dev.isomer.compiler.x86.X86Backend;
import dev.isomer.models.TextModel;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Schedule;
import dev.isomer.tensor.Context;
import java.lang.foreign.Arena;
import java.lang.reflect.Method;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import java.util.zip.CRC32;
import org.apache.commons.io.file.PathUtils;

/**
 * Prints a line for each kernel of some corpora: what it is, a tab, and a digest of its code. {@code compare-code} runs it
 * on the classes and tests of each build. As a target, it plans as another does and runs nothing, so it needs no device.
 */
final class CodeDigests implements Backend {
    private static final int FUZZ_CASES = 200;

    private final Backend target;
    private volatile String source = "";

    private CodeDigests(String name) {
        target = Stream.of(X86Backend.avx512(), X86Backend.avx2(), JvmBackend.preferred(), JvmBackend.scalar(),
                        OpenClBackend.INSTANCE, CudaBackend.INSTANCE)
                .filter(backend -> backend.name().equals(name))
                .findFirst()
                .orElseThrow(() -> new IllegalArgumentException("there is no back end named " + name));
    }

    public static void main(String[] arguments) throws Exception {
        for (String name : arguments[1].split(",")) {
            CodeDigests digests = new CodeDigests(name);
            try (Schedule.Dedicated two = Schedule.dedicated(2);
                    Context context = Context.builder().target(digests).schedule(two).build()) {
                for (String corpus : arguments[0].split(",")) {
                    switch (corpus) {
                        case "ops" -> digests.ops(context);
                        case "models" -> digests.models(context);
                        case "fuzz" -> digests.fuzz();
                        default -> throw new IllegalArgumentException("there is no corpus named " + corpus);
                    }
                }
            }
        }
    }

    /** Calls a method of a test, which is seldom public: a static one if {@code owner} is a name under dev.isomer. */
    private static Object call(Object owner, String name, Object... arguments) throws Exception {
        Class<?> type = owner instanceof String named ? Class.forName("dev.isomer." + named) : owner.getClass();
        Method method = Arrays.stream(type.getDeclaredMethods())
                .filter(any -> any.getName().equals(name) && any.getParameterCount() == arguments.length)
                .findFirst()
                .orElseThrow(() -> new NoSuchMethodException(type.getName() + "." + name));
        method.setAccessible(true);
        return method.invoke(owner, arguments);
    }

    private void ops(Context context) throws Exception {
        for (Object op : (List<?>) call("tensor.harness.OpHarness", "cases")) {
            source = "op " + op;
            try (Arena arena = Arena.ofShared()) {
                call(call(op, "body"), "apply", context, context, call(op, "make", arena, false));
            }
        }
    }

    private void models(Context context) throws Exception {
        Path folder = Files.createTempDirectory("isomer-code");
        try {
            for (Object file : List.of(
                    call("models.SeededModel", "write", "llama3", folder),
                    call("models.SeededModel", "writeQuantized", folder))) {
                source = file.equals(folder) ? "float model" : "quantized model";
                try (TextModel model = TextModel.builder().context(context).load((Path) file)) {
                    call("models.SameBitsTest", "digest", model, 70, 3);
                }
            }
        } finally {
            PathUtils.deleteDirectory(folder);
        }
    }

    private void fuzz() throws Exception {
        for (long seed = 0; seed < FUZZ_CASES; seed++) {
            source = "fuzz " + seed;
            compile((Nests) call(call("compiler.fuzz.Case", "of", seed), "loops"));
        }
    }

    private static String digest(byte[] bytes) {
        CRC32 sum = new CRC32();
        sum.update(bytes);
        return "%08x".formatted(sum.getValue());
    }

    private static String digest(Object text) {
        return digest(text.toString().getBytes(StandardCharsets.UTF_8));
    }

    private String codeDigest(Nests loops) {
        try {
            return switch (target) {
                case GpuBackend gpu -> digest(gpu.source(Lowering.lower(loops, gpu), loops.definition().operands().size()));
                case X86Backend _ ->
                    digest(new MachineCode(Lowering.lower(loops, machine()), name().equals("avx2") ? Isa.AVX2 : Isa.AVX512).bytes());
                default -> digest(target.compile(loops).code());
            };
        } catch (IsomerException refusal) {
            return "refused as " + refusal.reason();
        }
    }

    /** A kernel is known by its equations and its steps, so one that is planned anew is removed and added. */
    @Override
    public Executable compile(Nests loops) {
        System.out.println(name() + ", " + source + ": " + loops.definition().name() + " (algorithm "
                + digest(loops.definition()) + ", steps " + digest(loops.steps()) + ")\t" + codeDigest(loops));
        return new Executable() {
            @Override
            public Prepared prepare(Binding binding) {
                return (_, _) -> 1;
            }

            @Override
            public byte[] code() {
                return new byte[0];
            }
        };
    }

    @Override
    public String name() {
        return target.name();
    }

    @Override
    public String description() {
        return target.description();
    }

    @Override
    public Optional<String> unavailable() {
        return Optional.empty();
    }

    @Override
    public Machine machine() {
        return target.machine();
    }

    public int lanes() {
        return machine().lanes();
    }

    public int registers() {
        return machine().registers();
    }
}
