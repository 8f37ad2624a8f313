package dev.isomer.compiler.lower;

import dev.isomer.compiler.lang.Array;
import dev.isomer.compiler.lang.Inlining;
import dev.isomer.compiler.schedule.Loop;
import dev.isomer.compiler.schedule.Nest;
import dev.isomer.compiler.schedule.Nests;
import java.util.HashMap;
import java.util.Map;

/**
 * Finds the stages that need no memory: inlined ones, and small ones computed at a loop whose body is one register tile. The tile
 * evaluates such a stage where it would load it, and equal evaluations are shared.
 */
final class Forwarding {

    private Forwarding() {}

    /** Returns the nest of each such stage. */
    static Map<Array, Nest> of(Nests schedule) {
        Map<Array, Nest> forwarded = new HashMap<>();
        for (Nest host : schedule.nests()) {
            if (host.inlined()) {
                forwarded.put(host.stage(), host);
            }
            for (Loop loop : host.loops().reversed()) {
                for (Nest guest : schedule.guests(loop)) {
                    if (isPlain(schedule, guest) && isSoleReader(schedule, host, guest) && fits(host, guest)) {
                        forwarded.put(guest.stage(), guest);
                    }
                }
                if (!loop.absorbed()) {
                    break;
                }
            }
        }
        return forwarded;
    }

    /** A step on the stage's own loops asks for those loops. */
    private static boolean isPlain(Nests schedule, Nest guest) {
        for (Loop loop : guest.loops()) {
            if (loop.fold()
                    || !loop.path().isEmpty()
                    || loop.width() > 0
                    || loop.unroll() > 0
                    || !schedule.guests(loop).isEmpty()) {
                return false;
            }
        }
        return guest.layout().isEmpty()
                && schedule.definition().recurrence(guest.stage()) == null
                && guest.prefetches().isEmpty();
    }

    private static boolean isSoleReader(Nests schedule, Nest host, Nest guest) {
        for (Nest nest : schedule.nests()) {
            if (!nest.stage().equals(host.stage()) && nest.reads(guest.stage().name())) {
                return false;
            }
        }
        return true;
    }

    private static boolean fits(Nest host, Nest guest) {
        return host.folds().isEmpty() && host.prefetches().isEmpty() && Inlining.fits(host.stage(), guest.stage());
    }
}
