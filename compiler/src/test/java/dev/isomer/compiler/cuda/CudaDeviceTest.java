package dev.isomer.compiler.cuda;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.abort;

import dev.isomer.compiler.gpu.Device;
import dev.isomer.compiler.gpu.Driver;
import dev.isomer.compiler.gpu.GpuBackend;
import dev.isomer.compiler.targets.Backends;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.LongStream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The calls to the driver, against {@code mock-libcuda.c}. Each test loads a copy of its own. */
class CudaDeviceTest {
    private static final int[] THREADS = {32, 4, 2};
    private static final int ILLEGAL_ADDRESS = 700;

    @TempDir
    static Path folder;

    private final Arena arena = Arena.ofAuto();
    private Driver mock;

    @BeforeAll
    static void build() {
        Path source = Path.of(
                System.getProperty("isomer.root", ".."),
                "compiler/src/test/resources/dev/isomer/compiler/cuda/mock-libcuda.c");
        try {
            Process gcc = new ProcessBuilder(
                            "gcc",
                            "-shared",
                            "-fPIC",
                            "-Wall",
                            "-Werror",
                            "-pthread",
                            "-o",
                            folder.resolve("mock.so").toString(),
                            source.toString())
                    .redirectError(ProcessBuilder.Redirect.INHERIT)
                    .start();
            assertThat(gcc.onExit().join().exitValue()).isZero();
        } catch (IOException absent) {
            abort("gcc does not start: " + absent.getMessage());
        }
    }

    @BeforeEach
    void load() throws IOException {
        Path copy = Files.createTempDirectory(folder, "copy").resolve("mock.so");
        mock = Driver.load("", Files.copy(folder.resolve("mock.so"), copy).toString());
    }

    @AfterEach
    void theDriverWasNotAbused() {
        assertThat(mock.status("mockAbuses")).isZero();
    }

    private Device open() {
        CudaDriver driver = new CudaDriver(mock);
        return new CudaDevice(driver, driver.choose(""));
    }

    private void fail(String function, int status) {
        mock.status("mockFail", arena.allocateFrom(function), status);
    }

    private static void assertRefuses(ThrowingCallable call, Reason reason, String... words) {
        assertThatThrownBy(call)
                .hasMessageContainingAll(words)
                .isInstanceOfSatisfying(
                        IsomerException.class,
                        refusal -> assertThat(refusal.reason()).isEqualTo(reason));
    }

    /** Makes every kind of call, with memory that is confined to the calling thread. */
    private static void use(Device device, Device.Kernels kernels, long n) {
        try (Arena confined = Arena.ofConfined();
                Device.Memory out = device.allocate(64);
                Device.Memory all = device.allocate(80);
                Device.Memory none = device.allocate(0)) {
            MemorySegment host = confined.allocateFrom(JAVA_LONG, -n);
            device.write(host, all, 72);
            host.fill((byte) 0);
            kernels.launch(0, Integer.MAX_VALUE, THREADS, List.of(out, none), new long[] {n});
            device.copy(out, 0, all, 8, 64);
            MemorySegment back = confined.allocate(JAVA_LONG, 9);
            device.read(all, 8, back);
            assertThat(back.toArray(JAVA_LONG)).containsExactly(Integer.MAX_VALUE, 1, 1, 32, 4, 2, 0, n, -n);
        }
    }

    @Test
    void listsDevicesWithWhyTheyAreRefused() {
        assertThat(new CudaDriver(mock).devices())
                .containsExactly(
                        new GpuBackend.Listing(
                                0,
                                "Mock 0, compute capability 6.0, 10240 MiB",
                                Optional.of("it has no dp4a, which needs compute capability 6.1")),
                        new GpuBackend.Listing(
                                1,
                                "Mock 1, compute capability 6.1, 11264 MiB",
                                Optional.of("its compute mode is Prohibited")),
                        new GpuBackend.Listing(2, "Mock 2, compute capability 6.1, 12288 MiB", Optional.empty()),
                        new GpuBackend.Listing(3, "Mock 3, compute capability 12.0, 13312 MiB", Optional.empty()));
    }

    @Test
    void choosesTheFirstUsableDeviceOrTheOneNamed() {
        assertThat(open().name()).isEqualTo("Mock 2");
        assertThat(open().limits())
                .isEqualTo(new Device.Limits(1024, List.of(1000, 900, 64), 48 << 10, Integer.MAX_VALUE, 12L << 30));
        CudaDriver driver = new CudaDriver(mock);
        assertThat(driver.name(driver.choose(" 3 "))).isEqualTo("Mock 3");
        assertRefuses(() -> driver.choose("0"), Reason.UNSUPPORTED, "0 is Mock 0", "no dp4a");
        assertRefuses(() -> driver.choose("big"), Reason.INVALID_INPUT, "ISOMER_CUDA_DEVICE is \"big\"", "3 is Mock 3");
    }

    @Test
    void aDriverWithoutADeviceSaysSo() {
        fail("cuInit", 100);
        assertRefuses(this::open, Reason.UNSUPPORTED, "finds no GPU", "CUDA_VISIBLE_DEVICES");
    }

    @Test
    void cudaIsKnownByNameButIsNeverTheDefault() {
        assertThat(Backends.GPUS).contains(CudaBackend.INSTANCE);
        assertThat(Backends.ALL).doesNotContain(CudaBackend.INSTANCE);
    }

    @Test
    void commandsTakeEffectInOrderAndLeaveTheThreadAsItWas() {
        Device device = open();
        Device.Kernels kernels = device.load(".version", 1);
        assertThat(kernels.threads(0)).isEqualTo(384);
        use(device, kernels, 1L << 40);
        assertThat(mock.status("mockDepth")).isZero();
        assertThat(mock.status("mockAllocations")).isZero();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void manyThreadsShareADevice(boolean virtual) throws Exception {
        Device device = open();
        Device.Kernels kernels = device.load(".version", 1);
        try (ExecutorService threads =
                virtual ? Executors.newVirtualThreadPerTaskExecutor() : Executors.newFixedThreadPool(4)) {
            List<Future<?>> calls = new ArrayList<>();
            LongStream.range(1, 100).forEach(n -> calls.add(threads.submit(() -> use(device, kernels, n))));
            calls.add(threads.submit(
                    () -> assertRefuses(() -> device.allocate(1L << 40), Reason.OUT_OF_MEMORY, "no room")));
            for (Future<?> call : calls) {
                call.get();
            }
        } finally {
            Reference.reachabilityFence(kernels);
        }
        assertThat(mock.status("mockAllocations")).isZero();
    }

    @Test
    void runningOutOfMemoryLeavesTheDeviceUsable() {
        Device device = open();
        assertRefuses(
                () -> device.allocate(1L << 40),
                Reason.OUT_OF_MEMORY,
                "Mock 2 has no room for 1099511627776 more bytes");
        assertThat(mock.status("mockDepth")).isZero();
        use(device, device.load(".version", 1), 5);
    }

    @Test
    void aModuleThatDoesNotCompileComesWithTheLog() {
        Device device = open();
        assertRefuses(
                () -> device.load("nonsense", 1),
                Reason.UNSUPPORTED,
                "CUDA_ERROR_INVALID_PTX:\nline 1: cannot parse 'nonsense'");
        use(device, device.load(".version", 1), 5);
    }

    @Test
    void memoryIsFreedOnceAndAfterItsLaunches() {
        Device device = open();
        Device.Kernels kernels = device.load(".version", 1);
        Device.Memory out = device.allocate(64);
        assertThatThrownBy(() -> device.write(arena.allocate(8), out, 60))
                .isInstanceOf(IndexOutOfBoundsException.class);
        kernels.launch(0, 1, THREADS, List.of(out, out), new long[1]);
        out.close();
        out.close();
        assertThat(mock.status("mockAllocations")).isZero();
        assertRefuses(() -> kernels.launch(0, 1, THREADS, List.of(out, out), new long[1]), Reason.CLOSED, "freed");
    }

    @Test
    void aModuleIsUnloadedWhenUnreachableAndAfterItsLaunches() throws InterruptedException {
        Device device = open();
        Device.Memory out = device.allocate(64);
        device.load(".version", 1).launch(0, 1, THREADS, List.of(out, out), new long[1]);
        for (int tries = 0; tries < 200 && mock.status("mockModules") > 0; tries++) {
            System.gc();
            Thread.sleep(50);
        }
        assertThat(mock.status("mockModules")).isZero();
    }

    @Test
    void aFaultThatAFreeFindsIsReportedByEveryLaterCommand() {
        Device device = open();
        Device.Memory memory = device.allocate(8);
        fail("cuStreamSynchronize", ILLEGAL_ADDRESS);
        memory.close();
        fail("", 0);
        assertRefuses(
                device::finish,
                Reason.UNSUPPORTED,
                "until the process restarts",
                "CUDA_ERROR_ILLEGAL_ADDRESS (a bad access)");
        assertRefuses(() -> device.allocate(8), Reason.UNSUPPORTED, "CUDA_ERROR_ILLEGAL_ADDRESS");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "cuInit",
                "cuDeviceGetCount",
                "cuDeviceGet",
                "cuDeviceGetName",
                "cuDeviceTotalMem_v2",
                "cuDeviceGetAttribute",
                "cuDevicePrimaryCtxRetain",
                "cuCtxPushCurrent_v2",
                "cuCtxPopCurrent_v2",
                "cuStreamCreate",
                "cuStreamSynchronize",
                "cuMemAlloc_v2",
                "cuMemFree_v2",
                "cuMemcpyHtoDAsync_v2",
                "cuMemcpyDtoHAsync_v2",
                "cuMemcpyDtoDAsync_v2",
                "cuModuleLoadDataEx",
                "cuModuleGetFunction",
                "cuFuncGetAttribute",
                "cuLaunchKernel"
            })
    void everyStatusIsChecked(String function) {
        fail(function, 999);
        assertRefuses(
                () -> {
                    Device device = open();
                    use(device, device.load(".version", 1), 5);
                    device.finish();
                },
                Reason.UNSUPPORTED,
                function + " failed with the status 999");
    }
}
