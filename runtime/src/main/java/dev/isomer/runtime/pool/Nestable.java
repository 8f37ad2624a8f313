package dev.isomer.runtime.pool;

import dev.isomer.runtime.Schedule;

/** A schedule that can share out regions inside another region, whose workers lend themselves as its helpers. */
public interface Nestable {
    /** Returns a schedule with the same helpers, which it recruits although this thread is inside the regions that it is in now. */
    Schedule nestedHere(String name);
}
