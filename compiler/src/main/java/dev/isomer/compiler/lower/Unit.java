package dev.isomer.compiler.lower;

import dev.isomer.compiler.ir.Machine;
import dev.isomer.compiler.lang.Array;
import dev.isomer.compiler.schedule.Loop;
import dev.isomer.compiler.schedule.Nest;
import dev.isomer.compiler.schedule.Nests;
import java.util.List;
import java.util.Map;

/**
 * What every pass over one kernel shares.
 *
 * @param peelsBorders whether the tiles away from the borders get code of their own
 */
record Unit(
        Nests schedule, Machine machine, Names names, Memory memory, Map<Array, Nest> forwarded, boolean peelsBorders) {
    Unit(Nests schedule, Machine machine, boolean peelsBorders) {
        this(schedule, machine, new Names(schedule.definition().name()), peelsBorders);
    }

    private Unit(Nests schedule, Machine machine, Names names, boolean peelsBorders) {
        this(
                schedule,
                machine,
                names,
                new Memory(schedule.definition(), names, machine),
                Forwarding.of(schedule),
                peelsBorders);
    }

    boolean threaded() {
        return machine.threads() > 0;
    }

    List<Loop> outerLoops(Nest nest) {
        return schedule.outerLoops(nest, threaded());
    }
}
