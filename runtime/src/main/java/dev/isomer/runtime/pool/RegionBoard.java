package dev.isomer.runtime.pool;

import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;

/**
 * The regions that still have unclaimed chunks. All idle helpers watch the same few slots, so one write reaches any
 * number of them. A caller fills a slot by compare-and-set; whoever claims the region's last chunk clears it.
 */
final class RegionBoard {
    private static final int SLOTS = 8;

    /** 128 bytes of compressed references on each side, because x86 fetches cache lines in pairs. */
    private static final int PADDING = 32;

    private final AtomicReferenceArray<@Nullable Region> slots = new AtomicReferenceArray<>(SLOTS + 2 * PADDING);

    /** Posts a region, or returns false if every slot holds one that the helpers have yet to get to. */
    boolean post(Region region) {
        for (int slot = PADDING; slot < PADDING + SLOTS; slot++) {
            region.postedAt(this, slot);
            if (slots.compareAndSet(slot, null, region)) {
                return true;
            }
        }
        region.postedAt(null, 0);
        return false;
    }

    /** A release suffices: a helper that still sees the region finds no ticket. */
    void clear(int slot) {
        slots.setRelease(slot, null);
    }

    /** Returns a region that had unclaimed chunks a moment ago, or null. */
    @Nullable
    Region peek() {
        for (int slot = PADDING; slot < PADDING + SLOTS; slot++) {
            Region region = slots.get(slot);
            if (region != null) {
                return region;
            }
        }
        return null;
    }
}
