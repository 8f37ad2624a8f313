package dev.isomer.compiler.plan;

import dev.isomer.compiler.CostConstants;
import dev.isomer.compiler.ir.Throughput;
import dev.isomer.compiler.launch.Backend;
import java.util.List;

/**
 * All that a plan depends on besides its algorithm and extents.
 *
 * @param parallel the axes that must be the parallel ones, or none for a free choice
 */
public record Settings(Backend target, int workers, long budget, CostConstants costs, List<String> parallel) {
    int lanes() {
        return target.lanes();
    }

    /** Returns whether the back end emits machine code, and so can unroll freely, transpose and prefetch. */
    boolean emitsCode() {
        return target.emitsCode();
    }

    double cycle() {
        return throughput().slowdown() / costs.get(CostConstants.Name.CLOCK);
    }

    Throughput throughput() {
        return target.machine().throughput();
    }
}
