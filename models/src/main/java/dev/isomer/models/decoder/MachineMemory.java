package dev.isomer.models.decoder;

import com.sun.management.OperatingSystemMXBean;
import dev.isomer.formats.file.StoredTensor;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.tensor.WeightFormat;
import java.lang.management.ManagementFactory;
import java.util.Locale;
import java.util.Optional;

/**
 * The memory of this machine or, if that is limited, of its container. A system grants memory that it does not have and kills the
 * process that then uses it, so a model that cannot fit must be refused beforehand.
 */
record MachineMemory(long physical, long swap) {
    /** Less than a JVM needs to generate with the smallest model. */
    private static final long JVM_BYTES = 100_000_000;

    /** Returns it, unless this runtime lacks the module that tells. */
    static Optional<MachineMemory> find() {
        if (ModuleLayer.boot().findModule("jdk.management").isPresent()
                && ManagementFactory.getOperatingSystemMXBean() instanceof OperatingSystemMXBean system
                && system.getTotalMemorySize() > 0) {
            return Optional.of(
                    new MachineMemory(system.getTotalMemorySize(), Math.max(0, system.getTotalSwapSpaceSize())));
        }
        return Optional.empty();
    }

    /** Returns the bytes of a tensor, whose data may be yet to download. */
    static double bytes(StoredTensor tensor) {
        double elements = tensor.shape().stream().mapToDouble(Long::doubleValue).reduce(1, (a, b) -> a * b);
        for (WeightFormat format : WeightFormat.values()) {
            if (format.name().equals(tensor.dtype())) {
                return elements / format.blockLength() * format.blockBytes();
            }
        }
        return tensor.data().byteSize();
    }

    /** Refuses a model that cannot fit even if nothing else runs. */
    void require(String model, double weights, double state) {
        double needed = weights + state + JVM_BYTES;
        if (needed - swap > physical) {
            throw new IsomerException(
                    Reason.OUT_OF_MEMORY,
                    model + " needs at least " + text(needed) + " of memory, " + text(weights)
                            + " of it for its weights, but this machine or its container has " + text((double) physical)
                            + (swap > 0 ? " and " + text((double) swap) + " of swap" : "")
                            + ". Choose a smaller model, or a smaller quantization of this one.");
        }
    }

    private static String text(double bytes) {
        return bytes < 1e10
                ? String.format(Locale.ROOT, "%,.0f MB", bytes / 1e6)
                : String.format(Locale.ROOT, "%,.1f GB", bytes / 1e9);
    }
}
