package dev.isomer.tensor.exec;

import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/** Launches one program's kernels on its device, and owns what they need there besides their operands. */
interface KernelLauncher extends AutoCloseable {
    /** Starts a stretch of kernels. */
    KernelQueue queue(String name, SizedGraph graph, BooleanSupplier closing);

    long scratchBytes();

    /** Frees the scratch. No earlier queue can run afterwards. */
    void dropScratch();

    /** Frees any copies that it has made of constants that these graphs do not read. */
    void retain(Supplier<List<SizedGraph>> graphs);

    @Override
    void close();
}
