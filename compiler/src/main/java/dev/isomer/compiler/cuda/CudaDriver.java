package dev.isomer.compiler.cuda;

import dev.isomer.compiler.gpu.Device;
import dev.isomer.compiler.gpu.Driver;
import dev.isomer.compiler.gpu.GpuBackend;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** NVIDIA's driver library: its statuses, and the devices that it reports. Nothing here needs a context. */
final class CudaDriver {
    /** The environment variable that chooses a device by its number. */
    static final String CHOICE = "ISOMER_CUDA_DEVICE";

    private static final int OUT_OF_MEMORY = 2;
    private static final int NO_DEVICE = 100;
    private static final int LAUNCH_OUT_OF_RESOURCES = 701;

    private static final int MAX_THREADS = 1;
    private static final List<Integer> MAX_SIDES = List.of(2, 3, 4);
    private static final int MAX_GRID_X = 5;
    private static final int MAX_SHARED_BYTES = 8;
    private static final int COMPUTE_MODE = 20;
    private static final int CAPABILITY_MAJOR = 75;
    private static final int CAPABILITY_MINOR = 76;
    private static final int MODE_PROHIBITED = 2;

    private static final int TEXT_BYTES = 256;

    private final Driver library;

    CudaDriver(Driver library) {
        this.library = library;
        int status = library.status("cuInit", 0);
        if (status == NO_DEVICE) {
            throw noDevice();
        }
        check("cuInit", status, "");
    }

    static CudaDriver installed() {
        String system = System.getProperty("os.name", "");
        if (system.startsWith("Mac")) {
            throw new IsomerException(Reason.UNSUPPORTED, "NVIDIA has no CUDA driver for macOS");
        }
        return new CudaDriver(Driver.load(
                "Install NVIDIA's driver; the CUDA toolkit is not needed.",
                system.startsWith("Windows") ? "nvcuda.dll" : "libcuda.so.1"));
    }

    private static IsomerException noDevice() {
        return new IsomerException(
                Reason.UNSUPPORTED,
                "NVIDIA's driver finds no GPU. Check nvidia-smi, and CUDA_VISIBLE_DEVICES if it is set.");
    }

    int status(String function, Object... arguments) {
        return library.status(function, arguments);
    }

    void call(String function, Object... arguments) {
        check(function, status(function, arguments), "");
    }

    /** Refuses unless the status is success. {@code detail} ends the message. */
    void check(String function, int status, String detail) {
        if (status != 0) {
            Reason reason = switch (status) {
                case OUT_OF_MEMORY -> Reason.OUT_OF_MEMORY;
                case LAUNCH_OUT_OF_RESOURCES -> Reason.LAUNCH_OVERFLOW;
                default -> Reason.UNSUPPORTED;
            };
            throw new IsomerException(
                    reason,
                    function + " failed with " + words("cuGetErrorName", status).orElse("the status " + status)
                            + words("cuGetErrorString", status)
                                    .map(text -> " (" + text + ")")
                                    .orElse("") + detail);
        }
    }

    @SuppressWarnings("restricted")
    private Optional<String> words(String function, int status) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment out = arena.allocate(ValueLayout.ADDRESS);
            return status(function, status, out) != 0
                            || out.get(ValueLayout.ADDRESS, 0).address() == 0
                    ? Optional.empty()
                    : Optional.of(out.get(ValueLayout.ADDRESS, 0)
                            .reinterpret(Integer.MAX_VALUE)
                            .getString(0));
        }
    }

    /** Calls a function that writes a handle or a size through its first parameter, which is left out here. */
    long result(String function, Object... rest) {
        return written(function, rest).get(ValueLayout.JAVA_LONG, 0);
    }

    /** The same, for a function that writes an int. */
    int number(String function, Object... rest) {
        return written(function, rest).get(ValueLayout.JAVA_INT, 0);
    }

    private MemorySegment written(String function, Object[] rest) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment out = arena.allocate(ValueLayout.JAVA_LONG);
            call(function, Stream.concat(Stream.of(out), Arrays.stream(rest)).toArray());
            return MemorySegment.ofArray(out.toArray(ValueLayout.JAVA_LONG));
        }
    }

    private int attribute(int device, int attribute) {
        return number("cuDeviceGetAttribute", attribute, device);
    }

    String name(int device) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment name = arena.allocate(TEXT_BYTES + 1);
            call("cuDeviceGetName", name, TEXT_BYTES, device);
            return name.getString(0);
        }
    }

    Device.Limits limits(int device) {
        return new Device.Limits(
                attribute(device, MAX_THREADS),
                MAX_SIDES.stream().map(side -> attribute(device, side)).toList(),
                attribute(device, MAX_SHARED_BYTES),
                attribute(device, MAX_GRID_X),
                result("cuDeviceTotalMem_v2", device));
    }

    List<GpuBackend.Listing> devices() {
        return IntStream.range(0, number("cuDeviceGetCount"))
                .mapToObj(this::listing)
                .toList();
    }

    private GpuBackend.Listing listing(int index) {
        int device = number("cuDeviceGet", index);
        int major = attribute(device, CAPABILITY_MAJOR);
        int minor = attribute(device, CAPABILITY_MINOR);
        Optional<String> refusal = Optional.empty();
        if (10 * major + minor < PtxSource.CAPABILITY) {
            refusal = Optional.of("it has no dp4a, which needs compute capability 6.1");
        } else if (attribute(device, COMPUTE_MODE) == MODE_PROHIBITED) {
            refusal = Optional.of("its compute mode is Prohibited");
        }
        return new GpuBackend.Listing(
                index,
                name(device) + ", compute capability " + major + "." + minor + ", "
                        + (limits(device).memoryBytes() >> 20) + " MiB",
                refusal);
    }

    /** Returns the handle of the device with this number, or of the first usable one if {@code choice} is blank. */
    int choose(String choice) {
        List<GpuBackend.Listing> all = devices();
        if (all.isEmpty()) {
            throw noDevice();
        }
        List<GpuBackend.Listing> wanted = all.stream()
                .filter(one -> choice.isBlank() || choice.strip().equals(Integer.toString(one.index())))
                .toList();
        if (wanted.isEmpty()) {
            throw new IsomerException(
                    Reason.INVALID_INPUT,
                    CHOICE + " is \"" + choice + "\", but must be the number of a device: " + described(all));
        }
        return number(
                "cuDeviceGet",
                wanted.stream()
                        .filter(one -> one.refusal().isEmpty())
                        .findFirst()
                        .orElseThrow(() -> new IsomerException(
                                Reason.UNSUPPORTED, "no device that was asked for can be used: " + described(wanted)))
                        .index());
    }

    private static String described(List<GpuBackend.Listing> listings) {
        return listings.stream()
                .map(one -> one.index() + " is " + one.description()
                        + one.refusal().map(why -> ", but " + why).orElse(""))
                .collect(Collectors.joining("; "));
    }
}
