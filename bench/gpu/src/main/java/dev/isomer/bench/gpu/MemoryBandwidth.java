package dev.isomer.bench.gpu;

import dev.isomer.compiler.gpu.Device;
import dev.isomer.compiler.gpu.Driver;
import dev.isomer.runtime.IsomerException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.OptionalLong;
import java.util.SplittableRandom;

/** What a device's memory allows. */
final class MemoryBandwidth {
    private static final int CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE = 38;

    private MemoryBandwidth() {}

    /** Returns the L2 of the NVIDIA GPU with this name, if there is one. OpenCL does not say which level its cache size is of. */
    static OptionalLong cacheBytes(String name) {
        try (Arena arena = Arena.ofConfined()) {
            Driver cuda = Driver.load("", "libcuda.so.1");
            MemorySegment out = arena.allocate(ValueLayout.JAVA_INT);
            MemorySegment text = arena.allocate(256);
            boolean started = cuda.status("cuInit", 0) == 0 && cuda.status("cuDeviceGetCount", out) == 0;
            int count = started ? out.get(ValueLayout.JAVA_INT, 0) : 0;
            for (int i = 0; i < count && cuda.status("cuDeviceGet", out, i) == 0; i++) {
                int device = out.get(ValueLayout.JAVA_INT, 0);
                if (cuda.status("cuDeviceGetName", text, (int) text.byteSize(), device) == 0
                        && name.contains(text.getString(0))
                        && cuda.status("cuDeviceGetAttribute", out, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, device) == 0) {
                    return OptionalLong.of(out.get(ValueLayout.JAVA_INT, 0));
                }
            }
            return OptionalLong.empty();
        } catch (IsomerException noDriver) {
            return OptionalLong.empty();
        }
    }

    /** Returns the bytes a second, read and written together, of the fastest of the driver's copies of so many bytes. */
    static double copyRate(Device device, int bytes, double seconds) {
        try (Device.Memory from = device.allocate(bytes);
                Device.Memory to = device.allocate(bytes)) {
            try (Arena arena = Arena.ofConfined()) {
                // Memory that was never written may all be one page, and hardware may compress a constant.
                MemorySegment noise = arena.allocate(bytes, Long.BYTES);
                SplittableRandom random = new SplittableRandom(1);
                for (long i = 0; i < bytes / Long.BYTES; i++) {
                    noise.setAtIndex(ValueLayout.JAVA_LONG, i, random.nextLong());
                }
                device.write(noise, from, 0);
            }
            Runnable copy = () -> {
                device.copy(from, 0, to, 0, bytes);
                device.finish();
            };
            return 2.0 * bytes / Samples.ofCalls(copy, seconds).least();
        }
    }
}
