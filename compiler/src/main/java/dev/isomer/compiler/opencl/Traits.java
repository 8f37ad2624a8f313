package dev.isomer.compiler.opencl;

import dev.isomer.compiler.gpu.Device;
import dev.isomer.compiler.gpu.GpuBackend;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.IntFunction;

/**
 * What a device reports of itself.
 *
 * @param largestBytes the most that one allocation may take
 * @param lacks what it would need to run our kernels with the CPU's bits
 */
record Traits(String name, boolean gpu, Device.Limits limits, long largestBytes, boolean doubles, List<String> lacks) {
    static final int TYPE = 0x1000;
    static final int MAX_WORK_GROUP_SIZE = 0x1004;
    static final int MAX_WORK_ITEM_SIZES = 0x1005;
    static final int MAX_MEM_ALLOC_SIZE = 0x1010;
    static final int SINGLE_FP_CONFIG = 0x101b;
    static final int GLOBAL_MEM_SIZE = 0x101f;
    static final int LOCAL_MEM_SIZE = 0x1023;
    static final int ENDIAN_LITTLE = 0x1026;
    static final int AVAILABLE = 0x1027;
    static final int COMPILER_AVAILABLE = 0x1028;
    static final int NAME = 0x102b;
    static final int PROFILE = 0x102e;
    static final int EXTENSIONS = 0x1030;
    static final int OPENCL_C_VERSION = 0x103d;
    private static final int TYPE_GPU = 4;

    /** The bits of {@link #SINGLE_FP_CONFIG} that the arithmetic rules need. */
    private static final Map<Integer, String> ARITHMETIC = new TreeMap<>(Map.of(
            1,
            "subnormals",
            2,
            "infinities and NaN",
            4,
            "rounding to nearest",
            32,
            "a fused multiply-add",
            128,
            "correctly rounded division and square root"));

    static Traits of(IntFunction<OpenCl.Answer> device) {
        int threads = bounded(device.apply(MAX_WORK_GROUP_SIZE).number());
        List<Integer> sides = Arrays.stream(
                        Arrays.copyOf(device.apply(MAX_WORK_ITEM_SIZES).numbers(), 3))
                .mapToObj(Traits::bounded)
                .toList();
        int shared = bounded(device.apply(LOCAL_MEM_SIZE).number());
        List<String> lacks = new ArrayList<>();
        long arithmetic = device.apply(SINGLE_FP_CONFIG).number();
        ARITHMETIC.forEach((bit, feature) -> {
            if ((arithmetic & bit) == 0) {
                lacks.add(feature);
            }
        });
        if (device.apply(AVAILABLE).number() == 0) {
            lacks.add("availability to this process");
        }
        if (device.apply(ENDIAN_LITTLE).number() == 0) {
            lacks.add("little-endian memory");
        }
        if (device.apply(COMPILER_AVAILABLE).number() == 0) {
            lacks.add("a compiler");
        } else if (device.apply(OPENCL_C_VERSION).text().matches("(?s)OpenCL C 1\\.[01]\\b.*")) {
            lacks.add("OpenCL C 1.2");
        }
        if (!device.apply(PROFILE).text().equals("FULL_PROFILE")
                && !device.apply(EXTENSIONS).text().contains("cles_khr_int64")) {
            lacks.add("64-bit integers");
        }
        int row = Math.min(threads, sides.getFirst());
        if (row < GpuBackend.THREADS) {
            lacks.add(GpuBackend.THREADS + " threads in a block (it allows " + row + ")");
        }
        if (shared < GpuBackend.SHARED_BYTES) {
            lacks.add(GpuBackend.SHARED_BYTES + " bytes of shared memory (it has " + shared + ")");
        }
        // A launch's threads along X, over all its blocks, must fit the size_t of a 32-bit device.
        long blocks = Integer.MAX_VALUE / Math.max(1, row);
        return new Traits(
                device.apply(NAME).text(),
                (device.apply(TYPE).number() & TYPE_GPU) != 0,
                new Device.Limits(
                        threads,
                        sides,
                        shared,
                        blocks,
                        device.apply(GLOBAL_MEM_SIZE).number()),
                device.apply(MAX_MEM_ALLOC_SIZE).number(),
                device.apply(EXTENSIONS).text().contains("cl_khr_fp64"),
                List.copyOf(lacks));
    }

    private static int bounded(long size) {
        return Math.clamp(size, 0, Integer.MAX_VALUE);
    }
}
